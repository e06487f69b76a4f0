"""One turn of an incremental gate: run what the plan does not carry, check the plan, and learn.

A plan rests on what the tests did last time. The run may show something new, such as a test that
now leaves state behind for a carried one. Then the gate runs again, with fewer tests carried.
"""

import os
from collections.abc import Callable, Collection

from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.gate_results import GateResults
from toprope.checks.crossrun.incremental.commands import needs_of_command, only_runs_tests
from toprope.checks.crossrun.incremental.merge import merged
from toprope.checks.crossrun.incremental.observation import Loading, Need, Observation
from toprope.checks.crossrun.incremental.outline import Outline
from toprope.checks.crossrun.incremental.plan import Plan
from toprope.checks.crossrun.incremental.reach import TracedReach
from toprope.checks.crossrun.incremental.selection import with_readers, with_writers
from toprope.checks.crossrun.incremental.trace import Trace, TraceFile
from toprope.checks.crossrun.results import Loaded, Report, TestOutcome, TestResult
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.core.codec import decode, encode
from toprope.core.details import Carrying, Execution
from toprope.core.records import Record, Status
from toprope.store.snapshot import Snapshot
from toprope.system.debug_log import debug
from toprope.system.process import Finished
from toprope.values import replace

_MOST_PARTIAL_RUNS = 2
_BAD_OUTCOMES = (TestOutcome.FAILED, TestOutcome.CUT_OFF)


