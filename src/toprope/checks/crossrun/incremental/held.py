"""Carrying the base's tests over in the held corner, when that must run them all.

An edit to harness or test data stays in the change, so every later turn would run the base's whole
suite again. The corner has a trace of its own, since the change's harness may hide from the gate's
tests the very code that the base's tests run.
"""

from collections.abc import Callable

from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.gate_results import GateResults
from toprope.checks.crossrun.incremental.turn import Turn
from toprope.checks.crossrun.results import Report, TestOutcome
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.setting import Setting
from toprope.core.records import Record
from toprope.store.snapshot import Snapshot
from toprope.system.debug_log import debug
from toprope.system.process import Finished

# Makes one run in the corner that leaves out these units; or for None, one that is not traced.
Start = Callable[[frozenset[str] | None], tuple[Report, Launch | None]]


class IncrementalHeld:
    def __init__(
        self, tools: DetectedTools, snapshot: Snapshot, begin: Callable[[Snapshot, str], Turn]
    ) -> None:
        """`begin` gives a turn for a corner's files, with the trace that has this name."""
        self._tools = tools
        self._snapshot = snapshot
        self._begin = begin
        self._learned: tuple[Turn, GateResults] | None = None

    def run(self, setting: Setting, name: str, start: Start) -> Report:
        """Return a result for every test. Only a run without a failure may leave any out."""
        turn = self._begin(_CornerSnapshot(self._snapshot, setting), name)
        while True:
            debug("held corner: %d tests are carried", len(turn.carried))
            report, launch = start(turn.carried)
            if (
                not launch
                or report.problem
                or report.having(TestOutcome.FAILED, TestOutcome.CUT_OFF)
            ):
                break
            results = GateResults(self._tools, {self._tools.suites[0].module: report}, 0)
            if not turn.must_run_again(launch, Finished(0, 0, ""), results):
                results = turn.completed(results)
                self._learned = turn, results
                return results.of(self._tools.suites[0])
        turn.forget()
        if turn.carried:
            report, _ = start(None)
        return report

    def keep(self, gate: Record) -> None:
        """Store the corner's trace. The work tree must have stood still."""
        if self._learned:
            turn, results = self._learned
            turn.keep(gate, results)


class _CornerSnapshot(Snapshot):
    """The work tree as a corner sees it."""

    _setting: Setting

    def __init__(self, work_tree: Snapshot, setting: Setting) -> None:
        entries = setting.laid_over(work_tree.entries)
        vars(self).update(vars(work_tree), entries=entries, _setting=setting)

    def read(self, path: str) -> bytes | None:
        if path not in self._setting.files:
            return super().read(path)
        content = self._setting.files[path]
        return content.data if content else None
