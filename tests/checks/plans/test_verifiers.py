import sys
import textwrap

import pytest

from tests.github_server import REPOSITORY, Reply
from tests.manual import blocks
from tests.planning import Planner, project, step
from tests.repository import policy
from toprope.checks.plans.verifiers import registry
from toprope.core.records import Authority, Kind, Status


def test_a_made_up_failed_or_stale_run_is_refused(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "tests_green"))
    assert "no record" in plan.fails("s1", test_run_id="run-1")
    stale = plan.test_run()
    repo.write("broken", "")
    assert "stale" in plan.fails("s1", test_run_id=stale)
    assert "did not pass" in plan.fails("s1", test_run_id=plan.test_run())
    attested = (
        repo.workspace().record(Kind.ATTESTATION, "tests", Authority.AGENT, status=Status.PASS).id
    )
    assert "not an execution" in plan.fails("s1", test_run_id=attested)


def test_a_pass_does_not_count_once_the_gate_has_failed_on_the_same_state(repo, monkeypatch):
    plan = Planner(repo, policy('test -z "$DOWN"'))
    plan.declare(step("s1", "gate_passed"))
    record = plan.test_run()
    monkeypatch.setenv("DOWN", "1")
    repo.verify("--again")
    assert "has run again" in plan.fails("s1", gate_run_id=record)


def test_a_gate_that_ran_no_tests_counts_only_if_the_plan_names_it(repo):
    plan = Planner(repo, project('[gates.local.lint]\ncommand = "true"'))
    plan.declare(step("s1", "tests_green"))
    lint = repo.verify().row("lint")["record"]
    assert "no test was seen" in plan.fails("s1", test_run_id=lint, gate="lint")
    plan.file("amend", step("s1", "tests_green", expect={"gate": "lint"}))
    assert "the plan names the gate lint" in plan.fails("s1", test_run_id=plan.test_run())
    plan.passes("s1", test_run_id=lint)


def test_a_hand_written_pytest_log_is_an_attestation_and_never_an_execution(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "pytest_passed", expect={"min_passed": 5}), step("s2", "tests_green"))
    for summary in (
        "== 4 passed in 1s ==",
        "== 1 failed, 9 passed in 1s ==",
        "== 9 passed, 1 error in 1s ==",
        "ok",
    ):
        repo.write("log.txt", summary)
        plan.fails("s1", pytest_output_path="log.txt", min_passed=0)
    repo.write("log.txt", "== 9 passed, 1 xfailed in 1s ==")
    reply = plan.passes("s1")
    assert reply["kind"] == "attestation" and "toprope verify" in reply["message"]
    plan.fails("s2", test_run_id="log.txt")
    verdict = repo.status()
    assert verdict.row("step s1")["kind"] == "attestation" and "step-attested" in verdict.notices
    assert "gate-missing" in verdict.codes


@pytest.mark.parametrize(
    "name, wrong",
    [
        ("pr_approved", {"approval_count": 0}),
        ("secret_rotated", {"old_invalidated": False}),
        ("row_counts_match", {"rows_extracted": 0, "rows_loaded": 0}),
        ("single_active_deployment", {"active_deployment_count": 2}),
        ("connector_registry", {"connector_registry": "billing-old"}),
        ("env_isolation", {"database_url_env": "production"}),
        ("playtest_log", {"playtest_log_path": "app.py"}),
        ("round_marker", {"round_number": 2}),
    ],
)
def test_an_attestation_that_contradicts_itself_fails(repo, name, wrong):
    plan = Planner(repo)
    assert plan.fails(
        "s1", **plan.declare(step("s1", name))["current"]["verifier"]["example"] | wrong
    )


def test_a_path_outside_the_repository_is_refused(repo, tmp_path):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"))
    (tmp_path / "outside.txt").write_text("text\n")
    (repo.root / "link").symlink_to(tmp_path)
    for path in (str(tmp_path / "outside.txt"), "../outside.txt", "link/outside.txt"):
        assert "outside the repository" in plan.fails("s1", path=path)
    assert "belongs to git" in plan.fails("s1", path=".git/HEAD")
    assert "cannot be the path" in plan.fails("s1", path="a\0b")
    plan.passes("s1", path=str(repo.root / "app.py"))


