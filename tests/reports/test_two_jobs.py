"""The job that runs a change, and the job that decides from its result and sets the status."""

import json
import os

import pytest

from tests.github_server import REPOSITORY, WORKFLOW, Reply
from tests.reports.runner import packed
from tests.reports.test_pull_request import WITH_CI, change, edit_the_policy, move_main
from tests.repository import policy
from tests.reviewing import PASS, VERIFIER, WORKER, fail, settings
from tests.workflows.spec import taxes

pytestmark = pytest.mark.slow

COUNTED = 'echo >> "$HOME/runs"'


def runs_of_the_gate(home):
    return len((home / "runs").read_text())


def test_reviews_move_the_status_and_run_nothing(repo, pull, home):
    repo.begin(policy(f"{COUNTED}; sh check.sh") | {"check.sh": "true\n"})
    repo.write("check.sh", "true # still\n")
    repo.commit()
    assert pull.run_change().code == 0
    assert not pull.github.requests
    job = pull.decide()
    assert (job.code, pull.status()) == (0, "failure")
    assert pull.statuses[-1]["description"].startswith("NEEDS HUMAN: check.sh")
    pull.review("writer")
    assert (pull.decide().outputs["verdict"], pull.status()) == ("ready", "success")
    pull.reviews[-1]["state"] = "DISMISSED"
    pull.decide()
    assert [status["state"] for status in pull.statuses[-2:]] == ["pending", "failure"]
    assert runs_of_the_gate(home) == 1


@pytest.mark.parametrize("new, state", [("true", "success"), ("false", "failure")])
def test_an_approved_policy_has_run_already(repo, pull, home, new, state):
    repo.begin(policy("true # old"))
    repo.write("verification.toml", policy(f"{COUNTED}; {new}")["verification.toml"])
    repo.commit()
    pull.run_change()
    assert pull.decide().verdict.codes == {"policy-changed"}
    pull.review("writer")
    pull.decide()
    assert (pull.status(), runs_of_the_gate(home)) == (state, 1)


def test_a_push_has_no_status_until_it_has_run(repo, pull):
    change(repo)
    pull.run_change()
    pull.decide()
    repo.commit("one more")
    pull.trial_merge()
    assert "Nothing to decide" in pull.decide().log
    assert pull.status() is None
    run = pull.start_run(status="in_progress")
    pull.decide()
    assert pull.status() == "pending"
    run["status"] = "completed"
    assert run["html_url"] in pull.decide().verdict.reason("gate-blocked")["next"]
    assert pull.status() == "error"


def test_a_result_for_one_target_is_none_for_another(repo, pull):
    change(repo)
    repo.git("branch", "release", "main")
    pull.run_change()
    pull.decide()
    pull.target = "release"
    assert pull.status() is None
    pull.decide()
    assert pull.status() == "error"
    pull.run_change()
    pull.decide()
    assert pull.status() == "success"


def test_a_result_outlasts_the_targets_other_changes_but_not_a_new_policy(repo, pull):
    change(repo)
    pull.run_change()
    move_main(repo, {"other.txt": "theirs"})
    assert pull.decide().outputs["base"] == repo.base and pull.status() == "success"
    move_main(repo, policy("false"))
    assert pull.decide().verdict.codes == {"no-base"} and pull.status() == "error"


def test_a_result_counts_only_as_the_word_on_this_commits_gates(repo, pull):
    edit_the_policy(repo)
    pull.run_change()
    item = pull.decide().verdict.reason("policy-changed")
    honest = pull.result.read_text()
    other_merge = repo.git("commit-tree", "main^{tree}", "-p", "main", "-p", "work", "-m", "other")
    repo.git("update-ref", "refs/pull/8/merge", other_merge)

    def first(result):
        return next(iter(result["evidence"].values()))

    def said(edit):
        result = json.loads(honest)
        edit(result)
        pull.upload("toprope-result", packed({"result.json": json.dumps(result)}))
        job = pull.decide()
        assert pull.status() == "error"
        return job.summary

    approval = {"kind": "approval", "name": item["id"], "authority": "person"}
    explained = item | {"disclosable": True, "explanation": "fine"}
    assert "cannot make" in said(lambda result: first(result)["records"][0].update(approval))
    assert "cannot make" in said(lambda result: first(result)["records"][0].update(authority="ci"))
    assert "only this job" in said(lambda result: first(result).update(reasons=[explained]))
    assert "must be" in said(lambda result: first(result)["records"][0].update(detail={"moved": 1}))
    assert "another policy" in said(lambda result: result.update(evidence={}))
    assert "against the base" in said(lambda result: result.update(base=pull.head))
    assert "neither this head" in said(lambda result: result.update(commit=repo.base))
    assert "neither this head" in said(lambda result: result.update(commit="--help"))
    assert "not what git makes" in said(lambda result: result.update(commit=other_merge))
    assert "not a toprope.result" in said(lambda result: result.clear())
    pull.upload("toprope-result", b"no zip")
    assert "no readable result.json" in pull.decide().summary


