"""Giving a run up, keeping it alive, and asking it about a tool call."""

import time
from dataclasses import dataclass, replace

from toprope.checks.plans.actions import SHELL_TOOLS, UNKNOWN
from toprope.checks.plans.scope import LONGEST_NOTED_CALL, why_out_of_scope
from toprope.checks.plans.validate import LONGEST_SECONDS
from toprope.core.plan import Event, Heartbeat, RunStatus
from toprope.system.errors import Refusal
from toprope.system.output import masked
from toprope.workflows.judgment import clean_note
from toprope.workflows.plans.runs import Conflict, find_run, keep, note, own_run
from toprope.workflows.plans.scope import changing_plans, scope_of, spelled_out
from toprope.workflows.plans.views import Viewer, moment
from toprope.workflows.workspace import Workspace

USUAL_TTL_SECONDS = 300


@dataclass(frozen=True)
class Abandoned:
    run_id: str
    status: RunStatus
    abandoned: bool  # false where it was over already
    reason: str | None


@dataclass(frozen=True)
class Beat:
    run_id: str
    ttl_seconds: int
    registered_at: str | None
    expires_at: str | None
    status: RunStatus


@dataclass(frozen=True)
class Decision:
    decision: str  # allow or deny
    reason: str
    policy_id: str
    shadow: bool
    priority: int = 0
    skipped: bool = False
    suggested_tool: None = None
    transformed_payload: None = None
    approval_id: None = None
    trust_signals: None = None


def abandon(workspace: Workspace, why: str, run_id: str = "") -> Abandoned:
    why = clean_note(why, "say why the plan is abandoned")
    with changing_plans(workspace):
        run = find_run(workspace, run_id)
        if not Viewer(
            workspace, run
        ).current:  # one that was completed and has gone stale can still be given up
            return Abandoned(run.id, run.status, False, None)
        run = replace(
            own_run(workspace, run.id),
            status=RunStatus.ABANDONED,
            why_abandoned=why,
            ended_at=time.time(),
        )
        note(workspace, Event("run.abandon", run.id, decision="allow", reason=why))
        return Abandoned(run.id, keep(workspace, run).status, True, why)


def heartbeat(workspace: Workspace, ttl_seconds: int = USUAL_TTL_SECONDS, run_id: str = "") -> Beat:
    """Record a heartbeat.

    From the first one on, a run is suspended when one is late, and abandoned when twice as late.
    """
    if not 0 < ttl_seconds <= LONGEST_SECONDS:
        raise Refusal("ttl_seconds must be above 0 and at most a year")
    with changing_plans(workspace):
        run = own_run(workspace, run_id)
        beat = Heartbeat(time.time(), ttl_seconds)
        if not run.is_open:
            raise Conflict(f"run {run.id} is {run.status}", "toprope plan declare FILE")
        keep(workspace, replace(run, status=RunStatus.ACTIVE, heartbeat=beat))
        return Beat(
            run.id, ttl_seconds, moment(beat.at), moment(beat.suspends_at), RunStatus.ACTIVE
        )


def evaluate(workspace: Workspace, tool: str, message: str = "", ring: int = 0) -> Decision:
    """Return what the before-tool hook would answer.

    `message` is the command, or the path. `ring` is taken on the caller's word.
    """
    tool = (spelled_out([tool], workspace.policy.plans) or [tool])[0]
    if tool[:1].islower() and not tool.startswith("mcp__"):  # a program
        if not message.startswith(tool):
            message = tool
        tool = "Bash"
    if tool in SHELL_TOOLS and not message:
        ring = ring or UNKNOWN
    command = ""
    paths = []
    if tool in SHELL_TOOLS:
        command = message
    elif message:
        paths.append(message)
    with changing_plans(workspace) as run:
        scope = scope_of(workspace.policy.plans, run)
        why = why_out_of_scope(scope, str(workspace.root), tool, command, paths, ring)
        if not why:
            return Decision(
                "allow",
                "in scope" if scope.step else "no plan is active",
                "step.scope",
                scope.shadow,
            )
        noted = masked(f"{tool} {message}")[:LONGEST_NOTED_CALL].strip()
        note(
            workspace,
            Event(
                "scope", scope.plan, scope.step, "shadow" if scope.shadow else "deny", why, noted
            ),
        )
        rule = "step.scope" if scope.step else "structural.ring_requires_run"
        return Decision("allow" if scope.shadow else "deny", why, rule, scope.shadow)
