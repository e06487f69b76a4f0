"""Tests that the changed source makes skip, without any edit to them."""

import re
from collections.abc import Collection, Iterator, Mapping

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.bent import Bent
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.results import Report, Result, Seen, selecting


def skipped_by_source(
    corners: Corners, baseline: Baseline, also: list[Result], known: Collection[str], rewritten: Mapping[str, str]
) -> Iterator[Bent]:
    """Of the tests that the gate skips, and those in `also`: the ones that ran on the base, other than the `known`."""
    sorting, change = corners.sorting, corners.sorting.change
    if not sorting.needs_witness:
        return
    ways = [Seen.SKIPPED]
    if any(re.search(r"(?i)xfail|expectedFailure", line) for line in sorting.added_code):
        ways.append(Seen.EXPECTED_FAILURE)
    quiet = [test for test in corners.gate.having(*ways) + also if test.key not in known]
    quiet = [test for test in quiet if test.file in change.tree or not (test.name and test.file)]
    remembered = baseline.about(quiet)

    def may_have_run(test: Result) -> bool:
        if (seen := remembered.seen(test)) is None:
            return baseline.is_whole or not test.name
        return seen not in (Seen.SKIPPED, Seen.EXPECTED_FAILURE)

    suspects = list(filter(may_have_run, quiet))
    base, asked = baseline.observe(suspects), Report.of(suspects)
    ran = [test for test in base.tests(Seen.PASSED, Seen.FAILED) if asked.about(test) and test.key not in known]
    held = corners.run(Place.HELD, selecting(ran), rewritten)
    for test in ran:
        if (now := held.about(test)) and now.seen in ways:
            yield Bent(now, now.seen, test.seen, by_source=True)
