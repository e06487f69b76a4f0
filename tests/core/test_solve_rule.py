"""What `solve` records of an attempt, as `decide` judges it."""

import pytest

from toprope.core.codec import encode
from toprope.core.decide import decide
from toprope.core.policy.model import Policy
from toprope.core.policy.pair import PolicyPair
from toprope.core.policy.review import ReviewPolicy
from toprope.core.records import Authority, Kind, Record
from toprope.core.rules.solve import ATTEMPT, Attempt
from toprope.core.state import State
from toprope.core.verdict import Code, Notice, Outcome, Reason

STATE = State("state", "content")
DEPENDENT = Reason(Code.VERIFIER_NOT_INDEPENDENT, "verifier", "it is the worker's own model")


def verdict_on(*attempts, review=False):
    policies = PolicyPair(Policy(), Policy(), own=ReviewPolicy(required=review))
    records = [
        Record(Kind.OBSERVATION, ATTEMPT, Authority.LOCAL, STATE.target(), detail=encode(attempt))
        for attempt in attempts
    ]
    return decide(policies, STATE, records)


def reasons_of(verdict):
    return [(reason.code, reason.subject) for reason in verdict.reasons]


@pytest.mark.parametrize(
    ("attempt", "code", "subject"),
    [
        (Attempt(idle=True), Code.NO_WITNESS, "the task"),
        (Attempt(edited_submodules=("vendor",)), Code.DRIFT, "vendor"),
        (Attempt(unproven_witness="test_it.py"), Code.NO_WITNESS, "test_it.py"),
    ],
)
def test_a_fault_of_the_attempt_holds_until_a_sound_attempt_follows(attempt, code, subject):
    verdict = verdict_on(Attempt(), attempt)
    assert verdict.verdict is Outcome.NOT_READY
    assert reasons_of(verdict) == [(code, subject)]
    assert verdict_on(attempt, Attempt()).verdict is Outcome.READY


def test_an_objection_blocks_in_place_of_the_review_that_it_barred():
    barred = verdict_on(Attempt(objections=(DEPENDENT,)), review=True)
    assert (barred.verdict, barred.reasons) == (Outcome.BLOCKED, (DEPENDENT,))
    assert [(row.name, row.status) for row in barred.rows] == [("review", "MISSING")]


def test_without_an_objection_the_review_is_still_demanded():
    assert reasons_of(verdict_on(Attempt(), review=True)) == [(Code.GATE_MISSING, "review")]


def test_what_the_copy_lacks_is_said_and_bars_nothing():
    notice = Notice("left-out", "the copy lacks data/")
    verdict = verdict_on(Attempt(notices=(notice,)))
    assert (verdict.verdict, verdict.notices) == (Outcome.READY, (notice,))
