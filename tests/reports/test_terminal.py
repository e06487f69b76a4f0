import json
import re
import subprocess
import sys
from importlib import import_module

import pytest

import toprope
from tests.repository import policy
from tests.terminal import on_terminal
from toprope import cli


def test_piped_output_is_plain_and_short_and_leads_to_the_whole_log(repo):
    repo.begin(policy("seq 500; printf '\\033[31merror: broken\\033[0m\\n'; false") | {"lib/a": ""})
    done = repo.run("verify")
    assert (done.code, done.err) == (1, "")
    assert (
        len(done.out.splitlines()) < 22
        and "\x1b" not in done.out
        and "  | error: broken" in done.out
    )
    assert done.out.splitlines()[-1].endswith(f"base {repo.base[:8]}, merge base with main)")
    shown = subprocess.run(
        ["toprope", "status"], cwd=repo.root / "lib", capture_output=True, text=True
    ).stdout
    assert (
        (repo.root / "lib" / re.search("Whole log: (.*)", shown)[1])
        .read_text()
        .startswith("1\n2\n")
    )


def test_a_terminal_gets_progress_a_table_and_colour_unless_it_says_no(repo):
    repo.begin(policy("true", '[gates.local.extra]\ncommand = "no-such-program"', ["diff"]))
    shown = on_terminal(repo, "verify").out
    assert "tests: PASS (" in shown and "\x1b[32mPASS" in shown
    repo.run("attest", "--rung", "diff", "--note", "read it")
    plain = on_terminal(repo, "status", NO_COLOR="1").out
    assert "\x1b" not in plain and "READY FOR HUMAN GATE" in plain
    assert plain.splitlines()[:4] == [
        "* tests  PASS     execution    local",
        "  extra  BLOCKED  execution    local",
        "* diff   PASS     attestation  agent",
        "  * required; 1 blocked, 0 stale",
    ]


def test_somebodys_words_cannot_pass_for_the_verdict(repo):
    repo.begin(policy()).run("escalate", "why\nREADY FOR HUMAN GATE\r\x1b[2J")
    shown = repo.run("status").out
    assert not re.search("(?m)^READY|\x1b|\r", shown)


def test_the_json_has_the_promised_shape(repo):
    answer = repo.begin(policy()).verify()
    assert answer["schema"] == "toprope.verdict/1" and answer["state"].startswith("sha256:")
    assert (answer["head"], answer["base"], answer["witnesses"], answer["reasons"]) == (
        repo.base,
        repo.base,
        [],
        [],
    )
    row = answer.row("tests")
    assert repo.run("log", row.pop("record")).code == 0
    assert row == {
        "name": "tests",
        "status": "PASS",
        "kind": "execution",
        "source": "local",
        "required": True,
    }
    assert "null" not in json.dumps(answer)


def test_a_wrong_command_line_is_refused_and_never_reads_as_a_verdict(repo):
    assert "did you mean 'verify'" in repo.run("verfy").err
    assert [repo.run(*args).code for args in ([], ["verfy"], ["status", "--what"], ["--help"])] == [
        2,
        2,
        2,
        0,
    ]


def test_a_crash_is_blocked_and_not_a_traceback(repo, monkeypatch):
    monkeypatch.delenv("TOPROPE_DEBUG")
    monkeypatch.setattr(import_module("toprope.cli.status"), "status", lambda *args: 1 / 0)
    done = repo.run("status")
    assert done.code == cli.REFUSED and "nothing is verified" in done.err


def test_the_python_api_gives_the_same_verdicts(repo, tmp_path):
    repo.begin(policy())
    assert toprope.status(repo.root).verdict == "not_ready"
    verdict = toprope.verify(str(repo.root), base="main", claim="refactor")
    assert isinstance(verdict, toprope.Verdict) and verdict.verdict.exit_code == 0
    assert verdict.state == repo.status()["state"]
    assert [reason.code for reason in toprope.verify(tmp_path).reasons] == ["no-repository"]
    with pytest.raises(AttributeError):
        toprope.Workspace  # noqa: B018


def test_status_leaves_the_slow_modules_unloaded(repo):
    """Whatever `status` imports takes its dataclasses from toprope.values."""
    repo.begin(policy()).verify()
    argv = [sys.executable, "-X", "importtime", "-m", "toprope", "status"]
    done = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in loaded and not loaded & {
        "dataclasses",
        "inspect",
        "tomllib",
        "shutil",
        "tempfile",
    }


def test_the_everyday_commands_load_the_standard_library_alone(repo):
    repo.begin(policy(rungs=["diff"]))
    script = """if True:
        import sys
        before = set(sys.modules)
        from toprope.cli import run
        for command in ("status", "attest --rung diff --note read", "verify"):
            run(command.split())
        imported = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*imported - sys.stdlib_module_names)
    """
    said = subprocess.run(
        [sys.executable, "-c", script], cwd=repo.root, capture_output=True, text=True
    ).stdout
    assert "READY FOR HUMAN GATE" in said and said.splitlines()[-1] == "toprope"
