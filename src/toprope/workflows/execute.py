"""One gate's turn: run it, record the result, make its cross-run, and record that."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from toprope.checks.crossrun.detection import DetectedTools, calls_of, detect_tools
from toprope.checks.crossrun.options import Options
from toprope.checks.gates.bytecode import drop_stale_bytecode
from toprope.checks.gates.drift import MOST_MOVED_PATHS, DriftWatch
from toprope.checks.gates.run import judge, missing_program, obstacle_to, run_gate, useful_lines
from toprope.core.codec import encode
from toprope.core.details import Carrying, Execution
from toprope.core.policy.model import Policy
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.disputes import is_of_this_work
from toprope.store.package_folders import package_folders
from toprope.store.packages import stamp_packages
from toprope.store.runtime_inputs import artifacts_made
from toprope.store.snapshot import Snapshot
from toprope.system.output import masked, printable
from toprope.system.process import Finished, project_environment
from toprope.values import replace
from toprope.workflows.progress import Progress, silent, stage
from toprope.workflows.workspace import Workspace

if TYPE_CHECKING:
    from toprope.checks.crossrun.gate_results import GateResults
    from toprope.checks.crossrun.incremental.turn import Turn
    from toprope.checks.crossrun.results import Loaded
    from toprope.checks.crossrun.run import CrossRunner
    from toprope.checks.crossrun.runners.protocol import Launch
    from toprope.workflows.incremental import IncrementalGate


def runners_of(workspace: Workspace, name: str) -> str:
    """Return a local gate's runners and checkers, as `Execution.runner` names them."""
    return detect_tools(workspace.policy.gates.local[name], workspace.git).names


def execute(
    workspace: Workspace,
    policy: Policy,
    name: str,
    options: Options | None = None,
    progress: Progress = silent,
) -> Record:
    """Run one gate as `policy` defines it, and record it. With `options` its cross-run follows."""
    if policy.steps:
        from toprope.workflows.steps import record_failed_step, run_steps  # most policies have none

        failed = run_steps(workspace, policy, bool(options and options.afresh), progress)
        if failed:
            return record_failed_step(workspace, policy, name, failed)
    gate = _GateRun(workspace, policy, name, progress, workspace.snapshot)
    record = _run_once(gate, options)
    if gate.voided_by_metadata:
        gate = _GateRun(workspace, policy, name, progress, workspace.take_snapshot())
        record = _run_once(gate, options)
    if options is not None and record.status is Status.PASS and not record.read(Execution).runner:
        from toprope.workflows.source_only import record_source  # as in `_with_cross_run`

        record_source(workspace, policy, gate.after, record)
    return record


def _run_once(gate: "_GateRun", options: Options | None) -> Record:
    defined = gate.policy.gates.local[gate.name]
    if defined.incremental and options is not None:
        gate.plan_increment(options)
    if gate.incremental:
        carried = gate.incremental.carry_over()
        if carried:
            gate.progress(gate.name, None)
            gate.progress(gate.name, carried.status)
            return carried
        defined = replace(defined, crossrun=True)  # its runner must be found and heard all the same
    tools = detect_tools(defined, gate.workspace.git)
    if options is not None and (tools.suites or tools.checkers or gate.incremental):
        return _with_cross_run(gate, tools, options)
    finished = gate.run(tools.gate.command, project_environment())
    return gate.record(finished, gate.execution(finished, tools.names))


