"""What the gate's own results mean: did tests run, and did the base fail them too?"""

from collections.abc import Sequence

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.on_base import known_on_base
from toprope.checks.crossrun.matrix import Matrix, judge
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, ids_of
from toprope.core.advice import VERIFY
from toprope.core.verdict import Code, Notice, NoticeCode, Reason

_RAN = (TestOutcome.PASSED, TestOutcome.FAILED, TestOutcome.CUT_OFF)


def no_tests_ran(runner: str, gate: Report) -> Reason | None:
    """Return the reason against a gate that exits 0 without having reported its tests."""
    if gate.started and not gate.problem and gate.results:
        return None
    message = f"the gate exits 0, but {gate.problem or 'it found no tests'}"
    advice = VERIFY.after("make the gate run its tests to the end")
    advice = advice.noting("a gate without tests sets crossrun = false")
    return Reason(Code.NO_TESTS_RAN, runner, message).advised(advice)


def all_skipped(runner: str, own: Report, every: Sequence[Report]) -> list[Reason | Notice]:
    """Return what to say if a runner ran none of its tests. `every` has each runner's report."""
    if own.having(*_RAN):
        return []
    fact = "every test was skipped"
    if own.having(TestOutcome.EXPECTED_FAILURE):
        fact += " or expected to fail"
    if any(report.having(*_RAN) for report in every):
        return [Notice(NoticeCode.ALL_SKIPPED, f"under {runner}, {fact}")]
    message = f"the gate exits 0, but {fact}"
    reason = Reason(Code.NO_TESTS_RAN, runner, message, tests=ids_of(own.results.values()))
    return [reason.advised(VERIFY.after("give the tests what they need to run"))]


@judge
def failed_on_base(matrix: Matrix, roles: FileRoles) -> list[TestResult]:
    """Return the gate's failures that the base had too."""
    failed = matrix.gate.having(TestOutcome.FAILED)
    failures = [test for test in failed if test.file in roles.change.tree]
    if not roles.change.paths:  # the gate ran on the base
        return failures
    purpose = "did the gate's failures fail on the base too?"
    base = known_on_base(matrix, matrix.known_baseline, failures, purpose).report
    return [test for test in failures if base.failed(test)]