def test_thresholds_come_from_the_plan_and_never_from_the_evidence(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists", expect={"min_lines": 2, "path": "*.md"}))
    repo.write("a.md", "one\n \n")
    assert "matches *.md" in plan.fails("s1", path="app.py")
    reply = plan.submit("s1", path="a.md", min_lines=1)
    assert reply["status"] == "failed" and "never from the evidence" in reply["hints"][0]
    repo.append("a.md", "two")
    plan.passes("s1", min_lines=99)


def test_a_commit_must_be_made_during_the_plan_on_this_branch(repo):
    plan = Planner(repo)
    repo.git("switch", "-qc", "side")
    side = repo.commit("side")
    repo.git("switch", "-q", "work")
    plan.declare(step("s1", "git_commit", expect={"expected_subject_contains": "fix"}))
    assert "not a commit" in plan.fails("s1", commit_sha="--all")
    assert "during this plan" in plan.fails("s1", commit_sha=repo.base)
    assert "not on this branch" in plan.fails("s1", commit_sha=side)
    repo.git("merge", "-q", "side")
    assert "during this plan" in plan.fails("s1", commit_sha=side)
    assert "does not hold 'fix'" in plan.fails(
        "s1", commit_sha=repo.commit("wip"), expected_subject_contains="wip"
    )
    plan.passes("s1", commit_sha=repo.commit("fix it")[:10])
    repo.git("reset", "-q", repo.base)
    assert "was undone" in repo.status().reason("step-incomplete")["message"]


def test_an_old_commit_stays_old_until_new_work_goes_into_it(repo):
    plan = Planner(repo)
    for name in ("one", "two"):
        repo.write(name, name)
        repo.commit()
    plan.declare(step("s1", "git_commit"))
    repo.git("rebase", "-q", "--onto", "HEAD~2", "HEAD~1")
    assert "before this plan" in plan.fails("s1", commit_sha="HEAD")
    repo.git("reset", "-q", "--soft", repo.base)
    repo.write("one", "one")
    assert "before this plan" in plan.fails("s1", commit_sha=repo.commit("both, squashed"))
    repo.write("one", "more")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    plan.passes("s1", commit_sha="HEAD")


def test_a_person_approves_the_step_for_the_code_as_it_is(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "human_approval"))
    assert plan.submit("s1", summary="the notes", approved=True)["status"] == "blocked"
    assert repo.verify().outcome == "needs_human"
    plan.approve()
    repo.write("app.py", "x = 2\n")
    assert plan.submit("s1")["status"] == "blocked"
    plan.approve()
    assert plan.passes("s1")["kind"] == "approval"
    assert repo.verify().outcome == "ready"


def test_ci_must_have_passed_on_this_very_code(repo, github):
    plan = Planner(repo)
    plan.declare(step("s1", "ci_green", expect={"workflow": "test.yml"}))
    head = repo.commit()

    def run(job="success", commit=head, **fields):
        github.add_job(
            made := github.add_run(commit, **fields), "test", {"Test": "success"}, conclusion=job
        )
        return made["id"]

    assert "which GitHub repository" in plan.submit("s1", ci_run_id=run())["message"]
    repo.git("remote", "add", "origin", f"git@github.com:{REPOSITORY}.git")
    for id, cause in [
        ("1/../../x", "not the id"),
        (999, "knows no run"),
        (run(commit=repo.base), "not of HEAD"),
        (run(conclusion="failure"), "ended in failure"),
        (run(path=".github/workflows/label.yml"), "not of test.yml"),
        (run(event="pull_request_target"), "the base's code"),
        (run("failure"), "not these jobs"),
        (run("skipped"), "no job ran"),
    ]:
        assert cause in plan.fails("s1", ci_run_id=id)
    assert plan.submit("s1", ci_run_id=run(status="queued", conclusion=None))["status"] == "blocked"
    repo.write("new.py", "")
    assert "uncommitted" in plan.fails("s1", ci_run_id=run())
    (repo.root / "new.py").unlink()
    assert plan.passes("s1")["kind"] == "ci-execution"
    repo.write(".github/workflows/test.yml", "jobs: {test: {steps: [{run: 'true'}]}}")
    assert "the change edits" in plan.submit("s1", ci_run_id=run(commit=repo.commit()))["message"]
    plan.approve()
    plan.passes("s1")


