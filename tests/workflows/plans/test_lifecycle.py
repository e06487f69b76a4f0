"""Beginning, amending and leaving plans, and what the verdict makes of them."""

import pytest

from tests.planning import Planner, project, runbook, step
from toprope.checks.plans.scope import SCOPE_FILE, refusal
from toprope.workflows.plans.scope import current_step_line, sync_scope

FILE = step("s1", "file_exists")
TESTS = step("s1", "tests_green")


def denied(repo, tool, command=""):
    return refusal(str(repo.root), tool, command, ["app.py"])


def test_a_second_plan_does_not_replace_the_first_and_an_abandoned_one_shows(repo):
    plan = Planner(repo)
    first = plan.declare(FILE)["plan_id"]
    second = plan.file("declare", TESTS)
    assert second.code == 2 and first in second.err and plan.show()["plan_id"] == first

    assert repo.run("plan", "abandon", "--why", "wrong idea").code == 0
    plan.declare(FILE)
    plan.passes("s1", path="app.py")
    verdict = repo.verify()
    assert verdict.outcome == "ready" and "abandoned at step s1: wrong idea" in str(
        verdict["notices"]
    )


def test_an_unknown_verifier_is_refused_with_the_nearest_names(repo):
    done = Planner(repo).file(
        "declare", step("s1", "test_green"), FILE, intent=" ", environment="prod"
    )
    assert done.code == 2 and "nearest: verify_tests_green" in done.err
    codes = {
        "intent.empty",
        "environment.unknown",
        "verification_method.unknown",
        "step_id.duplicate",
    }
    assert {error["code"] for error in done.json["errors"]} == codes
    assert repo.verify().outcome == "ready"


def test_a_step_about_the_code_goes_stale_when_the_code_moves(repo):
    plan = Planner(repo)
    plan.declare(TESTS, step("s2", "git_commit"))
    earlier = plan.test_run()
    plan.passes("s1", test_run_id=earlier)
    repo.write("app.py", "x = 2\n")
    assert (
        "s1 comes before it and has gone stale"
        in plan.submit("s2", commit_sha=repo.commit())["message"]
    )
    assert "stale" in plan.fails("s1", test_run_id=earlier)
    plan.passes("s1")
    plan.passes("s2", commit_sha=repo.commit("a commit moves no code"))
    assert repo.verify().outcome == "ready"

    repo.write("app.py", "x = 3\n")
    assert repo.status().row("step s1")["status"] == "STALE"
    assert not plan.passes("s1")["out_of_turn"]
    repo.write("broken", "")
    assert repo.verify().row("step s1")["status"] == "STALE"
    assert plan.show()["status"] == "active" and "step-incomplete" in repo.status().codes
    (repo.root / "broken").unlink()
    plan.passes("s1", test_run_id=plan.test_run())
    assert repo.status().outcome == "ready"


def test_where_later_steps_edit_the_final_state_is_still_what_counts(repo):
    policy = project('[gates.local.lint]\ncommand = "true"')
    plan = Planner(repo, policy)
    plan.declare(
        step("s1", "gate_passed", expect={"gate": "lint"}),
        step("s2", "git_commit", allowed_tools=["Edit"]),
    )
    plan.passes("s1", gate_run_id=repo.verify().row("lint")["record"])
    repo.write("app.py", "x = 2\n")
    plan.passes("s2", commit_sha=repo.commit())
    assert (
        "lint has not passed on the final state"
        in repo.verify("--gate", "tests").reason("step-incomplete")["message"]
    )
    assert repo.verify().outcome == "ready"


def test_a_step_about_a_file_follows_that_file_alone(repo):
    plan = Planner(repo)
    plan.declare(FILE, step("s2", "file_exists"))
    repo.write("notes.md", "a\n")
    plan.passes("s1", path="notes.md")
    plan.passes("s2", path="app.py")
    repo.write("other.py", "")
    assert repo.verify().outcome == "ready"
    repo.write("app.py", "")
    assert "app.py changed" in repo.verify().reason("step-incomplete")["message"]
    (repo.root / "notes.md").unlink()
    assert "notes.md is gone" in repo.verify().reason("step-incomplete")["message"]
    repo.run("plan", "abandon", "--why", "the notes are not wanted")
    assert repo.status().outcome == "ready"


def test_an_open_plan_follows_the_work_and_a_finished_one_does_not_haunt_the_next(repo):
    plan = Planner(repo)
    plan.declare(TESTS)
    repo.commit()
    repo.git("switch", "-qc", "elsewhere")
    assert repo.verify().codes == {"step-incomplete"}
    plan.passes("s1", test_run_id=plan.test_run())
    repo.git("branch", "-qD", "work")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "elsewhere")
    repo.git("switch", "-qc", "next")
    repo.write("app.py", "x = 2\n")
    verdict = repo.verify()
    assert verdict.outcome == "ready" and len(verdict["rows"]) == 1


def test_on_the_default_branch_a_commit_does_not_leave_the_plan_behind(repo):
    plan = Planner(repo)
    repo.git("switch", "-q", "main")
    plan.declare(TESTS)
    plan.passes("s1", test_run_id=plan.test_run())
    repo.write("app.py", "x = 2\n")
    repo.commit()
    assert "step-incomplete" in repo.status().codes
    assert repo.verify().row("step s1")["status"] == "PASS"


