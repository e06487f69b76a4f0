"""Tests that the changed source makes skip, without any edit to them."""

import re
from collections.abc import Collection, Iterator, Mapping

from toprope.checks.crossrun.baseline_cache import Baseline
from toprope.checks.crossrun.judge.weakened import WeakenedTest
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, selecting
from toprope.checks.crossrun.scheduler import Corner, Scheduler


def skipped_by_source(
    corners: Scheduler,
    baseline: Baseline,
    also: list[TestResult],
    known: Collection[str],
    rewritten: Mapping[str, str],
) -> Iterator[WeakenedTest]:
    """Of the tests that the gate skips, and those in `also`: the ones that ran on the base, other than the `known`."""
    roles, change = corners.roles, corners.roles.change
    if not roles.needs_witness:
        return
    ways = [TestOutcome.SKIPPED]
    if any(re.search(r"(?i)xfail|expectedFailure", line) for line in roles.added_code):
        ways.append(TestOutcome.EXPECTED_FAILURE)
    quiet = [test for test in corners.gate.having(*ways) + also if test.key not in known]
    quiet = [test for test in quiet if test.file in change.tree or not (test.name and test.file)]
    remembered = baseline.about(quiet)

    def may_have_run(test: TestResult) -> bool:
        if (outcome := remembered.outcome(test)) is None:
            return baseline.is_whole or not test.name
        return outcome not in (TestOutcome.SKIPPED, TestOutcome.EXPECTED_FAILURE)

    suspects = list(filter(may_have_run, quiet))
    base, asked = baseline.observe(suspects), Report.of(suspects)
    ran = [
        test
        for test in base.tests(TestOutcome.PASSED, TestOutcome.FAILED)
        if asked.about(test) and test.key not in known
    ]
    held = corners.run(Corner.HELD, selecting(ran), rewritten)
    for test in ran:
        if (now := held.about(test)) and now.outcome in ways:
            yield WeakenedTest(now, now.outcome, test.outcome, by_source=True)
