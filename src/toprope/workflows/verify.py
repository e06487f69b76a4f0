"""The main job: run what has no passing result for this state, then decide."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby

from toprope.checks.crossrun.change.untracked_config import untracked_config_digest
from toprope.checks.crossrun.options import Options
from toprope.checks.gates.bytecode import date_compiled_sources
from toprope.core.codec import did_you_mean
from toprope.core.context import RuleContext
from toprope.core.details import Execution
from toprope.core.records import Authority, Claim, Kind, Status
from toprope.core.rules.claims import claim_of
from toprope.core.rules.crossrun import lacks_witness
from toprope.core.rules.depth import needs_full, unreplaced
from toprope.core.rules.gates import crossrun_history, crossrun_of, gate_status, is_replaced
from toprope.core.verdict import Code, Verdict
from toprope.system.errors import Refusal
from toprope.system.process import side_by_side
from toprope.values import dataclass, replace
from toprope.workflows.execute import execute
from toprope.workflows.progress import Progress, silent
from toprope.workflows.start import follow_base, make_claim
from toprope.workflows.status import note_verdict
from toprope.workflows.workspace import Workspace

_WAITING = "waiting for another toprope run"


@dataclass(frozen=True)
class Request:
    claim: Claim | None = None
    gates: Sequence[str] | None = None  # only these
    again: bool = False
    depth: Options = Options()


def verify(workspace: Workspace, request: Request, progress: Progress = silent) -> Verdict:
    _require_known(workspace, request.gates or ())
    with exclusive(workspace, progress):
        follow_base(workspace)
        if request.claim:
            make_claim(workspace, request.claim)
        began_with = workspace.state.content
        depth = replace(request.depth, claim=claim_of(workspace.context()), afresh=request.again)
        _run(workspace, due(workspace, request), depth, progress)
        if workspace.state.content != began_with and not _drifted(workspace.context()):
            # A gate rewrote a tracked output that it declares, so the gates before it saw another state.
            _run(
                workspace,
                due(workspace, Request(gates=request.gates, depth=depth)),
                depth,
                progress,
            )
        verdict = workspace.verdict()
        note_verdict(workspace, verdict)
        return verdict


def due(workspace: Workspace, request: Request) -> list[str]:
    """The gates that `verify` would run, in the policy's order."""
    context = workspace.context()
    asked = [
        name
        for name in context.policy.gates.local
        if request.gates is None or name in request.gates
    ]
    return [
        name
        for name in asked
        if request.again or not _is_settled(workspace, context, name, request)
    ]


def _is_settled(workspace: Workspace, context: RuleContext, name: str, request: Request) -> bool:
    """Whether a gate has passed on this state, with a cross-run that answers all that is asked."""
    local = gate_status(context, name, Authority.LOCAL)
    if local.status is not Status.PASS or not local.record:
        return False
    if not local.record.read(Execution).runner:
        return True
    if not (run := crossrun_of(context, local.record)) or run.ambient != untracked_config_digest(
        workspace.root, run.hidden
    ):
        return False
    wants_cover = request.depth.cover or context.policy.crossrun.coverage_floor is not None
    is_silent = any(reason.code is Code.NO_TESTS_RAN for reason in run.reasons)
    too_shallow = (request.depth.full and not run.full) or (wants_cover and not run.coverage)
    return not (
        is_silent
        or (run.corners and too_shallow)
        or (not run.searched_all and lacks_witness(context))
    )


@contextmanager
def exclusive(workspace: Workspace, progress: Progress) -> Iterator[None]:
    """Run gates in this work tree alone. Whoever had to wait then finds the other's results."""
    waited: list[bool] = []

    def waiting() -> None:
        waited.append(True)
        progress(_WAITING, None)

    workspace.policy  # noqa: B018 - without a policy, nothing is to be written
    workspace.ledger.prepare()
    with workspace.store.running(waiting):
        if waited:
            progress(_WAITING, "")
            workspace.refresh()
        yield


def _require_known(workspace: Workspace, names: Sequence[str]) -> None:
    local = workspace.policy.gates.local
    for name in names:
        if name in workspace.policy.ci_steps and name not in local:
            raise Refusal(f"gate {name} runs only in CI", "toprope import-ci")
        if name not in local:
            raise Refusal(
                f"the policy that rules has no local gate {name!r}{did_you_mean(name, local)}"
            )


def _run(workspace: Workspace, names: list[str], depth: Options, progress: Progress) -> None:
    gates = workspace.policy.gates.local
    if names and date_compiled_sources(workspace.snapshot):
        workspace.refresh()
    for parallel, neighbours in groupby(names, key=lambda name: gates[name].parallel):
        for batch in [list(neighbours)] if parallel else [[name] for name in neighbours]:
            context = workspace.context()
            side_by_side(
                [
                    partial(_run_one, workspace, name, _as_deep(context, name, depth), progress)
                    for name in batch
                ]
            )
            workspace.refresh()


def _as_deep(context: RuleContext, name: str, depth: Options) -> Options:
    """`depth`, raised to that of the gate's earlier cross-runs on this state, so that it can replace them."""
    history = crossrun_history(context, name)
    if any(needs_full(run) for run in unreplaced(history)):
        depth = replace(depth, full=True)
    if any(one.run.coverage for one in history):
        depth = replace(depth, cover=True)
    # A witness that was found among the unchanged tests is sought there again.
    if any(one.run.searched_all and one.run.witnesses for one in history):
        depth = replace(depth, claim=Claim.FIX)
    return depth


def _run_one(workspace: Workspace, name: str, depth: Options, progress: Progress) -> None:
    if name not in workspace.policy.gates.local:  # a commit made meanwhile brought another policy
        return
    record = execute(workspace, workspace.policy, name, depth, progress)
    proposed = workspace.policies.proposed
    failed = record.status in (Status.FAIL, Status.BLOCKED)
    if not failed or name not in proposed.gates.local:
        return
    more_time = (
        proposed.gates.local[name].timeout_seconds
        > workspace.policy.gates.local[name].timeout_seconds
    )
    timed_out = record.detail.get("exit_code") is None
    if is_replaced(workspace.context(), name) or (more_time and timed_out):
        # Once the policy is approved this run stands, so it needs its cross-run like any other.
        execute(workspace, proposed, name, depth, progress)


def _drifted(context: RuleContext) -> bool:
    return any(record.status is Status.DRIFT for record in context.current(Kind.EXECUTION))
