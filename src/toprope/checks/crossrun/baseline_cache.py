"""What the base's tests did on the base's source, remembered from one verification to the next.

A remembered result only ever spares a run that would find nothing. What names a witness or a bent test is seen anew.
"""

import json
from collections.abc import Iterable, Mapping

from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, selecting
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.core.codec import canonical, decode, digest
from toprope.store.folder import CACHES, Store
from toprope.system.output import masker
from toprope.values import dataclass, field, replace

# Raise this when results are read differently, so that none of the older kind is recalled.
_FORMAT = 2


@dataclass(frozen=True)
class Remembered:
    whole: bool = False  # every test that is not listed passed, or is not on the base
    results: Mapping[str, TestResult] = field(default_factory=dict)
    asked: tuple[str, ...] = ()


class Baseline:
    def __init__(self, corners: Scheduler, store: Store, afresh: bool) -> None:
        self._corners, self._store = corners, store
        executor = corners.executor
        about = digest([_FORMAT, executor.change.base, executor.gate.command, corners.suite.module])
        self._name = f"{CACHES}/baselines/{about[-16:]}.json"
        kept = None if afresh else store.recall(self._name)
        self._known = decode(Remembered, json.loads(kept)) if kept else Remembered()

    @property
    def is_whole(self) -> bool:
        return self._known.whole

    @property
    def remembered(self) -> Report:
        return Report(self._known.results, started=True)

    def learn(self, report: Report, asked: Iterable[TestResult] | None = None) -> None:
        """Remember a run of the base: of the tests that were asked for, or of all."""
        if report.problem:
            return
        if asked is None:
            self._known = Remembered(
                True,
                {
                    key: r
                    for key, r in report.results.items()
                    if r.outcome is not TestOutcome.PASSED
                },
            )
        else:
            keys = sorted({*self._known.asked, *(test.key for test in asked)})
            self._known = replace(
                self._known, results={**self._known.results, **report.results}, asked=tuple(keys)
            )
        self._store.remember(self._name, canonical(_storable(self._known)).encode())

    def observe(self, tests: list[TestResult] | None) -> Report:
        """Run these tests on the base now, or all."""
        report = self._corners.run(Corner.BASELINE, None if tests is None else selecting(tests))
        if tests != []:
            self.learn(report, tests)
        return report

    def about(self, tests: list[TestResult]) -> Report:
        """What is known of these tests, after running those of which nothing is."""
        if not self._known.whole:
            asked = set(self._known.asked)
            self.observe([test for test in tests if test.key not in asked])
        return self.remembered


def _storable(known: Remembered) -> Remembered:
    """Leave out the tests that have a secret in their key. They are run again when needed."""
    mask = masker()
    results = {}
    for key, result in known.results.items():
        if mask(key) == key:
            results[key] = replace(result, missing=mask(result.missing))
    whole = known.whole and len(results) == len(known.results)
    asked = tuple(key for key in known.asked if mask(key) == key)
    return Remembered(whole, results, asked)