class _GateRun:
    """One run of a gate in the work tree, and what changed there meanwhile."""

    def __init__(
        self, workspace: Workspace, policy: Policy, name: str, progress: Progress, before: Snapshot
    ) -> None:
        self.workspace = workspace
        self.policy = policy
        self.name = name
        self.progress = progress
        self.before = before
        self.after = before
        self.began_ns = 0
        self.moved: tuple[str, ...] = ()  # the files that were touched while it ran
        self.voided_by_metadata = False  # the run, or its cross-run, is worth making again
        self.incremental: IncrementalGate | None = None
        self._gate = policy.gates.local[name]
        self.has_cross_run = self._gate.crossrun
        self._calls = calls_of(self._gate.command, workspace.git)
        self._runtime = workspace.state.runtime

    def plan_increment(self, options: Options) -> None:
        # Imported here, since other gates start without it.
        from toprope.workflows.incremental import IncrementalGate, keeps_traces

        if keeps_traces(self.workspace):
            self.incremental = IncrementalGate(
                self.workspace, self.policy, self.name, options, self.before
            )

    def run(self, command: str, env: Mapping[str, str]) -> Finished:
        """Run the gate, with `command` in place of its own."""
        workspace = self.workspace
        self.progress(self.name, None)
        drop_stale_bytecode(self.before)
        watch = DriftWatch(self.before)
        self.began_ns = time.time_ns()
        gate = replace(self._gate, command=command)
        finished = run_gate(gate, workspace.root, env, workspace.sandbox)
        self.after = workspace.take_snapshot()
        self.moved = watch.moved(self.after, workspace.outputs)
        self.voided_by_metadata = watch.only_metadata_moved(self.after, self.moved)
        return finished

    def execution(
        self, finished: Finished, runner: str = "", loads: Sequence["Loaded"] = ()
    ) -> Execution:
        """Return what is known of the run. `loads` is what each of its runners loaded."""
        root = self.workspace.root
        command = self._gate.command
        reported = [folder for loaded in loads for folder in loaded.package_folders]
        files = {path for loaded in loads for path in (*loaded.modules, *loaded.files)}
        packages = []
        for folder in package_folders(root, command, self._calls, reported):
            stamped = stamp_packages(root, self.workspace.store, folder, files, self.began_ns)
            packages.append(stamped)
        execution = Execution(masked(command), finished.exit_code, round(finished.seconds, 3))
        return replace(execution, runner=runner, packages=tuple(packages))

    def record(self, finished: Finished, execution: Execution) -> Record:
        workspace = self.workspace
        state = workspace.state_of(self.after)
        moved = self.moved
        if state.runtime != self._runtime:
            moved += (self.policy.shadow.runtime.facts_file,)
        execution = replace(execution, moved=moved[:MOST_MOVED_PATHS])
        status, problem = self._status(finished, execution)
        execution = replace(execution, problem=problem)
        if status is not Status.PASS:
            execution = replace(execution, excerpt=useful_lines(printable(finished.output)))
        record = Record(
            Kind.EXECUTION,
            self.name,
            Authority.LOCAL,
            state.target(self.name),
            status,
            source="local",
            definition=self.policy.definition(self.name),
            artifacts=artifacts_made(self.policy, self.name, workspace.root, self.began_ns),
            log=workspace.store.keep_log(finished.output),
            detail=encode(execution),
        )
        self.progress(self.name, status)
        return workspace.ledger.append(record)

    def _status(self, finished: Finished, execution: Execution) -> tuple[Status, str]:
        """Return what the run established, and for BLOCKED the cause."""
        if execution.moved:
            return Status.DRIFT, ""
        status, problem = judge(self._gate, finished)
        if status is Status.BLOCKED:
            return status, problem
        if status is Status.PASS and not execution.failed_tests:  # the runner's word counts too
            return status, ""
        missing = missing_program(printable(finished.output), self._calls)
        if missing and not execution.failed_tests:
            return Status.BLOCKED, missing
        obstacle = obstacle_to(finished, self.workspace.sandbox)
        if obstacle:
            return Status.BLOCKED, obstacle
        return Status.FAIL, ""


def _has_disputes(workspace: Workspace) -> bool:
    """Return True if the latest dispute is of this work."""
    latest = workspace.ledger.records(Kind.DISPUTE, last=1)
    return any(is_of_this_work(record, workspace.state) for record in latest)