def test_a_pull_request_must_be_this_repositorys_and_hold_this_work(repo, github):
    plan = Planner(repo, project(f'[ci]\nrepository = "{REPOSITORY}"'))
    plan.declare(step("s1", "pr_opened", expect={"base": "main"}))
    good = {"state": "open", "head": {"ref": "work", "sha": repo.commit()}, "base": {"ref": "main"}}
    url = f"https://github.com/{REPOSITORY}/pull/7"
    assert "not a pull request of" in plan.fails(
        "s1", branch_name="work", pr_url="https://github.com/a/b/pull/7"
    )
    assert not github.requests
    for wrong, cause in [
        ({"state": "closed"}, "closed"),
        ({"base": {"ref": "old"}}, "against old"),
        ({"head": {"ref": "other"}}, "from the branch other"),
        ({"head": {"ref": "work", "sha": repo.base}}, "not at HEAD"),
    ]:
        github.route("GET", f"/repos/{REPOSITORY}/pulls/7", good | wrong)
        assert cause in plan.fails("s1", pr_url=url)
    github.route("GET", f"/repos/{REPOSITORY}/pulls/7", good)
    plan.passes("s1")


def test_health_is_asked_of_the_url_in_the_policy(repo, github):
    service = (
        f'services.staging = {{health_url = "{github.url}/health", deploy_id_field = "build.id"}}'
    )
    plan = Planner(repo, project(service))
    plan.declare(step("s1", "deploy_and_health"))
    github.route("GET", "/fine", {"build": {"id": "d2"}})
    for answer, cause in [
        (Reply({}, 503), "answered 503"),
        (Reply({}, 302, {"Location": "/fine"}), "answered 302"),
        ({"build": {"id": "d1"}}, "'d1', not 'd2'"),
    ]:
        github.route("GET", "/health", answer)
        assert cause in plan.fails("s1", deploy_id="d2", health_url=f"{github.url}/fine")
    github.route("GET", "/health", {"build": {"id": "d2"}})
    plan.passes("s1")
    assert {request.path for request in github.requests} == {"/health"}


def test_another_environments_service_does_not_stand_in(repo, github):
    plan = Planner(repo, project(f'services.staging.health_url = "{github.url}/health"'))
    plan.declare(step("s1", "deploy_and_health"), environment="production")
    reply = plan.submit("s1", deploy_id="d1")
    assert reply["status"] == "blocked" and "[plans.services.production]" in reply["message"]


def test_a_bound_command_is_an_execution_and_gets_the_evidence_as_data(repo):
    script = 'echo "saw $EVIDENCE_SMOKE_RUN_ID"; grep -q \'"good"\' "$STEP_EVIDENCE"\n'
    plan = Planner(
        repo, project('verifiers.verify_smoke_logs = "sh smoke.sh"') | {"smoke.sh": script}
    )
    plan.declare(step("s1", "smoke_logs"), step("s2", "smoke_logs"))
    assert "saw $(touch made)" in plan.fails("s1", smoke_run_id="$(touch made)")
    assert not (repo.root / "made").exists()
    assert plan.passes("s1", smoke_run_id="good")["kind"] == "execution"

    repo.write("smoke.sh", "true\n")
    assert "the change edits smoke.sh" in plan.submit("s2", smoke_run_id="bad")["message"]
    assert repo.verify().outcome == "needs_human"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a package with this module and these entry points, as pip would leave it."""

    def install(module, **points):
        (tmp_path / "site/extra-1.dist-info").mkdir(parents=True)
        (tmp_path / "site/extra.py").write_text(textwrap.dedent(module))
        (tmp_path / "site/extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
        listed = "".join(f"{name} = {value}\n" for name, value in points.items())
        (tmp_path / "site/extra-1.dist-info/entry_points.txt").write_text(
            f"[toprope.verifiers]\n{listed}"
        )
        monkeypatch.syspath_prepend(tmp_path / "site")
        registry._installed.cache_clear()

    yield install
    registry._installed.cache_clear()
    sys.modules.pop("extra", None)


def test_a_package_adds_a_verifier_as_the_manual_says(repo, install):
    install(
        blocks("docs/verifiers.md", "python")[0],
        verify_tagged="extra:TAGGED",
        verify_lost="extra:LOST",
    )
    plan = Planner(repo)
    assert "cannot be used" in plan.file("declare", step("s1", "lost")).err
    plan.declare(step("s1", "tagged"))
    assert plan.submit("s1")["missing"] == ["tag"]
    plan.fails("s1", tag="v1")
    repo.git("tag", "v1")
    plan.passes("s1")
