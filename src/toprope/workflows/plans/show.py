"""Reading runs back."""

from dataclasses import dataclass

from toprope.core.plan import Event, Run, Runbook, RunStatus
from toprope.core.records import Kind
from toprope.workflows.plans.runs import EVENTS, all_runs, find_run
from toprope.workflows.plans.scope import sync_scope
from toprope.workflows.plans.views import RunView, StepGuide, StepView, Viewer, plan_hints
from toprope.workflows.workspace import Workspace

MOST_EVENTS_READ = 5000
MOST_CALLS_SHOWN = 20


@dataclass(frozen=True)
class EventView:
    event_id: str
    timestamp: str
    run_id: str | None
    step_id: str | None
    action_type: str
    tool: str | None
    decision: str | None
    reason: str
    policy_id: str | None
    actor_type: str = "agent"
    actor_id: str = "unknown"


@dataclass(frozen=True)
class Events:
    events: list[EventView]


@dataclass(frozen=True)
class Runs:
    runs: list[RunView]


@dataclass(frozen=True)
class PlanView:
    plan_id: str
    name: str
    status: RunStatus
    run: RunView
    steps: list[StepView]
    current: StepGuide | None
    hints: list[str]
    requires_human_signoff: bool
    amendments: list[str]
    why_abandoned: str | None
    out_of_scope: list[
        EventView
    ]  # the latest calls that were denied or, in shadow mode, would have been
    definition: Runbook  # the run's own copy; an amendment starts from its steps


def show(workspace: Workspace, run_id: str = "") -> PlanView:
    sync_scope(workspace)
    return plan_view(workspace, find_run(workspace, run_id))


def plan_view(workspace: Workspace, run: Run) -> PlanView:
    view = Viewer(workspace, run)
    summary = view.summary()
    return PlanView(
        run.id,
        run.runbook.name,
        summary.status,
        summary,
        [view.step(step) for step in run.steps],
        view.guide(),
        plan_hints((view.current,), view.known) if view.current else [],
        run.runbook.requires_human_signoff,
        list(run.amendments),
        run.why_abandoned or None,
        [event for event in _events(workspace, run.id) if event.action_type == "scope"][
            :MOST_CALLS_SHOWN
        ],
        run.runbook,
    )


def list_runs(workspace: Workspace, limit: int) -> Runs:
    return Runs([Viewer(workspace, run).summary() for run in all_runs(workspace)[:limit]])


def audit(workspace: Workspace, run_id: str, limit: int) -> Events:
    sync_scope(workspace)
    return Events(_events(workspace, run_id)[:limit])


def _events(workspace: Workspace, run_id: str) -> list[EventView]:
    """Newest first."""
    agents = {run.id: run.agent_id for run in all_runs(workspace)}
    records = reversed(workspace.ledger.records(Kind.EVENT, EVENTS, last=MOST_EVENTS_READ))
    return [
        EventView(
            record.id,
            record.at,
            event.run_id or None,
            event.step_id or None,
            event.action_type,
            event.tool or None,
            event.decision or None,
            event.reason,
            "step.scope" if event.action_type == "scope" else None,
            actor_id=agents.get(event.run_id, "unknown"),
        )
        for record in records
        if (event := record.read(Event)).run_id.startswith(run_id)
    ]
