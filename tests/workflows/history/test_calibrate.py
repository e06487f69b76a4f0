import pytest

from tests.reviewing import APART, PASS, SAME, VERIFIER, changed, fail, review
from toprope.cli import common
from toprope.core.records import Authority, Kind, Status
from toprope.workflows.history.calibrate import Rate, rate


def calibration(repo):
    return repo.run("calibrate", "--json").json


def ci(repo, status):
    repo.workspace().record(Kind.EXECUTION, "image", Authority.CI, None, status)


@pytest.mark.parametrize(
    "wrong, of, interval",
    [(0, 10, (0.0, 0.2775)), (5, 10, (0.2366, 0.7634)), (1, 1, (0.2065, 1.0))],
)
def test_intervals_are_wilsons(wrong, of, interval):
    assert rate(wrong, of) == Rate(wrong, of, wrong / of, interval)


def test_without_outcomes_there_is_no_rate(repo):
    assert calibration(repo)["independent"]["false_pass"] == {"wrong": 0, "of": 0}
    assert "no data" in repo.run("calibrate").out


def test_verdicts_are_compared_with_ci_by_group(repo, models):
    changed(repo)
    history = [
        (APART, PASS, Status.PASS),
        (APART, PASS, Status.FAIL),
        (APART, "unreadable", Status.FAIL),
        (SAME, fail(), Status.PASS),
        (("--verifier", VERIFIER), PASS, Status.BLOCKED),
    ]
    for number, (roles, reply, afterwards) in enumerate(history):
        repo.write("app.txt", f"attempt {number}")
        models.script(reply)
        review(repo, *roles)
        ci(repo, afterwards)
    found = calibration(repo)
    assert found["independent"]["false_pass"] == {
        "wrong": 1,
        "of": 2,
        "rate": 0.5,
        "interval": [0.0945, 0.9055],
    }
    assert (
        found["self_graded"]["false_fail"]["wrong"],
        found["self_graded"]["false_pass"]["of"],
    ) == (1, 0)
    assert (found["unknown"]["verdicts"], found["unknown"]["pending"]) == (1, 1)
    assert "1/2 = 50% (9% to 91%)" in repo.run("calibrate").out


def test_a_revert_outranks_ci_and_a_person_outranks_both(repo, models, monkeypatch):
    def outcome():
        (one,) = calibration(repo)["comparisons"]
        return one.get("was_good"), one.get("known_from")

    models.script(PASS)
    ci(changed(repo), Status.FAIL)
    review(repo, *APART)
    record = review(repo, *APART).row("review")["record"]
    assert outcome() == (None, None)  # that CI result came before
    repo.commit()
    ci(repo, Status.PASS)
    repo.git("revert", "--no-edit", "HEAD")
    assert outcome() == (False, "revert")
    repo.git("revert", "--no-edit", "HEAD")
    assert outcome() == (True, "ci")
    assert "not a terminal" in repo.run("calibrate", "--bad", record).err
    monkeypatch.setattr(common, "person_agrees", lambda question: True)
    repo.run("calibrate", "--bad", record)
    assert outcome() == (False, "decision")
