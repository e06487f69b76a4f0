"""A test of the base that the gate no longer holds the code to."""

from enum import StrEnum

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.values import dataclass


class Fate(StrEnum):
    """What became of a base test in the gate. Approval ids hash these values."""

    PASSED = "passed"  # it or a counterpart passes
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected to fail"
    GONE = "gone"
    NO_ASSERTIONS = "without assertions"


@dataclass(frozen=True)
class WeakenedTest:
    test: TestResult  # as the base's version of it ends on the new source
    now: Fate
    on_base: TestOutcome | None = None
    by_source: bool = False  # no test was edited: the source makes it skip

    @property
    def fails(self) -> bool:
        return self.test.outcome is not TestOutcome.PASSED and not self.by_source
