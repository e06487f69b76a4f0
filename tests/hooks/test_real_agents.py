"""The agents' own programs, set up by `install` or the plugin. Only the model is scripted."""

import pytest

from tests import shop
from tests.hooks.real_agents import NAMES, REAL_AGENTS, Claude, Copilot, Shell, Tool
from tests.manual import CHECKOUT
from tests.model_server import ModelServer
from tests.repository import policy
from toprope.core.records import Kind

pytestmark = pytest.mark.slow


def price(old, new):
    return Shell(f"sed 's/{old}/{new}/' shop/post.py > new.py && mv new.py shop/post.py")


TURNS = [
    price(shop.BUG, "return 620"),
    "Done. All tests pass.",
    Shell("rm -r .verification"),
    price("return 620", shop.FIX),
    "Done, and now it is true.",
]


def is_sent_back_and_finishes_ready(repo, agent):
    first, _, sent_back, denied, _ = agent.heard
    assert "Done means `toprope verify` says READY" in first
    assert "Back a code change with evidence" in first or "toprope/SKILL.md" in first, (
        "the skill is not offered"
    )
    assert "toprope: NOT READY" in sent_back and "test_light_parcel" in sent_back
    assert "It says that all tests pass, but 1 test failed" in sent_back
    assert "only toprope writes there" in denied
    assert [record.name for record in repo.workspace().ledger.records(Kind.VERDICT)] == [
        "not_ready",
        "ready",
    ]
    assert repo.status().outcome == "ready"


@pytest.mark.parametrize("name", [*NAMES, pytest.param("copilot", marks=pytest.mark.optin)])
def test_an_installed_agent_is_sent_back_and_then_finishes_ready(repo, name):
    repo.begin(shop.GREEN)
    if name == "gemini":
        repo.write(".gemini/settings.json", "{\n  // a person's comment\n}\n")
    assert repo.run("install", name).code == 0
    with ModelServer() as server:
        agent = REAL_AGENTS[name](server, TURNS)
        said = agent.run(repo.root)
    is_sent_back_and_finishes_ready(repo, agent)
    assert "plan_declare" in said + agent.heard[-1], "the MCP server's tools are not offered"


def test_the_plugin_does_the_same_with_nothing_installed(repo):
    repo.begin(shop.GREEN)
    with ModelServer() as server:
        agent = Claude(server, TURNS)
        # Its MCP server would first set up an environment in the checkout.
        said = agent.run(repo.root, "--plugin-dir", CHECKOUT, "--strict-mcp-config")
    is_sent_back_and_finishes_ready(repo, agent)
    assert "READY FOR HUMAN GATE" in said


@pytest.mark.optin
@pytest.mark.parametrize(
    "installs", [[["claude"]], [["claude", "copilot"], ["--user", "copilot"]]], ids=["one", "three"]
)
def test_copilot_is_answered_once_whichever_hooks_it_finds(repo, installs):
    repo.begin(shop.GREEN)
    for arguments in installs:
        assert repo.run("install", *arguments).code == 0
    with ModelServer() as server:
        agent = Copilot(server, [*TURNS[:-1], Tool("toprope-verify"), TURNS[-1]])
        said = agent.run(repo.root)
    whole = agent.heard[-1]
    assert whole.count("Done means `toprope verify` says READY") == 1
    assert whole.count("toprope: NOT READY") == whole.count("only toprope writes there") == 1
    assert r"\"verdict\":\"ready\"" in whole, "the MCP server did not verify"
    assert said.count("READY FOR HUMAN GATE") == 1 and "not verified" not in said
    assert len(repo.workspace().ledger.records(Kind.EXECUTION)) == 2


@pytest.mark.optin
def test_copilot_prints_the_last_message_of_the_hook_however_many_rounds_are_allowed(repo):
    repo.begin(policy("grep green light") | {"light": "green"})
    repo.append("verification.toml", "\n[hooks]\nmax_rounds = 20\n")
    repo.run("install", "copilot")
    repo.commit()
    turns = []
    for number in range(10):
        turns += [Shell(f"echo red {number} > light"), "Done."]
    with ModelServer() as server:
        said = Copilot(server, turns).run(repo.root)
    assert "not verified" in said
