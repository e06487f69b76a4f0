"""A test of the base that the gate no longer holds the code to."""

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.values import dataclass

GONE, NO_ASSERTIONS = "gone", "without assertions"


@dataclass(frozen=True)
class WeakenedTest:
    test: TestResult  # as the base's version of it ends on the new source
    now: (
        str  # how the gate has it: "passed" if it or a counterpart does, else why it does not count
    )
    on_base: TestOutcome | None = None
    by_source: bool = False  # no test was edited: the source makes it skip

    @property
    def fails(self) -> bool:
        return self.test.outcome is not TestOutcome.PASSED and not self.by_source
