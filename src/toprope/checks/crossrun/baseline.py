"""What is known of the base's tests on the base's source, from this verification or an earlier one.

It only ever spares a run that would find nothing. What names a witness or a weakened test is seen
anew.
"""

from collections.abc import Iterable, Mapping

from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.values import dataclass, field, replace


@dataclass(frozen=True)
class KnownBaseline:
    whole: bool = False  # every test that is not listed passed, or is not on the base
    results: Mapping[str, TestResult] = field(default_factory=dict)
    asked: tuple[str, ...] = ()  # the keys of the tests that were sought there

    @property
    def report(self) -> Report:
        return Report(self.results, started=True)

    def unknown(self, tests: Iterable[TestResult]) -> list[TestResult]:
        """Return the tests that have yet to be run on the base."""
        if self.whole:
            return []
        asked = set(self.asked)
        return [test for test in tests if test.key not in asked]

    def after_whole_run(self, report: Report) -> "KnownBaseline":
        if report.problem:
            return self
        not_passed = {}
        for key, result in report.results.items():
            if result.outcome is not TestOutcome.PASSED:
                not_passed[key] = result
        return KnownBaseline(True, not_passed)

    def after_run(self, report: Report, asked: Iterable[str]) -> "KnownBaseline":
        if report.problem:
            return self
        results = {**self.results, **report.results}
        return replace(self, results=results, asked=tuple(sorted({*self.asked, *asked})))