def test_the_deciding_job_reads_nothing_through_a_link_that_leads_out(repo, pull, home):
    repo.begin(policy("sh check.sh") | {"check.sh": "true\n"})
    (repo.root / "check.sh").unlink()
    (repo.root / "check.sh").symlink_to(home / "private")
    (home / "private").write_text("true # kept to itself\n")
    repo.commit()
    pull.run_change()
    job = pull.decide()
    assert job.verdict.codes == {"policy-changed"}
    for path in (pull.temp / "reports").iterdir():
        assert "kept to itself" not in path.read_text()


def test_an_edit_to_the_checks_workflow_needs_a_person(repo, pull):
    repo.begin(policy() | {WORKFLOW: "name: toprope run\n"})
    repo.append(WORKFLOW, "env: {QUICK: 1}\n")
    repo.commit()
    pull.run_change()
    assert pull.decide().verdict.reason("policy-changed")["subject"] == WORKFLOW
    pull.review("writer")
    pull.decide()
    assert pull.status() == "success"


def test_what_set_up_steps_did_and_the_workflows_claim_reach_the_decision(repo, pull):
    change(repo)
    pull.run_change("--claim", "refactor", set_up={"left.txt": "over"})
    verdict = pull.decide().verdict
    assert (verdict.outcome, verdict["claim"]) == ("ready", "refactor")
    assert "uncommitted" in verdict.notices
    pull.run_change(set_up={"notes.txt": "mended"})
    assert pull.decide().verdict.reason("gate-blocked")["subject"] == "checkout"


def test_a_failed_gates_log_reaches_the_decision(repo, pull):
    change(repo, policy("echo the $((6 * 7))nd; false"))
    assert pull.run_change().code == 0
    assert "the 42nd" in pull.decide().log and pull.status() == "failure"


def test_the_review_is_made_where_it_is_decided_and_no_probe_runs(
    repo, pull, models, monkeypatch, home
):
    change(repo, policy(COUNTED, "[review]\nrequired = true"))
    pull.run_change()
    monkeypatch.setenv("TOPROPE_WORKER", WORKER)
    monkeypatch.setenv("TOPROPE_VERIFIER", VERIFIER)
    monkeypatch.setattr("toprope.workflows.review.run.probed", None)
    models.script(fail(probe="def test_it(): pass"), PASS)
    assert "review-failed" in pull.decide().verdict.codes
    pull.decide()
    assert (pull.status(), runs_of_the_gate(home)) == ("success", 1)


def test_spec_tests_are_written_once_and_disputed_where_it_is_decided(repo, pull, models):
    settings('witness = "openai/author"')
    models.script(taxes.fenced(taxes.SPEC_TEST))
    taxes.implement(repo.begin(taxes.REQUIRED), taxes.WRONG)
    repo.commit()
    pull.body = taxes.TASK
    pull.run_change()
    assert pull.decide().verdict.codes == {"spec-failed"}
    pull.body += '\n\ntoprope dispute spec-tests "Rounding is out of scope."'
    pull.review("writer")
    pull.decide()
    assert (pull.status(), len(models.requests)) == ("success", 1)


@pytest.mark.parametrize(
    "conclusion, of_head, state",
    [("success", False, "success"), ("failure", False, "failure"), ("success", True, "failure")],
)
def test_a_ci_gate_is_read_from_the_run_that_ran_the_change(repo, pull, conclusion, of_head, state):
    change(repo, WITH_CI)
    pull.run_change(sha=of_head and pull.head)
    pull.github.add_job(pull.run, "build", {"Build the image": conclusion})
    pull.decide()
    assert pull.status() == state


def test_in_the_merge_queue_the_status_is_the_queued_commits(repo, pull):
    edit_the_policy(repo)
    pull.review("writer")
    tip, queued = move_main(repo, {"other.txt": "theirs"}), pull.trial_merge()
    branch = f"gh-readonly-queue/main/pr-7-{tip}"
    group = {"head_ref": f"refs/heads/{branch}", "head_sha": queued, "base_sha": tip}
    pull.run_change(sha=queued, name="merge_group", payload={"merge_group": group})
    assert not pull.github.requests
    pull.run.update(event="merge_group", head_sha=queued, head_branch=branch)
    pull.decide()
    assert (pull.status(queued), pull.status()) == ("success", None)


def test_the_job_that_runs_refuses_a_checkout_with_a_token(repo, pull):
    change(repo)
    repo.git("config", "http.https://github.com/.extraheader", "AUTHORIZATION: basic x")
    job = pull.check("--export", pull.result)
    assert (job.code, "persist-credentials: false" in job.summary) == (2, True)
    assert not os.path.exists(pull.result)


def test_a_status_that_cannot_be_set_fails_the_job(repo, pull):
    change(repo)
    pull.run_change()
    pull.github.route("POST", f"/repos/{REPOSITORY}/statuses/.*", Reply({"message": "No"}, 403))
    job = pull.decide()
    assert (job.code, "statuses: write" in job.summary) == (2, True)
