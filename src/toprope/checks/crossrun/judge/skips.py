"""Tests that the changed source makes skip, without any edit to them."""

import re
from collections.abc import Collection

from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.old_tests import OldTests
from toprope.checks.crossrun.judge.on_base import known_on_base, run_on_base
from toprope.checks.crossrun.judge.weakened import Fate, WeakenedTest
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, selecting


def skipped_by_source(
    matrix: Matrix,
    roles: FileRoles,
    old: OldTests,
    skipped_in_held: list[TestResult],
    reported: Collection[str],
) -> list[WeakenedTest]:
    """Return the skipped tests that ran on the base, other than those whose keys are `reported`."""
    if not roles.needs_witness:
        return []
    ways = [TestOutcome.SKIPPED]
    if _source_expects_failures(roles):
        ways.append(TestOutcome.EXPECTED_FAILURE)
    skipped = []
    for test in matrix.gate.having(*ways) + skipped_in_held:
        may_be_old = test.file in roles.change.tree or not (test.name and test.file)
        if may_be_old and test.key not in reported:
            skipped.append(test)

    purpose = "did the skipped tests run on the base?"
    known = known_on_base(matrix, old.known_baseline, skipped, purpose)
    suspects = [test for test in skipped if _may_have_run(test, known)]
    base = run_on_base(matrix, suspects, purpose)
    asked = Report.of(suspects)
    ran = base.tests(TestOutcome.PASSED, TestOutcome.FAILED)
    ran = [test for test in ran if asked.about(test) and test.key not in reported]

    purpose = "does the new source make the base's version of them skip?"
    held = matrix.report(RunRequest(Corner.HELD, selecting(ran), purpose, old.request.rewritten))
    weakened = []
    for test in ran:
        now = held.about(test)
        if now and now.outcome in ways:
            weakened.append(WeakenedTest(now, Fate(now.outcome), test.outcome, by_source=True))
    return weakened


def _source_expects_failures(roles: FileRoles) -> bool:
    for path in roles.code:
        mark = vocabulary_of(path).expected_failure
        if any(re.search(mark, line) for line in roles.change.added_lines(path).values()):
            return True
    return False


def _may_have_run(test: TestResult, known: KnownBaseline) -> bool:
    outcome = known.report.outcome(test)
    if outcome is None:
        return known.whole or not test.name
    return outcome not in (TestOutcome.SKIPPED, TestOutcome.EXPECTED_FAILURE)
