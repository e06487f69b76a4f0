"""The built-in runbooks, walked by typing the commands that toprope prints."""

import re
import shlex

import pytest

from tests import shop
from tests.planning import Planner, runbook, step
from toprope.core.records import Kind

HEAVY = "tests/test_post.py::test_heavy_parcel"


def follow(repo, said, gap=""):
    """Type the last command that was printed, and return what that prints."""
    *_, command = re.findall(r"(?:Next|then|complete): toprope (.*)", said)
    return repo.run(*shlex.split(command.replace("...", gap))).out


def statuses(plan):
    return {one["step_id"]: one["status"] for one in plan.show()["steps"]}


@pytest.mark.slow
def test_reproduce_still_takes_the_path_of_the_test(repo):
    plan = Planner(repo, shop.GREEN)
    repo.run("plan", "start", "bug-fix")
    repo.append("tests/test_post.py", shop.HEAVY_TEST)
    repo.run("plan", "step", "reproduce", "-e", "path=tests/test_post.py")
    assert statuses(plan)["reproduce"] == "verified"


@pytest.mark.slow
def test_the_bug_fix_runbook(repo):
    plan = Planner(repo, shop.GREEN | {"README.md": "A shop\n"})
    said = repo.run("plan", "start", "bug-fix").out
    repo.append("tests/test_post.py", "\n\ndef test_nothing():\n    assert shipping(1)\n")
    said = follow(repo, said)
    assert "INCOMPLETE reproduce: no test fails" in said
    assert "not seen to fail" in plan.fails("reproduce", test_id="tests/test_post.py::test_nothing")
    repo.append("tests/test_post.py", "\ndef broken(:\n")
    assert "INCOMPLETE reproduce" in follow(repo, said)
    repo.git("restore", "tests")
    repo.append("tests/test_post.py", shop.HEAVY_TEST)
    said = follow(repo, said)
    assert f"PASSED reproduce: {HEAVY} fails on this state" in said
    said = follow(repo, said)
    assert f"INCOMPLETE fix: still failing: {HEAVY}" in said
    shop.fix(repo)
    said = follow(repo, said)
    assert f"PASSED fix: {HEAVY}" in said
    runs = len(repo.workspace().ledger.records(Kind.EXECUTION))
    said = follow(repo, said)
    assert "PASSED tests: gate tests passed on this state with 4 tests" in said
    assert len(repo.workspace().ledger.records(Kind.EXECUTION)) == runs
    assert "INCOMPLETE commit: no commit was made" in follow(repo, said)
    repo.git("commit", "-qm", "half of it", "shop")
    said = follow(repo, said)
    assert "not in commit" in said
    repo.commit()
    assert "READY FOR HUMAN GATE" in follow(repo, follow(repo, said))

    repo.write("README.md", "A shop that ships\n")
    assert statuses(plan)["fix"] == "verified"
    reason = repo.verify().reason("step-incomplete")
    assert reason["next"] == "toprope plan step commit"
    repo.commit()
    plan.passes("commit")
    assert repo.verify().outcome == "ready"


@pytest.mark.slow
def test_the_feature_runbook(repo):
    Planner(repo, shop.GREEN)
    said = repo.run("plan", "start", "feature").out
    said = follow(repo, said)
    assert "INCOMPLETE build" in said and "add a test that fails without your change" in said
    shop.fix_with_test(repo)
    said = follow(repo, said)
    repo.write("README.md", "Heavy parcels cost more.\n")
    said = follow(repo, follow(repo, said, "README.md"))
    assert "PASSED tests" in said
    repo.commit()
    assert "READY FOR HUMAN GATE" in follow(repo, follow(repo, said))


@pytest.mark.slow
def test_a_step_holds_again_only_if_the_new_state_shows_the_same(repo):
    plan = Planner(repo, shop.GREEN)
    counted = step("tests", "tests_green", expect={"min_passed": 4}, edits=False)
    plan.declare(step("seen", "test_fails"), step("fix", "witness"), counted)
    shop.fix_with_test(repo)
    assert "fails on the base" in plan.passes("seen")["message"]
    assert HEAVY in plan.submit("fix", test_id="tests/test_post.py::test_light_parcel")["next"]
    plan.passes("fix")
    plan.passes("tests")
    repo.write("README.md", "A shop\n")
    assert repo.verify().outcome == "ready"
    repo.git("restore", "tests")
    assert repo.verify().row("tests")["status"] == "PASS"
    assert statuses(plan) == {"seen": "verified", "fix": "stale", "tests": "stale"}


def test_finding_no_evidence_is_no_attempt_and_a_runbook_s_own_keys_are_still_asked_for(repo):
    strict = step("s1", "tests_green", on_fail="escalate_human", required_evidence=["ticket"])
    plan = Planner(repo, runbook(strict))
    plan.start()
    repo.write("broken", "")
    reply = plan.submit("s1")
    assert reply["status"] == "incomplete" and "has not passed" in reply["message"]
    (repo.root / "broken").unlink()
    assert plan.submit("s1")["missing"] == ["ticket"]
    plan.passes("s1", ticket="7")
