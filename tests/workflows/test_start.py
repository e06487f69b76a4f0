import pytest

from tests.repository import policy
from tests.store.test_base import PROJECT, clone, teammate_commits
from toprope.core.details import Start


def test_start_records_which_gates_fail_already(repo):
    repo.begin(policy("false"))
    assert "Already failing: tests." in repo.run("start").out
    repo.write("mine", "")
    assert repo.verify().reason("gate-failed")["preexisting"] is True


def test_a_failure_after_the_work_began_is_not_put_down_to_the_base(repo):
    repo.begin(PROJECT).write("code", "bad")
    assert "already differs" in repo.run("start").out
    assert "preexisting" not in repo.verify().reason("gate-failed")


def test_a_gate_that_cannot_run_is_not_reported_as_sound(repo):
    assert "Could not run: tests." in repo.begin(policy("no-such-program")).run("start").out


def test_task_and_claim_outlast_a_rebase_and_a_second_start(repo):
    repo.begin(PROJECT).run("start", "--task", "mend it", "--claim", "fix")
    repo.write("mine", "")
    repo.commit()
    teammate_commits(repo)
    repo.git("rebase", "-q", "main")
    repo.run("start")
    assert repo.verify()["claim"] == "fix"
    assert repo.workspace().start.read(Start).task == "mend it"


@pytest.mark.parametrize("command", ["status", "verify"])
def test_a_claim_ends_when_its_work_is_upstream(repo, tmp_path, command):
    mine = clone(repo.begin(PROJECT, "main"), tmp_path / "mine")
    repo.git("switch", "-q", "--detach")
    mine.run("start", "--claim", "refactor")
    mine.write("code", "good too")
    assert mine.verify()["claim"] == "refactor"
    mine.commit()
    mine.git("push", "-q")
    assert "claim" not in getattr(mine, command)()


def test_verify_may_raise_the_claim_and_says_so(repo):
    repo.begin(PROJECT).run("start", "--claim", "refactor")
    answer = repo.verify("--claim", "fix")
    assert answer["claim"] == "fix" and "claim-changed" in answer.notices