class Turn:
    def __init__(
        self,
        tools: DetectedTools,
        snapshot: Snapshot,
        file: TraceFile,
        plan: Plan,
        is_harness: Callable[[str], object],
    ) -> None:
        self.carried = plan.carried  # the units that the next run leaves out
        self._tools = tools
        self._suite = tools.suites[0]
        self._snapshot = snapshot
        self._file = file
        self._plan = plan
        self._is_harness = is_harness
        self._why_all_run = plan.why_all_run
        self._runs = 0
        self._seconds = 0.0
        self._seen = Observation((), {})
        self._new: Trace | None = None

    def must_run_again(self, launch: Launch, finished: Finished, results: GateResults) -> bool:
        """Learn from a run. Return True if it does not stand, and narrow `carried` for the next."""
        self._runs += 1
        self._seconds = finished.seconds
        report = results.of(self._suite)
        seen = self._suite.runner.observe(launch)
        self._seen = seen or Observation((), {})
        self._new = None
        if seen and report.started and not report.problem:
            shared = needs_of_command(self._tools)
            self._new = merged(self._plan.trace, seen, report, self._snapshot, shared)
        if not self.carried or finished.exit_code is None:
            return False

        doubt = self._doubt(finished, report)
        missed = self._missed(report)
        if missed and self._runs == _MOST_PARTIAL_RUNS:
            doubt = "they share state"
        if doubt:
            debug("incremental: all tests run after all, because %s", doubt)
            self._why_all_run = doubt
            self.carried = frozenset()
        elif missed:
            debug("incremental: %d carried tests run after all", len(missed))
            self.carried -= missed
        return bool(doubt or missed)

    def completed(self, results: GateResults) -> GateResults:
        """Return the gate's results with those of the carried tests, as if all had run."""
        old = self._plan.trace
        report = results.of(self._suite)
        if old and self._seen.carried:
            carried = {result.key: result for result in _results_of(old, self._seen.carried)}
            loaded = _with_earlier_loads(report.loaded, old, self._seen.carried, self._snapshot)
            report = replace(report, results={**carried, **report.results}, loaded=loaded)
        if self._new and not self._new.indivisible:
            report = replace(report, reach=TracedReach(self._new, report.tests()))
        return replace(results, reports={self._suite.module: report})

    @property
    def whole_seconds(self) -> float:
        return self._plan.trace.whole_seconds if self._plan.trace else 0.0

    @property
    def carrying(self) -> Carrying:
        carried = 0
        if self._plan.trace:
            results = _results_of(self._plan.trace, self._seen.carried)
            carried = sum(result.outcome is TestOutcome.PASSED for result in results)
        return Carrying(carried, self._why_all_run)

    def keep(self, record: Record, results: GateResults) -> None:
        """Store what is now known of each test, once the gate's run has its record."""
        report = results.of(self._suite)
        execution = record.read(Execution)
        trace = self._new
        if not trace or record.status not in (Status.PASS, Status.FAIL):
            self._keep_old_trace(report)
            return
        if record.status is Status.FAIL and not execution.failed_tests:
            trace.indivisible = trace.indivisible or "it failed last time, with no failing test"
        folders = tuple(f"{folder}/" for folder in report.loaded.package_folders)
        trace.installed = {path for path in report.loaded.modules if path.startswith(folders)}
        trace.packages = encode(execution.packages)
        in_tests = sum(unit.seconds for unit in self._seen.units.values())
        trace.start_seconds = max(self._seconds - in_tests, 0)
        if not self._seen.carried:
            trace.whole_seconds = self._seconds
        trace.passed_in = ""
        known = {result.key for result in _results_of(trace, trace.units)}
        knows_every_test = all(test.key in known for test in report.tests())
        if record.status is Status.PASS and knows_every_test and only_runs_tests(self._tools):
            trace.passed_in = record.id
        self._file.save(trace)

    def forget(self) -> None:
        """Have the next turn run every test."""
        self._file.forget()

    def _keep_old_trace(self, report: Report) -> None:
        """Keep the trace of the earlier state, less each test that has now been seen to fail."""
        trace = self._plan.trace
        if not trace:
            return
        for result in report.having(*_BAD_OUTCOMES):
            for name in {result.key, result.file} & trace.units.keys():
                trace.units[name] = trace.units[name]._replace(results=())
        trace.passed_in = ""
        self._file.save(trace)

    def _doubt(self, finished: Finished, report: Report) -> str:
        """Return why a run that left tests out cannot stand for a run of all."""
        old, new = self._plan.trace, self._new
        assert old
        has_failures = bool(report.having(*_BAD_OUTCOMES))
        if finished.exit_code and not has_failures:
            return "it failed without them, with no failing test"
        if not new:
            return "" if has_failures and report.problem else "what they needed could not be seen"
        if not self._seen.carried:
            return ""
        if new.indivisible or new.runtime != old.runtime:
            return new.indivisible or "the interpreter changed"
        if old.units.keys() - new.units.keys() and not has_failures:
            return "a test is gone"  # a plugin may miss it only in a whole run, as for a snapshot
        for need in new.needs_in(new.shared & ~old.shared):
            if need[0] == Need.ANYTHING:
                return f"it {need[1:]}"
            if need[0] == Need.FILE and self._is_harness(need[1:]):
                return f"{need[1:]} is new to them"
        for path in new.modules.keys() - old.modules.keys():
            if _may_affect_any_test(new, path):
                return f"{path} is new to them"
        return ""

    def _missed(self, report: Report) -> set[str]:
        """Return the carried units that turn out to share state with those that ran."""
        old = self._plan.trace
        assert old
        missed = set()
        if self._new:
            new = self._new
            changed = {name for name in new.units if name not in old.units}
            changed |= new.units.keys() & self._plan.affected
            missed = with_writers(new, with_readers(new, changed))
        # A test may fail only for want of what its neighbours prepare where it cannot be seen.
        failing_files = {result.file for result in report.tests(TestOutcome.FAILED)}
        for name in self.carried:
            if old.units[name].results[0].get("file") in failing_files:
                missed.add(name)
        return missed.intersection(self._seen.carried)


def _may_affect_any_test(trace: Trace, path: str) -> bool:
    module = trace.modules[path]
    if not module.outline:
        return True
    outline = Outline(*module.outline)
    return outline.has_effects or bool(module.loading == Loading.OTHERWISE and outline.statements)


def _with_earlier_loads(
    loaded: Loaded, old: Trace, carried: Collection[str], snapshot: Snapshot
) -> Loaded:
    """Return what a run loaded, with what its carried tests did when they ran."""
    root = os.path.realpath(snapshot.root)
    files = set(loaded.files)
    for need in old.needs_in(old.needs_of(carried)):
        path = os.path.join(root, need[1:])
        if need[0] == Need.FILE and path.startswith(root + os.sep) and os.path.isfile(path):
            files.add(path)
    modules = loaded.modules | old.installed | {path for path in files if path.endswith(".py")}
    return replace(loaded, modules=modules, files=frozenset(files))


def _results_of(trace: Trace, units: Collection[str]) -> list[TestResult]:
    return [decode(TestResult, result) for name in units for result in trace.units[name].results]
