import json

import pytest

from tests.repository import Repo, policy


def found(repo, level="problem", *args):
    done = repo.run(*args, "doctor", "--json")
    assert done.code == int(done.json["problems"] > 0)
    return {
        check["subject"]: check["message"]
        for check in done.json["checks"]
        if check["level"] == level
    }


def test_a_sound_set_up_has_nothing_to_say(repo):
    repo.run("install", "claude")
    repo.verify()
    assert found(repo) == found(repo, "note") == {}
    assert repo.run("doctor").out.endswith("No problems.\n")


def test_outside_a_repository_and_without_a_policy(repo, tmp_path):
    assert "not in a git repository" in found(repo, "problem", "-C", tmp_path)["git"]
    bare = Repo(tmp_path / "bare").begin({"a": ""})
    assert found(bare).keys() == {"policy"} and "Next: toprope init" in bare.run("doctor").out


def test_a_bad_policy_is_named_once_with_its_line(repo):
    repo.write("verification.toml", 'required_gates = ["tests"]\n[hooks]\nmax_rounds = -1')
    assert found(repo) == {
        "policy": "verification.toml, line 3: hooks.max_rounds must be 0 or more"
    }


def test_a_policy_that_the_base_does_not_have_is_a_note(repo):
    repo.append("verification.toml", "timeout_seconds = 5")
    assert "no verdict is READY" in found(repo, "note")["policy"]


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("A=1 no-such-program -q", "no-such-program is not installed"),
        ("true && ./check.sh", "./check.sh is not installed"),
        ("python -m no_such_module", "the module no_such_module of python is not installed"),
        ("python -m pytest > ran", None),
        (". env/activate && only-there", None),
        ("true || fallback", None),
    ],
)
def test_a_gate_that_is_not_installed_is_found_without_running_it(tmp_path, command, missing):
    repo = Repo(tmp_path / "other").begin(policy(command))
    assert found(repo).get("gate tests") == missing and not (repo.root / "ran").exists()


def test_a_damaged_ledger_and_a_lost_base(repo):
    assert "not a commit" in repo.run("doctor", "--base", "nowhere").out
    repo.verify()
    repo.write(".verification/ledger.db", "junk")
    assert list(found(repo)) == ["ledger"] and "toprope log --set-aside" in repo.run("doctor").out


def test_a_key_inside_the_repository_is_said(repo, home):
    (home / ".local").write_text("a file, so that no folder can be made here")
    repo.verify()
    assert "kept inside the repository" in found(repo, "note")["key"]


@pytest.mark.parametrize(
    ("change", "level", "said"),
    [
        (lambda settings: settings["hooks"].pop("Stop"), "problem", "no toprope hook for Stop"),
        (
            lambda settings: settings.update(disableAllHooks=True),
            "problem",
            "switches all hooks off",
        ),
        (
            lambda settings: settings["hooks"]["Stop"][0]["hooks"][0].update(timeout=5),
            "note",
            "only 5 s",
        ),
        (
            lambda settings: settings.update(enabledPlugins={"toprope@toprope": True}),
            "note",
            "runs twice",
        ),
        (lambda settings: settings.clear(), "note", "nothing checks it"),
    ],
)
def test_faults_in_an_agents_settings(repo, change, level, said):
    repo.run("install", "claude")
    settings = json.loads((repo.root / ".claude/settings.json").read_text())
    change(settings)
    repo.write(".claude/settings.json", json.dumps(settings))
    assert said in found(repo, level)["Claude Code"]


def test_hooks_that_another_file_switches_off(repo, home):
    repo.run("install", "codex", "copilot")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("[features]\nhooks = false\n")
    repo.write(".github/copilot/settings.json", '{"disableAllHooks": true} // for now')
    problems = found(repo)
    assert "features.hooks in" in problems["Codex"] and "disableAllHooks in" in problems["Copilot"]
    repo.append(".codex/config.toml", "[features]\nhooks = true\n")
    assert list(found(repo)) == ["Copilot"]


def test_copilot_with_only_claude_codes_hooks_is_not_said_to_have_none(repo, home):
    (home / ".copilot").mkdir()
    repo.run("install", "claude")
    assert "of its own" in found(repo, "note")["Copilot"]


def test_settings_that_cannot_be_read(repo):
    repo.write(".cursor/hooks.json", "{")
    assert "cannot read" in found(repo)["Cursor"]


def test_a_new_worktree_is_told_that_it_lacks_the_skill(repo):
    repo.run("install", "claude")
    repo.commit()
    repo.git("worktree", "add", "-q", "../second")
    said = repo.run("-C", repo.root.parent / "second", "doctor").out
    assert "not linked in this worktree" in said and "toprope install claude --user" in said