def _with_cross_run(gate: _GateRun, tools: DetectedTools, options: Options) -> Record:
    # A gate without tests, and a `verify` that has nothing to run, start without these.
    from toprope.checks.crossrun.change.git_change import GitChange
    from toprope.checks.crossrun.early import EarlyRuns
    from toprope.checks.crossrun.gate_results import read_gate
    from toprope.checks.crossrun.run import CrossRunner, FinishedGate
    from toprope.checks.crossrun.scratch.executor import Executor
    from toprope.checks.crossrun.scratch.steps import StepSettings
    from toprope.system.scratch import scratch_folder

    workspace = gate.workspace
    with scratch_folder(f"gate {gate.name} {workspace.root}") as folder, EarlyRuns() as early:
        change = GitChange(workspace.git, gate.before, workspace.base.commit)
        settings = StepSettings(gate.policy, workspace.store, options.afresh)
        executor = Executor(change, tools, folder, workspace.protected, settings)
        turn = held = None
        if gate.incremental:
            turn = gate.incremental.begin_turn(tools)
            held = gate.incremental.in_held_corner(tools)
        runner = CrossRunner(tools, executor, gate.policy, options, workspace.store, early, held)

        launch = _launch(gate, runner, turn)
        first_run = partial(gate.run, launch.command, launch.env)
        finished = runner.beside_gate(launch, first_run) if gate.has_cross_run else first_run()
        results = read_gate(tools, launch, finished, gate.before)
        while turn and turn.must_run_again(launch, finished, results):
            launch = _launch(gate, runner, turn)
            finished = gate.run(launch.command, launch.env)
            results = read_gate(tools, launch, finished, gate.before)
        if turn:
            results = turn.completed(results)
        execution = _execution_of(gate, finished, results, turn)
        # A corner may have to run the tests that the gate carried, and needs the time for them.
        whole_seconds = max(execution.seconds, turn.whole_seconds if turn else 0)
        executor.follow_gate(results.tools.suites, replace(execution, seconds=whole_seconds))

        rewritten: tuple[str, ...] = ()
        was_put_back = gate.moved and gate.after.id == gate.before.id
        if was_put_back and gate.has_cross_run and runner.tests_rewrite(gate.moved, results):
            rewritten, gate.moved = gate.moved, ()
            gate.voided_by_metadata = False
        record = gate.record(finished, execution)
        if turn:
            turn.keep(record, results)
        if record.status not in (Status.PASS, Status.FAIL) or not execution.runner:
            return record

        passed = record.status is Status.PASS
        watch = DriftWatch(gate.after)
        with stage(gate.progress, f"{gate.name}: cross-run"):
            run = runner.run(FinishedGate(record.id, passed, gate.began_ns, results, rewritten))
        # The corners read the work tree. If it changed meanwhile, they establish nothing.
        now = workspace.take_snapshot()
        moved = watch.moved(now, workspace.outputs)
        gate.voided_by_metadata = watch.only_metadata_moved(now, moved)
        if not moved:
            runner.keep_results()
            if held and passed:
                held.keep(record)
            detail = encode(run, stored=True)
            workspace.ledger.append(
                Record(
                    Kind.CROSSRUN,
                    gate.name,
                    Authority.LOCAL,
                    record.target,
                    source="local",
                    detail=detail,
                )
            )
        return record


def _launch(gate: _GateRun, runner: "CrossRunner", turn: "Turn | None") -> "Launch":
    from toprope.checks.crossrun.gate_results import instrument_gate

    launch = instrument_gate(runner.tools, runner.executor, turn.carried if turn else None)
    if _has_disputes(gate.workspace):
        # A disputed test's failure must not hide the others, as it would under `pytest -x`.
        return launch.setting(TOPROPE_GO_ON="1")
    return launch


def _execution_of(
    gate: _GateRun, finished: Finished, results: "GateResults", turn: "Turn | None"
) -> Execution:
    loads = [report.loaded for report in results.reports.values() if report.loaded]
    execution = results.added_to(gate.execution(finished, loads=loads))
    if not gate.has_cross_run:
        execution = replace(execution, runner="")
    if turn:
        return replace(execution, carrying=turn.carrying)
    if gate.incremental:
        return replace(execution, carrying=Carrying(0, gate.incremental.why_untraced))
    return execution
