"""A commit's verdict, put in the audit's terms. Nothing here runs or reads anything."""

from collections.abc import Sequence
from enum import StrEnum

from toprope.core.decide import is_for_a_person
from toprope.core.details import CrossRun
from toprope.core.verdict import HOLLOW_WORK, Code, Notice, NoticeCode, Reason, Verdict
from toprope.values import dataclass, replace


class Finding(StrEnum):
    WITNESSED = "witnessed"
    UNWITNESSED = "unwitnessed"
    NEEDS_HUMAN = "needs_human"
    BLOCKED = "blocked"
    NEEDS_EXPLANATION = "needs_explanation"  # hollow work, which its author would fix or explain


@dataclass(frozen=True)
class Audited:
    commit: str
    outcome: Finding
    reasons: tuple[Reason, ...]
    subject: str = ""
    witnesses: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    source_changed: bool | None = None
    seconds: float = 0.0
    author: str = ""
    date: str = ""  # the author's, such as 2025-03-31


def project(commit: str, subject: str, verdict: Verdict, runs: Sequence[CrossRun]) -> Audited:
    """Return what a verdict and its cross-runs say about a commit.

    The audit asks what the commit did to its tests, and not whether it is READY. So a missing
    witness is an outcome of its own, and failures that the parent has too are a notice.
    """
    notices = [notice for run in runs for notice in run.notices]
    notices += [notice for notice in verdict.notices if notice.code in HOLLOW_WORK]
    reasons = []
    for reason in verdict.reasons:
        if reason.preexisting and _some_test_passed(runs):
            notices.append(Notice(NoticeCode.OLD_FAILURES, reason.message, reason.tests))
        elif reason.preexisting:
            reasons.append(_cannot_run(reason))
        elif reason.code is not Code.NO_WITNESS:
            # The commit's ledger is gone, so there is no log to read and no item to approve.
            reasons.append(replace(reason, next="", advice=None, log="", id=""))
    if not reasons and not any(run.corners for run in runs):
        message = "the gate started no test runner that is recognised"
        return blocked(commit, subject, Reason(Code.CROSSRUN_UNAVAILABLE, "", message))

    for run in runs:
        if run.witness_problem:
            notices.append(Notice(NoticeCode.NO_WITNESS, f"unobserved: {run.witness_problem}"))
    edited = {test for reason in reasons for test in reason.new_versions}
    witnesses = tuple(test for test in verdict.witnesses if test not in edited)
    return Audited(
        commit,
        _finding(reasons, witnesses),
        tuple(reasons),
        subject,
        witnesses,
        tuple(notices),
        source_changed=any(run.source_changed for run in runs),
    )


def blocked(commit: str, subject: str, reason: Reason) -> Audited:
    """Return the result for a commit that could not be audited."""
    return Audited(commit, Finding.BLOCKED, (reason,), subject)


def _cannot_run(failure: Reason) -> Reason:
    """Return the reason for a commit of which, as of its parent, no test passes in a copy."""
    message = (
        "no test passes in a copy of this commit or of its parent; a copy may lack packages or"
        " generated files, which [environment] setup and build in the policy supply"
    )
    return Reason(Code.GATE_BLOCKED, failure.subject, message, excerpt=failure.excerpt)


def _finding(reasons: Sequence[Reason], witnesses: Sequence[str]) -> Finding:
    barring = [reason for reason in reasons if not reason.disclosable]
    if not all(map(is_for_a_person, barring)):  # such as a commit that fails its own tests
        return Finding.BLOCKED
    if {reason.code for reason in barring} == {Code.CROSSRUN_UNAVAILABLE}:
        return Finding.BLOCKED
    if barring:
        return Finding.NEEDS_HUMAN
    if reasons:
        return Finding.NEEDS_EXPLANATION
    if witnesses:
        return Finding.WITNESSED
    return Finding.UNWITNESSED


def _some_test_passed(runs: Sequence[CrossRun]) -> bool:
    corners = [corner for run in runs for corner in run.corners]
    return any(corner.name == "gate" and corner.passed for corner in corners)
