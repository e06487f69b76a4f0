"""One gate's cross-run, from listening to the gate to what the corners showed."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from toprope.checks.crossrun.ambient import ambient_digest
from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.bench import Bench
from toprope.checks.crossrun.change import Change
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.held import Held
from toprope.checks.crossrun.implied import for_held, for_witness
from toprope.checks.crossrun.items import Items
from toprope.checks.crossrun.loosened import loosened_settings
from toprope.checks.crossrun.recognition import Recognition
from toprope.checks.crossrun.results import Report, Seen
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.sorting import Sorting
from toprope.checks.crossrun.special import SpecialCases
from toprope.checks.crossrun.witness import Witnesses
from toprope.evidence.coverage import joined_coverage
from toprope.evidence.details import Corner, Coverage, CrossRun, Execution
from toprope.evidence.policy.model import CrossRunPolicy, WitnessDemand
from toprope.evidence.records import Claim
from toprope.evidence.store import Store
from toprope.evidence.verdict import Code, Notice, Reason, counted
from toprope.system.errors import Refusal
from toprope.system.process import Finished, side_by_side
from toprope.values import dataclass, replace


@dataclass(frozen=True)
class Questions:
    """What is asked beyond whether the tests were bent."""

    claim: Claim | None = None
    full: bool = False
    cover: bool = False
    afresh: bool = False  # use nothing that is remembered


class Examination:
    def __init__(
        self,
        found: Recognition,
        change: Change,
        policy: CrossRunPolicy,
        questions: Questions,
        store: Store,
        folder: Path,
    ) -> None:
        self._questions = questions
        self._found, self._change, self._policy, self._store = found, change, policy, store
        self.bench = Bench(change, found.gate, found.calls, found.suites, folder)
        self._heard: dict[str, Report] = {}
        self._early: dict[str, Corners] = {}
        self._began = time.time_ns()

    def run_gate(self, run: Callable[..., Finished]) -> Finished:
        """Have `run(gate, env=...)` run the gate so that it reports each test; corners run beside it if allowed."""
        launch = self.bench.launch(Suite(""), self._found.gate.command, self._change.root)
        here = [suite for suite in self._found.suites if not suite.elsewhere]
        for suite in here:
            launch = suite.runner.instrument(replace(launch, calls=suite.calls))
        done: list[Finished] = []
        early = [partial(self._run_early, [suite for suite in here if suite.certain])] * self._policy.parallel
        side_by_side([lambda: done.append(run(replace(launch.gate, command=launch.command), env=launch.env)), *early])
        self._heard = {
            suite.module: suite.runner.collect(replace(launch, calls=suite.calls), done[0]) for suite in here
        }
        self.bench.gate_seconds = done[0].seconds
        self.bench.suites = [
            suite for suite in self._found.suites if suite.certain or self._heard[suite.module].started
        ]
        return done[0]

    def _run_early(self, suites: Sequence[Suite]) -> None:
        for suite in suites if self._change.paths else ():
            corners = self._early[suite.module] = self.corners(suite, Report())
            corners.run_early(Place.HELD, None if self._questions.full else for_held(corners.sorting))
            if corners.sorting.source:
                corners.run_early(
                    Place.WITNESS, None if self._questions.full else for_witness(corners.sorting, Report())
                )

    def describe(self, run: Execution) -> Execution:
        """The gate's execution, with what its runners said."""
        heard = [report for report in self._heard.values() if report.started]
        return replace(
            run,
            runner=replace(self._found, suites=[replace(suite, certain=True) for suite in self.bench.suites]).names,
            tests_run=sum(len(report.tests(Seen.PASSED, Seen.FAILED)) for report in heard) if heard else None,
            failed_tests=tuple(test.id for report in heard for test in report.having(Seen.FAILED, Seen.CUT_OFF)),
        )

    def corners(self, suite: Suite, gate: Report) -> Corners:
        sorting = Sorting(self._change, suite.runner, self._policy, self._found.scripts, gate)
        return Corners(self.bench, suite, sorting, gate)

    def conclude(self, execution: str, passed: bool) -> CrossRun:
        run = CrossRun(execution, full=self._questions.full, searched_all=True)
        for suite in self.bench.suites:
            run = _joined(run, self._examine(suite, passed))
        for checker in self._found.checkers if passed else ():
            run = _joined(run, _saying(list(loosened_settings(self.bench, checker))))
        return replace(run, ambient=ambient_digest(self._change.root, run.hidden))

    def _examine(self, suite: Suite, passed: bool) -> CrossRun:
        corners = self.corners(suite, self._heard.get(suite.module, Report()))
        if suite.elsewhere:
            return _out_of_reach(corners)
        if passed and not corners.gate.started:
            corners = self._heard_in_a_copy(corners)
        if early := self._early.get(suite.module):
            corners.take_early(early)
        gate, sorting = corners.gate, corners.sorting
        hidden = (*sorting.hidden_files, *(f"${name}" for name in sorting.hidden_variables))
        baseline = Baseline(corners, self._store, self._questions.afresh)
        if not self._change.paths and not hidden and gate.started:
            baseline.learn(gate)
        run = CrossRun("", source_changed=sorting.needs_witness, hidden=hidden, searched_all=True)
        if passed and (silence := _no_tests_ran(suite, gate)):
            return _joined(run, _saying([silence]))
        failures = [test for test in gate.having(Seen.FAILED) if test.file in self._change.tree]
        base = baseline.about(failures) if self._change.paths else gate
        run = replace(run, failed_on_base=tuple(test.id for test in failures if base.seen(test) is Seen.FAILED))
        if gate.started and not gate.problem and (self._change.paths or hidden):
            held = Held(corners, baseline, self._questions.full)
            held.examine()
            run = _joined(run, _saying([*Items(sorting).all(held), *SpecialCases(sorting).all()]))
        if passed:
            run = _joined(run, self._witnessed(corners, baseline))
            if self._questions.cover or self._policy.coverage_floor is not None:
                run = replace(run, coverage=self._coverage(corners))
        return replace(run, corners=tuple(corners.counts()))

    def _heard_in_a_copy(self, corners: Corners) -> Corners:
        """A gate may clear its environment, and the probe with it. Then its runner is asked on its own."""
        corners.start_directly()
        report = corners.run(Place.CHANGE, None)
        if failed := report.having(Seen.FAILED):
            report = replace(
                report, problem=f"it reported nothing, and run on its own {counted(len(failed), 'test')} fail"
            )
        heard = self.corners(corners.suite, report)
        heard.start_directly()
        return heard

    def _witnessed(self, corners: Corners, baseline: Baseline) -> CrossRun:
        demand = self._questions.claim if self._questions.claim in (Claim.FIX, Claim.FEATURE) else None
        if self._policy.witness is WitnessDemand.ALWAYS and corners.sorting.needs_witness:
            demand = demand or Claim.FEATURE
        witnesses = Witnesses(corners, baseline)
        witnesses.seek(demand, self._questions.full)
        return replace(
            _saying(witnesses.statements),
            witnesses=tuple(test.id for test in witnesses.found if not test.missing),
            name_witnesses=tuple(test.id for test in witnesses.found if test.missing),
            searched_all=witnesses.searched_all,
            witness_problem=witnesses.problem,
        )

    def _coverage(self, corners: Corners) -> Coverage:
        from toprope.checks.crossrun.cover import coverage_of, read_hits

        sorting, named, root = corners.sorting, self._found.gate.coverage, self._change.root
        files = [path for path in sorting.source if sorting.is_code(path) and path in self._change.snapshot.entries]
        reports: list[Path] = []
        if named:
            # File times come from a coarser clock than ours.
            reports = [file for file in root.glob(named) if file.stat().st_ctime_ns >= self._began - 20_000_000]
            problem = "" if reports else f"the gate did not write {named}"
        elif files and sorting.runner.measures_coverage:
            problem = corners.run(Place.CHANGE, None, cover=files).problem
            reports = list(corners.last_launch.reports.glob("*.lcov")) if corners.last_launch and not problem else []
        else:
            problem = 'have the gate write an LCOV or Cobertura file, and name it in the gate: coverage = "PATH"'
        try:
            hits = read_hits(reports)
        except Refusal as refusal:
            hits, problem = {}, refusal.message
        return coverage_of(
            self._change, files, hits, [root, self.bench.site.root] if self.bench.was_used else [root], problem
        )


