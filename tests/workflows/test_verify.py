"""Which results count for a state, and what `verify` therefore runs."""

import pytest

from tests.repository import policy

COUNTED = "echo >> ../runs"


def runs(repo):
    return len((repo.root.parent / "runs").read_text())


def test_status_runs_nothing_and_verify_only_what_has_no_pass(repo):
    assert repo.begin(policy(COUNTED)).status().codes == {"gate-missing"}
    assert repo.verify() == repo.verify() == repo.status()
    assert runs(repo) == 1
    repo.verify("--again")
    repo.write("new", "")
    assert repo.status().codes == {"stale"}
    repo.verify()
    assert runs(repo) == 3


def test_one_gate_can_be_run_and_an_optional_failure_still_counts(repo):
    repo.begin(policy("true", '[gates.local.extra]\ncommand = "false"'))
    assert repo.verify("--gate", "tests").outcome == "ready"
    assert repo.verify().reason("gate-failed")["subject"] == "extra"
    assert "did you mean 'tests'" in repo.run("verify", "--gate", "test").err


def test_parallel_gates_run_side_by_side(repo):
    meet = "touch ../{}; until test -e ../{}; do sleep 0.01; done"
    both = "parallel = true\ntimeout_seconds = 60\n"
    repo.begin(
        policy(
            meet.format("a", "b"),
            f'{both}[gates.local.b]\n{both}command = "{meet.format("b", "a")}"',
        )
    )
    assert {row["status"] for row in repo.verify()["rows"]} == {"PASS"}


@pytest.mark.parametrize("survives", [False, True])
def test_a_commit_keeps_results_only_where_the_policy_says_so(repo, survives):
    repo.begin(policy("true", f"[state]\nsurvive_commit = {str(survives).lower()}")).write(
        "new", ""
    )
    repo.verify()
    repo.commit()
    row = repo.status().row("tests")
    assert (row["status"], row.get("note")) == (
        ("PASS", "carried over: same content, new HEAD") if survives else ("STALE", None)
    )


def test_inputs_carry_a_result_over_every_edit_that_cannot_matter(repo):
    repo.write("src/a", "")
    (repo.root / "src/link").symlink_to("../shared")
    repo.begin(
        policy("sh check.sh", 'inputs = ["src/**"]') | {"check.sh": "true", "shared/b": ""}
    ).verify()
    edits = {"README.md": "PASS", "docs/src/a": "PASS"} | dict.fromkeys(
        [
            "src/a",
            "src/new/c",
            "shared/b",
            "check.sh",
            "pyproject.toml",
            "sub/conftest.py",
            "uv.lock",
        ],
        "STALE",
    )
    for name, status in edits.items():
        before = (repo.root / name).read_bytes() if (repo.root / name).exists() else None
        repo.write(name, "edited")
        assert repo.status().row("tests")["status"] == status, name
        (repo.root / name).unlink() if before is None else repo.write(name, before)
    repo.commit()
    assert repo.status().row("tests")["note"] == "carried over: its inputs are unchanged"


def test_inputs_that_match_no_file_carry_nothing_over(repo):
    repo.begin(policy("true", 'inputs = ["scr/**"]') | {"src/a": ""}).verify()
    repo.write("src/a", "edited")
    assert repo.status().codes == {"stale"}
