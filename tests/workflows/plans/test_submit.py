import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.planning import DEADLOCK, HINT, Planner, runbook, step
from toprope.workflows.plans.submit import submit


@pytest.fixture
def later(monkeypatch):
    def later(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return later


def test_the_deadlock_ends_in_a_passed_step(repo):
    plan = Planner(repo)
    assert plan.declare(*DEADLOCK["steps"])["hints"] == [HINT]

    first = plan.submit("s1", test_output_hash="abc")
    assert (first["status"], first["missing"], first["hints"]) == (
        "incomplete",
        ["test_run_id"],
        [HINT],
    )
    assert (
        "You sent test_output_hash (kept)" in first["message"]
        and "toprope verify" in first["message"]
    )
    assert repo.verify().codes == {"step-incomplete"}

    record = plan.test_run()
    assert plan.passes("s1", test_run_id=record)["run"]["status"] == "completed"
    (shown,) = plan.show()["steps"]
    assert (shown["evidence"], shown["attempts"]) == (
        {"test_output_hash": "abc", "test_run_id": record},
        1,
    )
    verdict = repo.status()
    assert verdict.outcome == "ready"
    assert repo.workspace().ledger.find(verdict.row("step s1")["record"]).status == "PASS"


def test_in_an_own_plan_the_verifiers_keys_suffice(repo):
    plan = Planner(repo)
    plan.declare(*DEADLOCK["steps"])
    plan.passes("s1", test_run_id=plan.test_run())


def test_a_runbooks_keys_stay_required_and_one_reply_names_all(repo):
    plan = Planner(repo, runbook(step("s1", "tests_green", required_evidence=["ticket"])))
    assert plan.start()["hints"] == [HINT]
    reply = plan.submit("s1", ticket=" ")
    assert reply["wanted_by"] == {"test_run_id": ["verify_tests_green"], "ticket": ["the runbook"]}
    assert "ticket, which the runbook requires" in reply["message"]
    assert plan.submit("s1", test_run_id=plan.test_run())["missing"] == ["ticket"]
    plan.passes("s1", ticket=0)


def test_a_value_of_the_wrong_type_is_no_attempt(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists", on_fail="escalate_human"))
    reply = plan.submit("s1", path=["app.py"])
    assert reply["missing"] == ["path"] and "valid string" in reply["message"]
    plan.passes("s1", path="app.py")


def test_steps_go_in_order(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"), step("s2", "file_exists"))
    early = plan.submit("s2", path="app.py")
    assert early["status"] == "blocked" and "s1 comes before" in early["message"]
    assert plan.submit("s3")["status"] == "blocked"
    assert plan.passes("s1", path="app.py")["current"]["needs"] == {"path": ["verify_file_exists"]}
    assert "already" in plan.passes("s1", path="app.py")["message"]
    assert plan.submit("s1", path="other.py")["status"] == "blocked"
    assert repo.verify().reason("step-incomplete")["subject"] == "step s2"


def test_nothing_limits_attempts_unless_on_fail_does(repo):
    plan = Planner(
        repo,
        runbook(
            step("s1", "file_exists", on_fail="block"), step("s2", "file_exists", on_fail="retry")
        ),
    )
    plan.start()
    for id in ("s1", "s2"):
        assert all("no file" in plan.fails(id, path="nope") for _ in range(4))
        plan.passes(id, path="app.py")


def test_on_fail_says_what_is_left_and_then_escalates(repo):
    plan = Planner(repo, runbook(step("s1", "file_exists", on_fail="retry", on_fail_max_retries=1)))
    plan.start()
    assert plan.submit("s1")["status"] == "incomplete"
    assert "leaves 1 more attempt" in plan.fails("s1", path="nope")
    assert "escalated" in plan.fails("s1")
    held = plan.submit("s1", path="app.py")
    assert held["status"] == "blocked" and "toprope approve" in held["next"]
    assert repo.verify().outcome == "needs_human"

    plan.approve()
    assert repo.status().codes == {"step-incomplete"}
    plan.passes("s1")
    assert repo.status().outcome == "ready"


def test_abandoning_does_not_undo_an_escalation(repo):
    plan = Planner(repo, runbook(step("s1", "file_exists", on_fail="escalate_human")))
    plan.start()
    plan.fails("s1", path="nope")
    repo.run("plan", "abandon", "--why", "too hard")
    assert "too hard" in repo.verify().reason("escalated")["message"]


def test_a_late_step_fails_once_and_the_verdict_says_so(repo, later):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"), step("s2", "file_exists", timeout_seconds=500))
    later(10_000)
    plan.passes("s1", path="app.py")
    later(501)
    assert "timeout_seconds" in plan.fails("s2", path="app.py")
    plan.passes("s2")
    assert "step-late" in repo.verify().notices


def test_a_late_heartbeat_suspends_and_then_abandons(repo, later):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"), step("s2", "file_exists"))
    repo.run("plan", "heartbeat", "--ttl", 500)
    later(501)
    assert "suspended" in plan.submit("s1", path="app.py")["message"]
    repo.run("plan", "heartbeat", "--ttl", 500)
    plan.passes("s1", path="app.py")
    later(1001)
    assert "abandoned" in plan.submit("s2", path="app.py")["message"]
    assert "plan-abandoned" in repo.verify().notices


def test_clients_at_work_together_lose_nothing(repo):
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"))
    with ThreadPoolExecutor(20) as pool:
        sent = [{"path": "app.py", f"key{n}": n} for n in range(20)]
        replies = list(pool.map(lambda evidence: submit(repo.workspace(), "s1", evidence), sent))
    assert [reply.out_of_turn for reply in replies].count(False) == 1
    (shown,) = plan.show()["steps"]
    assert (len(shown["evidence"]), shown["attempts"]) == (21, 1)


def test_secrets_are_not_kept(repo, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2hunter2")
    plan = Planner(repo)
    plan.declare(step("s1", "file_exists"))
    plan.fails("s1", path="hunter2hunter2", notes=[{"said": "hunter2hunter2"}])
    assert b"hunter2" not in (repo.root / ".verification/ledger.db").read_bytes()


@pytest.mark.parametrize(
    "evidence, cause",
    [
        ("{path: 1}", "not valid JSON"),
        ("[]", "keys with their values"),
        ('{"a": NaN}', "what JSON cannot"),
        ('{"a": "\\ud800"}', "what JSON cannot"),
        ('{"a": ' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        (json.dumps({"a": "x" * 2**20}), "1 MiB"),
    ],
    ids=range(6),
)
def test_evidence_that_cannot_be_kept_is_refused_with_its_cause(repo, evidence, cause):
    done = repo.run("plan", "step", "s1", "--evidence", evidence, "--json")
    assert (done.code, done.json["status"]) == (2, "blocked") and cause in done.err