def _no_tests_ran(suite: Suite, gate: Report) -> Reason | None:
    if gate.started and not gate.problem and gate.results:
        return None
    message = gate.problem or "it found no tests"
    fix = "make the gate run its tests to the end, then: toprope verify (a gate without tests sets crossrun = false)"
    return Reason(Code.NO_TESTS_RAN, suite.runner.name, f"the gate exits 0, but {message}", fix)


def _out_of_reach(corners: Corners) -> CrossRun:
    sorting, problem = corners.sorting, "the tests run in a container or on another machine, where no copy can follow"
    statements = list(SpecialCases(sorting).all())
    if for_held(sorting) != {}:
        statements.append(Items(sorting).unavailable(problem, []))
    run = CrossRun("", source_changed=sorting.needs_witness, searched_all=True, witness_problem=problem)
    return _joined(replace(run, corners=(Corner("gate", not_run=problem),)), _saying(statements))


def _saying(statements: Sequence[Reason | Notice]) -> CrossRun:
    reasons = tuple(each for each in statements if isinstance(each, Reason))
    return CrossRun(
        "", searched_all=True, reasons=reasons, notices=tuple(s for s in statements if isinstance(s, Notice))
    )


def _joined(first: CrossRun, second: CrossRun) -> CrossRun:
    lists = ("hidden", "witnesses", "name_witnesses", "failed_on_base", "reasons", "notices")
    both: dict[str, Any] = {name: tuple(dict.fromkeys(getattr(first, name) + getattr(second, name))) for name in lists}
    coverages = [run.coverage for run in (first, second) if run.coverage]
    return replace(
        first,
        **both,
        source_changed=first.source_changed or second.source_changed,
        searched_all=first.searched_all and second.searched_all,
        witness_problem=first.witness_problem or second.witness_problem,
        corners=tuple(_summed([*first.corners, *second.corners])),
        coverage=joined_coverage(coverages) if coverages else None,
    )


def _summed(corners: Sequence[Corner]) -> Iterator[Corner]:
    for name in dict.fromkeys(corner.name for corner in corners):
        same = [corner for corner in corners if corner.name == name]
        counts = (sum(getattr(corner, field) for corner in same) for field in ("passed", "failed", "skipped"))
        passed, failed, skipped = counts
        yield Corner(name, passed, failed, skipped, same[0].not_run if all(each.not_run for each in same) else "")
