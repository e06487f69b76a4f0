"""A review that the policy requires was given, by a model that is independent where that is required."""

from toprope.evidence.case import Case, Statements
from toprope.evidence.policy.model import REVIEW
from toprope.evidence.records import Status
from toprope.evidence.verdict import Code, Reason, Row


def review_passed(case: Case) -> Statements:
    if case.policy.requires_review:
        yield Row(REVIEW, Status.MISSING, True)
        yield Reason(Code.GATE_MISSING, REVIEW, "no review of this state", "toprope review")
