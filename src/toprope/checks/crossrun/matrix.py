"""The cross-run's table: each test's outcome in each corner, and the runs that showed it.

A judge is a pure function of a `Matrix`. Where it needs a run that the matrix lacks, it returns a
`RunRequest`. The scheduler makes that run, and calls the judge again with the larger matrix.
"""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import wraps
from typing import ParamSpec, TypeVar

from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult
from toprope.core.details import CornerCounts
from toprope.values import dataclass, field, replace

P = ParamSpec("P")
T = TypeVar("T")


class Corner(StrEnum):
    BASELINE = "baseline"  # the base's source and tests
    WITNESS = "witness"  # the base's source, the change's tests
    HELD = "held"  # the change's source, the base's tests
    GATE = "gate"  # the change as it is, in the work tree
    CONTROL = "control"  # the same in the copy, which shows what the copy itself does to a test

    @property
    def has_base_source(self) -> bool:
        return self in (Corner.BASELINE, Corner.WITNESS)

    @property
    def has_base_tests(self) -> bool:
        return self in (Corner.BASELINE, Corner.HELD)


@dataclass(frozen=True)
class RunRequest:
    """A run that a judge needs. Equal requests share one run, so a repeat has another `attempt`."""

    corner: Corner
    selection: Selection | None  # None for all tests
    purpose: str = field(default="", compare=False)  # for the debug log
    rewritten: Mapping[str, str] = field(default_factory=dict)  # files to replace, with their text
    control_for: Corner | None = None  # a control run lacks the build products that this one did
    attempt: int = 1
    without: tuple[str, ...] = ()  # ignored files to leave out of the copy
    # For the baseline: the keys of the tests in question, so that the answer can be remembered.
    asked: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Run:
    request: RunRequest
    report: Report
    beside_gate: bool = False  # it ran while the gate did, and may have met it on a port or a lock
    was_held: bool = False  # it started early, and waited before its tests


@dataclass(frozen=True)
class Cell:
    """One test's outcome in one run, and the tests that it ran with."""

    outcome: TestOutcome
    selection: Selection | None


class RunNeeded(Exception):
    """Carries a request out of a judge's helpers. `judge` turns it into the returned value."""

    def __init__(self, request: RunRequest) -> None:
        super().__init__(request.purpose)
        self.request = request


def judge(function: Callable[P, T]) -> Callable[P, T | RunRequest]:
    """Make a function return the request for the first run that its matrix lacks."""

    @wraps(function)
    def judged(*arguments: P.args, **keywords: P.kwargs) -> T | RunRequest:
        try:
            return function(*arguments, **keywords)
        except RunNeeded as needed:
            return needed.request

    return judged


@dataclass(frozen=True)
class Matrix:
    gate: Report
    runs: tuple[Run, ...] = ()
    # What was known of the base when the present judge began. It may only spare a run.
    known_baseline: KnownBaseline = KnownBaseline()

    def with_run(self, run: Run) -> "Matrix":
        return replace(self, runs=(*self.runs, run))

    def run(self, request: RunRequest) -> Run:
        """Return the run that answers a request. Call this only from inside a `judge`."""
        if request.selection == {}:
            return Run(request, Report(started=True))
        for run in self.runs:
            if run.request == request:
                return run
        raise RunNeeded(request)

    def report(self, request: RunRequest) -> Report:
        return self.run(request).report

    def row(self, test: TestResult) -> dict[Corner, list[Cell]]:
        """Return a test's outcomes in each corner that ran it, oldest first."""
        row: dict[Corner, list[Cell]] = {}
        for run in (Run(RunRequest(Corner.GATE, None), self.gate), *self.runs):
            outcome = run.report.outcome(test)
            if outcome:
                row.setdefault(run.request.corner, []).append(Cell(outcome, run.request.selection))
        return row

    def counts(self) -> list[CornerCounts]:
        """Return how many tests passed, failed and were skipped in each of the four corners."""
        counts = []
        for corner in (Corner.BASELINE, Corner.WITNESS, Corner.HELD):
            reports = [run.report for run in self.runs if run.request.corner is corner]
            counts.append(_counted(corner, reports))
        return [*counts, _counted(Corner.GATE, [self.gate])]

    def learned_baseline(self) -> KnownBaseline:
        """Return what was known of the base, and what the baseline's runs have added."""
        known = self.known_baseline
        for run in self.runs:
            if run.request.corner is not Corner.BASELINE:
                continue
            if run.request.selection is None:
                known = known.after_whole_run(run.report)
            else:
                known = known.after_run(run.report, run.request.asked)
        return known


def _counted(corner: Corner, reports: list[Report]) -> CornerCounts:
    if not reports:
        return CornerCounts(corner.value, not_run="nothing in the change called for it")
    latest: dict[str, TestResult] = {}
    for report in reports:
        latest.update(report.results)
    outcomes = [result.outcome for result in latest.values()]
    return CornerCounts(
        corner.value,
        passed=outcomes.count(TestOutcome.PASSED),
        failed=outcomes.count(TestOutcome.FAILED),
        skipped=outcomes.count(TestOutcome.SKIPPED) + outcomes.count(TestOutcome.EXPECTED_FAILURE),
    )
