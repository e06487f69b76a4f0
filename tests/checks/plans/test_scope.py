import json
import subprocess
import sys
import time

import pytest

from toprope.checks.plans.scope import NOTES_FILE, SCOPE_FILE, refusal


@pytest.fixture
def ask(tmp_path):
    (tmp_path / ".verification").mkdir()

    def ask(tool, what="", **scope):
        (tmp_path / SCOPE_FILE).write_text(json.dumps({"plan": "p", "step": "s1"} | scope))
        return refusal(str(tmp_path), tool, *((what, []) if tool == "Bash" else ("", [what])))

    return ask


def test_with_no_plan_nothing_is_out_of_scope(tmp_path):
    assert refusal(str(tmp_path), "Bash", "rm -rf ~", []) == ""


@pytest.mark.parametrize(
    "command",
    [
        "psql -c 'drop table t'",
        "/usr/bin/psql",
        "bash -c 'psql db'",
        "bash -o pipefail -lc \"sh -c 'cd /; psql'\"",
        "env PGUSER=me psql",
        "env -S 'psql db'",
        "PGUSER=me sudo -u postgres timeout 5 psql",
        "cat x.sql | psql",
        "echo $(psql -c 'select 1')",
        'echo "`psql`"',
        "true && (ls; psql) &",
        "eval 'psql db'",
        "DB=psql; $DB db",
        "for client in ls psql; do ${client}; done",
        "echo 'psql db' | sh",
        "bash <<EOF\nls\npsql\nEOF",
        "bash <<< 'psql db'",
        "find . -name '*.sql' -exec psql -f {} ';'",
        "if true; then p'sq'l; fi",
        "toprope status; psql",
        "toprope plan step s1 --evidence $(psql)",
    ],
)
def test_a_denied_program_is_seen_however_it_is_started(ask, command):
    assert "Step s1 denies psql" in ask(
        "Bash", command, allowed_tools=["Bash"], denied_tools=["psql"]
    )


@pytest.mark.parametrize(
    "command",
    [
        "grep psql notes.md",
        "git commit -m 'drop psql; psql'",
        "cat <<EOF\npsql\nEOF",
        "echo '$(psql)'",
        "'",
    ],
)
def test_naming_a_denied_program_is_not_starting_it(ask, command):
    assert ask("Bash", command, denied_tools=["psql"]) == ""


@pytest.mark.parametrize(
    "tool, what, allowed",
    [
        ("Edit", "a.py", True),
        ("MultiEdit", "a.py", True),
        ("Write", "a.py", False),
        ("Read", "a.py", True),
        ("mcp__docs__search", "", True),
        ("mcp__db__query", "", False),
        ("Bash", "git log | head", True),
        ("Bash", "uv run python -m pytest -q", True),
        ("Bash", "npm run lint -- --fix", True),
        ("Bash", "npm run deploy", False),
        ("Bash", "git status && curl example.com", False),
        ("Bash", "git -C . push", False),
    ],
)
def test_a_list_of_tools_takes_tools_programs_and_patterns(ask, tool, what, allowed):
    tools = ["Edit", "git", "pytest", "mcp__docs__*", "Bash(npm run lint:*)"]
    assert (ask(tool, what, allowed_tools=tools, denied_tools=["git push"]) == "") is allowed


@pytest.mark.parametrize(
    "tool, what",
    [
        ("Bash", 'toprope plan step s1 --evidence \'{"a": "b; psql"}\''),
        ("Bash", "cd sub && uv run toprope verify 2>&1 | tail -5"),
        ("Bash", "python -m toprope status"),
        ("Bash", "bash -c 'toprope next'"),
        ("mcp__toprope__verify", ""),
        ("mcp__plugin_toprope_toprope__verify", ""),
        ("mcp__stepproof__stepproof_step_complete", ""),
    ],
)
def test_calls_of_toprope_are_never_out_of_scope(ask, tool, what):
    narrow = {
        "allowed_tools": ["Edit"],
        "denied_tools": ["Bash", "mcp__*", "toprope"],
        "max_ring": 0,
    }
    assert ask(tool, what, **narrow) == ask(tool, what, step="", required=True) == ""
    assert ask("Bash", "ls", **narrow)


@pytest.mark.parametrize(
    "tool, what, allowed",
    [
        ("Write", "tests/test_a.py", True),
        ("Write", "tests/golden/a.txt", False),
        ("Edit", "tests/../src/a.py", False),
        ("Edit", "tests/link/a.py", False),
        ("Edit", "../tests/a.py", False),
        ("Read", "src/a.py", True),
        ("Bash", "echo x > src/a.py", False),
        ("Bash", "sed -i s/a/b/ src/a.py", False),
        ("Bash", "cd tests && sed -i s/a/b/ a.py && cp ../src/a.py b.py 2>/dev/null", True),
        ("Bash", "pytest | tee /tmp/out.txt", True),
    ],
)
def test_paths_bound_what_is_written(ask, tmp_path, monkeypatch, tool, what, allowed):
    monkeypatch.delenv("TMPDIR", raising=False)
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/link").symlink_to("../src")
    assert (ask(tool, what, allowed_paths=["/tests"], denied_paths=["golden"]) == "") is allowed


def test_a_step_that_may_not_edit_may_not_redirect_into_the_repository(ask):
    assert "writing files" in ask("Bash", "echo x > a.py", allowed_tools=["git"])
    assert "denies Write" in ask("Bash", "echo x | tee a.py", denied_tools=["Write"])


@pytest.mark.parametrize(
    "command, ring",
    [
        ("git status", 0),
        ("ls > out", 1),
        ("git commit", 1),
        ("git push", 2),
        ("touch migrations/1.sql", 2),
        ("fly", 3),
    ],
)
def test_rings(ask, command, ring):
    assert [ask("Bash", command, max_ring=most) == "" for most in range(4)] == [
        most >= ring for most in range(4)
    ]


def test_what_cannot_be_undone_is_ring_3_in_production(ask):
    assert "ring 3" in ask("Bash", "psql", max_ring=2, environment="production")


def test_no_step_writes_secrets_or_wipes_what_is_outside(ask):
    assert all(
        ask(*call) for call in [("Write", ".env"), ("Bash", "rm -rf $HOME"), ("Bash", "rm -fr ..")]
    )
    assert not any(ask(*call) for call in [("Write", ".env.example"), ("Bash", "rm -rf build")])


def test_where_a_plan_is_required_only_reading_needs_none(ask):
    assert "requires a plan" in ask("Edit", "a.py", step="", required=True)
    assert ask("Bash", "git log | head", step="", required=True) == ""


def test_a_late_heartbeat_suspends_and_then_ends_the_scope(ask):
    now = time.time()
    assert "suspended" in ask("Edit", "a.py", suspended_at=now - 1, ends_at=now + 999)
    assert ask("Edit", "a.py", denied_tools=["Edit"], suspended_at=now - 2, ends_at=now - 1) == ""


def test_shadow_mode_notes_what_it_would_deny(ask, tmp_path):
    assert ask("Bash", "psql", denied_tools=["psql"], shadow=True) == ""
    assert "denies psql" in json.loads((tmp_path / NOTES_FILE).read_text())["why"]


def test_the_scope_function_imports_nothing_slow():
    code = (
        "import sys; was = set(sys.modules); "
        "import toprope.checks.plans.scope; print(*set(sys.modules) - was)"
    )
    imported = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "toprope.checks.plans.scope" in imported
    assert not {"dataclasses", "pathlib", "typing", "subprocess", "sqlite3", "pydantic"} & set(
        imported
    )
