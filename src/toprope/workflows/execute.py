"""Running a gate in the work tree, with its cross-run, and recording each result as it comes."""

import time
from functools import partial
from typing import TYPE_CHECKING

from toprope.checks.crossrun.detection import detect_tools
from toprope.checks.crossrun.options import Options
from toprope.checks.gates.bytecode import drop_stale_bytecode
from toprope.checks.gates.drift import DriftWatch
from toprope.checks.gates.run import judge, obstacle_to, run_gate, useful_lines
from toprope.core.codec import encode
from toprope.core.details import Execution
from toprope.core.policy.model import Policy
from toprope.core.records import Authority, Kind, Record, Status
from toprope.store.runtime_inputs import artifacts_made
from toprope.store.snapshot import Snapshot
from toprope.system.output import masked, printable
from toprope.system.process import project_environment
from toprope.values import replace
from toprope.workflows.progress import Progress, silent, stage
from toprope.workflows.workspace import Workspace

if TYPE_CHECKING:
    from toprope.checks.crossrun.run import CrossRunner

MOST_MOVED_PATHS = 100


def runners_of(workspace: Workspace, name: str) -> str:
    """The test runners and checkers that a local gate is recognised to start, as `Execution.runner` names them."""
    return detect_tools(workspace.policy.gates.local[name], workspace.git).names


def execute(
    workspace: Workspace,
    policy: Policy,
    name: str,
    depth: Options | None = None,
    progress: Progress = silent,
) -> Record:
    """Run one gate as `policy` defines it and record the result. With a `depth`, its cross-run follows."""
    found = detect_tools(policy.gates.local[name], workspace.git)
    if depth is None or not (found.suites or found.checkers):
        return _execute(workspace, policy, name, progress, found.names)[0]

    from toprope.checks.crossrun.change.git_change import GitChange
    from toprope.checks.crossrun.run import CrossRunner
    from toprope.system.scratch import scratch_folder

    with scratch_folder(f"gate {name} {workspace.root}") as folder:
        change = GitChange(workspace.git, workspace.snapshot, workspace.base.commit)
        examination = CrossRunner(
            found, change, policy.crossrun, depth, workspace.store, folder, workspace.protected
        )
        record, after = _execute(workspace, policy, name, progress, examination=examination)
        if record.status in (Status.PASS, Status.FAIL) and record.read(Execution).runner:
            with stage(progress, f"{name}: cross-run"):
                _cross_run(workspace, examination, record, after)
        return record


def _execute(
    workspace: Workspace,
    policy: Policy,
    name: str,
    progress: Progress,
    runner: str = "",
    examination: "CrossRunner | None" = None,
) -> tuple[Record, Snapshot]:
    gate, before, runtime = policy.gates.local[name], workspace.snapshot, workspace.state.runtime
    progress(name, None)
    drop_stale_bytecode(before)
    watch, began = DriftWatch(before), time.time_ns()
    in_work_tree = partial(run_gate, root=workspace.root, sandbox=workspace.sandbox)
    finished = (
        examination.run_gate(in_work_tree)
        if examination
        else in_work_tree(gate, env=project_environment())
    )
    after = workspace.take_snapshot()
    state = workspace.state_of(after)
    moved = watch.moved(after, workspace.outputs)
    if moved and examination and after.id == before.id and examination.rewrites(moved):
        moved = ()
    moved += (policy.shadow.runtime.facts_file,) * (state.runtime != runtime)
    status, problem = (Status.DRIFT, "") if moved else judge(gate, finished)
    run = Execution(
        masked(gate.command), finished.exit_code, round(finished.seconds, 3), problem, runner=runner
    )
    run = examination.describe(run) if examination else run
    if status is Status.PASS and run.failed_tests:  # the runner's word counts, not the exit code
        status = Status.FAIL
    if status is Status.FAIL and (
        obstacle := obstacle_to(finished, workspace.root, workspace.sandbox)
    ):
        status = Status.BLOCKED
        run = replace(run, problem=obstacle)
    excerpt = "" if status is Status.PASS else useful_lines(printable(finished.output))
    record = Record(
        Kind.EXECUTION,
        name,
        Authority.LOCAL,
        state.target(name),
        status,
        source="local",
        definition=policy.definition(name),
        artifacts=artifacts_made(policy, name, workspace.root, began),
        log=workspace.store.keep_log(finished.output),
        detail=encode(replace(run, excerpt=excerpt, moved=moved[:MOST_MOVED_PATHS])),
    )
    progress(name, status)
    return workspace.ledger.append(record), after


def _cross_run(
    workspace: Workspace, examination: "CrossRunner", execution: Record, tree: Snapshot
) -> None:
    watch = DriftWatch(tree)
    run = examination.conclude(execution.id, execution.status is Status.PASS)
    # The corners read the work tree. If it moved meanwhile they establish nothing, and the gate still lacks them.
    if not watch.moved(workspace.take_snapshot(), workspace.outputs):
        workspace.ledger.append(
            Record(
                Kind.CROSSRUN,
                execution.name,
                Authority.LOCAL,
                execution.target,
                source="local",
                detail=encode(run),
            )
        )
