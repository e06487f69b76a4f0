"""Running gates in the work tree and recording each result as it comes."""

import time

from toprope.checks.gates.bytecode import drop_stale_bytecode
from toprope.checks.gates.drift import DriftWatch
from toprope.checks.gates.run import judge, run_gate, useful_lines
from toprope.evidence.codec import encode
from toprope.evidence.details import Execution
from toprope.evidence.policy.model import Policy
from toprope.evidence.records import Authority, Kind, Record, Status
from toprope.evidence.surroundings import artifacts_made
from toprope.system.output import masked, printable
from toprope.system.process import project_environment
from toprope.values import dataclass
from toprope.workflows.progress import Progress, silent
from toprope.workflows.workspace import Workspace

MOST_MOVED_PATHS = 100


@dataclass(frozen=True)
class Depth:
    """How much the cross-run does beyond what the change implies."""

    full: bool = False
    cover: bool = False


def runners_of(workspace: Workspace, name: str) -> str:
    """The test runners that a local gate is recognised to start, as `Execution.runner` names them."""
    return ""


def execute(
    workspace: Workspace, policy: Policy, name: str, depth: Depth | None = None, progress: Progress = silent
) -> Record:
    """Run one gate as `policy` defines it and record the result. With a `depth`, its cross-run follows."""
    gate = policy.gates.local[name]
    progress(name, None)
    runtime = workspace.state.runtime
    drop_stale_bytecode(workspace.snapshot)
    watch, began = DriftWatch(workspace.snapshot), time.time_ns()
    finished = run_gate(gate, workspace.root, project_environment())
    after = workspace.look()
    state = workspace.state_of(after)
    moved = watch.moved(after, workspace.policy.outputs) + (policy.shadow.runtime.facts_file,) * (
        state.runtime != runtime
    )
    status, problem = (Status.DRIFT, "") if moved else judge(gate, finished)
    excerpt = "" if status is Status.PASS else useful_lines(printable(finished.output))
    run = Execution(
        masked(gate.command), finished.exit_code, round(finished.seconds, 3), problem, excerpt, moved[:MOST_MOVED_PATHS]
    )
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
        detail=encode(run),
    )
    progress(name, status)
    return workspace.ledger.append(record)
