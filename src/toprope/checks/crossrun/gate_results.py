"""Having the gate itself report each test, and reading what it reported."""

from collections.abc import Mapping

from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.masking import masked_report
from toprope.checks.crossrun.results import Report, TestOutcome, ids_of
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.spelling import as_git_spells
from toprope.core.details import Execution
from toprope.store.snapshot import Snapshot
from toprope.system.process import Finished, project_environment
from toprope.values import dataclass, replace


@dataclass(frozen=True)
class GateResults:
    tools: DetectedTools  # with just the runners that the gate was seen to start
    reports: Mapping[str, Report]  # by `Suite.module`
    seconds: float

    def of(self, suite: Suite) -> Report:
        return self.reports.get(suite.module, Report())

    def added_to(self, execution: Execution) -> Execution:
        """Return the gate's execution, with what its runners said."""
        execution = replace(execution, runner=self.tools.names)
        reports = [report for report in self.reports.values() if report.started]
        if not reports:
            return execution
        ran = 0
        failed: tuple[str, ...] = ()
        for report in reports:
            ran += len(report.tests(TestOutcome.PASSED, TestOutcome.FAILED))
            failed += ids_of(report.having(TestOutcome.FAILED, TestOutcome.CUT_OFF))
        return replace(execution, tests_run=ran, failed_tests=failed)


def instrument_gate(
    tools: DetectedTools, executor: Executor, carried: frozenset[str] | None = None
) -> Launch:
    """Return the gate's command and environment, changed only so that its runners report."""
    launch = executor.launch_in_work_tree(Suite(""), tools.gate.command, project_environment())
    launch = replace(launch, carried=carried)
    for suite in tools.suites:
        if not suite.elsewhere:
            launch = suite.runner.instrument(replace(launch, calls=suite.calls))
    return launch


def read_gate(
    tools: DetectedTools, launch: Launch, finished: Finished, snapshot: Snapshot
) -> GateResults:
    reports = {}
    for suite in tools.suites:
        if not suite.elsewhere:
            report = suite.runner.collect(replace(launch, calls=suite.calls), finished)
            reports[suite.module] = masked_report(as_git_spells(report, snapshot))
    started = [suite for suite in tools.suites if suite.certain or reports[suite.module].started]
    certain = [replace(suite, certain=True) for suite in started]
    return GateResults(replace(tools, suites=certain), reports, finished.seconds)
