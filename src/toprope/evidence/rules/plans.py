"""Every step of the plan is verified."""

from toprope.evidence.case import Case, Statements
from toprope.evidence.verdict import Code, Reason


def plan_complete(case: Case) -> Statements:
    if case.policy.plans.required:
        yield Reason(Code.STEP_INCOMPLETE, "plan", "the policy requires a plan", "toprope plan declare FILE")