def test_a_sign_off_is_a_persons_and_is_for_this_code(repo):
    plan = Planner(repo, runbook(FILE, requires_human_signoff=True))
    plan.start()
    plan.passes("s1", path="app.py")
    assert repo.verify().outcome == "needs_human"
    plan.approve()
    assert repo.status().outcome == "ready"
    repo.write("other.py", "")
    assert repo.verify().outcome == "needs_human"


def test_runbooks_come_from_the_base_and_a_run_keeps_its_copy(repo):
    plan = Planner(
        repo,
        runbook(
            step("s1", "file_exists", required_evidence=["ticket"]), allowed_environments=["test"]
        ),
    )
    ((path, weaker),) = runbook(FILE).items()
    repo.write(path, weaker)
    repo.write(".stepproof/runbooks/mine.yaml", weaker.replace("id: team", "id: mine"))
    repo.commit()
    assert "not in the base" in repo.run("plan", "start", "mine").err
    assert (
        "not allowed in the environment"
        in repo.run("plan", "start", "team", "--env", "production").err
    )
    assert plan.start()["run"]["environment"] == "test"
    repo.git("branch", "-f", "main")
    assert plan.submit("s1", path="app.py")["missing"] == ["ticket"]


def test_an_amendment_is_recorded_and_keeps_what_was_sent(repo):
    plan = Planner(repo)
    plan.declare(FILE, step("s2", "git_commit"))
    plan.passes("s1", path="app.py")
    plan.submit("s2", path="app.py")
    assert "it has passed" in plan.file("amend", step("s2", "git_commit")).err
    assert "differs in expect" in plan.file("amend", FILE | {"expect": {"min_lines": 0}}).err
    assert plan.file("amend", FILE, step("s2", "file_exists")).json["amendments"] == ["changed s2"]
    plan.passes("s2")
    assert "amended: changed s2" in str(repo.verify()["notices"])


def test_a_runbook_can_only_be_made_stricter(repo):
    strict = step(
        "s1",
        "file_exists",
        required_evidence=["ticket"],
        denied_tools=["psql"],
        timeout_seconds=900,
    )
    plan = Planner(repo, runbook(strict, requires_human_signoff=True))
    plan.start()
    for weaker in (
        {"required_evidence": []},
        {"denied_tools": []},
        {"timeout_seconds": None},
        {"step_id": "s0"},
    ):
        assert "cannot be weakened" in plan.file("amend", strict | weaker).err
    assert "only steps" in plan.file("amend", strict, requires_human_signoff=False).err
    assert (
        plan.file(
            "amend", strict | {"denied_tools": ["psql", "curl"]}, step("s2", "git_commit")
        ).code
        == 0
    )
    assert "denies curl" in denied(repo, "Bash", "curl x")
    again = plan.file(
        "amend", *plan.show()["definition"]["steps"], step("s3", "file_exists", edits=True)
    )
    assert [one["edits"] for one in again.json["definition"]["steps"]] == [True, False, False]


def test_the_scope_follows_the_current_step(repo):
    plan = Planner(repo, project('tools.db_cli = ["psql", "mysql"]'))
    plan.declare(
        FILE | {"allowed_tools": ["editor"]},
        step("s2", "file_exists", denied_tools=["edit", "db_cli"]),
    )
    assert not denied(repo, "Edit") and denied(repo, "Bash", "make")
    plan.passes("s1", path="app.py")
    (repo.root / SCOPE_FILE).unlink()
    sync_scope(repo.workspace())
    assert (
        denied(repo, "Edit") and denied(repo, "Bash", "mysql") and not denied(repo, "Bash", "make")
    )
    assert "step s2 (2 of 2)" in current_step_line(repo.workspace())
    plan.passes("s2", path="app.py")
    assert not (repo.root / SCOPE_FILE).exists() and not current_step_line(repo.workspace())


@pytest.mark.parametrize("files", [{}, project("shadow = true")], ids=["runbook", "policy"])
def test_shadow_mode_records_without_denying(repo, files):
    plan = Planner(repo, files | runbook(FILE | {"denied_tools": ["psql"]}, shadow=not files))
    plan.start()
    assert not denied(repo, "Bash", "psql db")
    assert "Would have denied at step s1: Bash psql db" in repo.run("plan", "show").out


def test_a_policy_may_require_a_plan(repo, monkeypatch):
    plan = Planner(repo, project("required = true"))
    sync_scope(repo.workspace())
    assert "requires a plan" in denied(repo, "Edit") and "requires a plan" in current_step_line(
        repo.workspace()
    )
    plan.declare(FILE)
    assert not denied(repo, "Edit")
    repo.run("plan", "abandon", "--why", "no")
    assert repo.verify().codes == {"step-incomplete"}
    with monkeypatch.context() as in_ci:
        in_ci.setenv("GITHUB_ACTIONS", "true")
        assert "plan-unchecked" in repo.status().notices
    plan.declare(FILE)
    plan.passes("s1", path="app.py")
    assert repo.status().outcome == "ready"


def test_replay_tells_how_the_plan_went(repo):
    plan = Planner(repo)
    plan.declare(FILE, step("s2", "git_commit"))
    plan.submit("s1")
    plan.passes("s1", path="app.py")
    repo.run("plan", "abandon", "--why", "not wanted")
    assert [
        entry["text"].partition(" needs")[0]
        for entry in repo.run("replay", "--json").json["entries"]
    ] == [
        "plan declared: the work",
        "step s1 was incomplete: Step s1",
        "step s1 passed: app.py exists",
        "plan abandoned: not wanted",
    ]
