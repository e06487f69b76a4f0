import tomllib

from tests import manual, shop
from toprope.core.codec import decode
from toprope.core.policy.hooks import HookPolicy

PAGE = "docs/agents.md"


def test_every_command_of_the_page_works_in_its_order(repo, home, claude, monkeypatch):
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    (home / ".claude").mkdir()
    repo.begin(
        {name: text for name, text in shop.GREEN.items() if name != "verification.toml"},
        branch="main",
    )
    init, install, *others = manual.commands(PAGE)
    assert repo.run(*init).code == repo.run(*install).code == 0
    claude.start()
    repo.replace("shop/post.py", shop.BUG, "return 1")
    assert "test_light_parcel" in claude.sent_back()
    for command in others:
        done = repo.run(*command)
        assert done.code == 0, done.out + done.err


def test_the_page_shows_the_defaults():
    (text,) = manual.blocks(PAGE, "toml")
    assert decode(HookPolicy, tomllib.loads(text)["hooks"], strict=True) == HookPolicy()
