"""A claim lasts as long as its work, and lowering it takes an explanation that a person sees."""

import pytest

from tests import shop
from tests.store.test_base import PROJECT, clone, teammate_commits
from tests.terminal import on_terminal

WHY = "The bug was in the caller"


def lowered(answer):
    return [reason for reason in answer["reasons"] if reason["subject"] == "lowered claim"]


def claim_fix(repo, command="start", branch="work"):
    repo.begin(PROJECT, branch).write("code", "good too")
    repo.run(command, "--claim", "fix")
    return repo


@pytest.mark.parametrize("first", ["start", "verify"])
@pytest.mark.parametrize("second", ["start", "verify"])
@pytest.mark.parametrize("branch", ["work", "main"])
def test_a_lowered_claim_is_not_ready_until_it_is_explained(repo, first, second, branch):
    claim_fix(repo, first, branch).write("code", "good again")
    assert "toprope explain" in repo.run(second, "--claim", "refactor").out
    answer = repo.verify()
    assert (answer.outcome, answer.codes, answer["claim"]) == (
        "not_ready",
        {"no-witness"},
        "refactor",
    )
    assert "approve" not in repo.run("explain", answer.reason("no-witness")["id"], WHY).out

    repo.write("code", "good at last")
    repo.run("start")
    answer = repo.verify()
    assert answer.outcome == "ready"
    assert [reason["explanation"] for reason in answer["disclosed"]] == [WHY]


def test_the_person_sees_the_explanation_in_every_door(repo):
    (reason,) = lowered(claim_fix(repo).verify("--claim", "refactor"))
    repo.run("explain", reason["id"], WHY)
    shown = repo.run("status").out
    assert (
        shown.startswith("Disclosed: the claim was lowered from fix to refactor")
        and shown.count(WHY) == 1
    )
    for format in ("markdown", "html"):
        repo.run("report", "--format", format, "--output", repo.root.parent / format)
        assert WHY in (repo.root.parent / format).read_text()


def test_a_claim_is_not_shed_by_leaving_it_out(repo):
    claim_fix(repo, "verify").write("code", "good again")
    answer = repo.verify()
    assert (answer["claim"], answer.codes) == ("fix", {"crossrun-unavailable"})


def test_each_lowering_needs_its_own_explanation_and_going_back_needs_none(repo):
    (reason,) = lowered(claim_fix(repo).verify("--claim", "feature"))
    repo.run("explain", reason["id"], WHY)
    assert lowered(repo.verify("--claim", "refactor"))
    answer = repo.verify("--claim", "fix")
    assert not lowered(answer) and "disclosed" not in answer


@pytest.mark.parametrize("command", ["start", "verify"])
@pytest.mark.parametrize("move", ["rebase -q main", "switch -qc other"])
def test_a_rebase_or_a_new_branch_does_not_hide_a_lowering(repo, command, move):
    claim_fix(repo, command).commit()
    teammate_commits(repo)
    repo.git(*move.split())
    assert lowered(repo.verify("--claim", "refactor"))


def test_a_start_on_the_default_branch_does_not_change_a_branchs_claim(repo):
    claim_fix(repo).commit()
    repo.git("switch", "-q", "main")
    repo.run("start", "--claim", "refactor")
    repo.git("switch", "-q", "work")
    assert repo.verify()["claim"] == "fix"


def test_ready_under_a_lower_claim_does_not_meet_a_later_one(repo):
    repo.begin(PROJECT).write("code", "good too")
    assert repo.verify("--claim", "refactor").outcome == "ready"
    repo.commit()
    repo.run("start", "--claim", "fix")
    repo.run("start", "--claim", "refactor")
    assert lowered(repo.verify())


def test_a_person_who_moves_the_pin_ends_the_claim(repo):
    claim_fix(repo, branch="main").commit()
    on_terminal(repo, "start", "--move-pin", "--claim", "refactor", answer="y")
    assert repo.verify().outcome == "ready"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["start", "verify"])
@pytest.mark.parametrize("taken_in", ["committed", "pinned", "pushed", "left on its branch"])
def test_the_next_task_may_claim_less(repo, tmp_path, command, taken_in):
    repo.begin(shop.GREEN, "work" if taken_in == "committed" else "main")
    if taken_in == "pushed":
        repo.git("config", "receive.denyCurrentBranch", "ignore")
        repo = clone(repo, tmp_path / "mine")
    repo.run(command, "--claim", "fix")
    if taken_in == "left on its branch":
        repo.git("switch", "-qc", "work")
    shop.fix_with_test(repo)
    assert repo.verify().outcome == "ready"
    repo.commit()
    if taken_in == "pushed":
        repo.git("push", "-q")
    if taken_in == "left on its branch":
        repo.git("switch", "-q", "main")
    repo.run(command, "--claim", "refactor")
    repo.write("README.md", "Shop\n")
    answer = repo.verify()
    assert (answer.outcome, answer["claim"], answer.get("disclosed")) == ("ready", "refactor", None)
