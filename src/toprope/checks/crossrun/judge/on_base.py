"""Asking the matrix what tests do on the base."""

from collections.abc import Sequence

from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest
from toprope.checks.crossrun.results import Report, TestResult, selecting


def run_on_base(matrix: Matrix, tests: Sequence[TestResult] | None, purpose: str) -> Report:
    """Return a run of these tests in the baseline corner; of all tests for None."""
    if tests is None:
        return matrix.report(RunRequest(Corner.BASELINE, None, purpose))
    asked = tuple(test.key for test in tests)
    return matrix.report(RunRequest(Corner.BASELINE, selecting(tests), purpose, asked=asked))


def known_on_base(
    matrix: Matrix, known: KnownBaseline, tests: Sequence[TestResult], purpose: str
) -> KnownBaseline:
    """Return `known`, with a run of those of these tests that it says nothing about."""
    unknown = known.unknown(tests)
    report = run_on_base(matrix, unknown, purpose)
    return known.after_run(report, (test.key for test in unknown))
