"""Plans as typed calls: toprope's own, which need no run id, and StepProof's."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, WithJsonSchema

from toprope.checks.plans.document import Document
from toprope.core.plan import Step
from toprope.server.operations import Call
from toprope.version import __version__
from toprope.workflows.plans import begin, control, show
from toprope.workflows.plans.amend import amend
from toprope.workflows.plans.catalogue import Catalogue, Runbooks, RunbookView, Verifiers
from toprope.workflows.plans.matching import Matches, matching
from toprope.workflows.plans.runs import Conflict
from toprope.workflows.plans.submit import StepReply, submit
from toprope.workflows.plans.views import RunView, StepGuide

MOST_RUNS, MOST_EVENTS = 200, 500


def _step_schema() -> dict[str, Any]:
    schema = TypeAdapter(Step).json_schema()
    named = schema.pop("$defs")
    for about in schema["properties"].values():
        about |= named.get(about.pop("$ref", "").rpartition("/")[2], {})
    return schema


# The plan's own reader checks steps, so that the terminal and the servers give the same errors.
# Clients still see their shape.
Steps = Annotated[list[Any], WithJsonSchema({"type": "array", "items": _step_schema()})]
RunId = Annotated[str, Field(min_length=1)]
Limit = Annotated[int, Field(ge=0)]


class OutOfTurn(Conflict):
    def __init__(self, reply: StepReply) -> None:
        super().__init__(reply.message, reply.next)
        self.reply = reply


@dataclass(frozen=True)
class Health:
    status: str
    version: str
    verifier_methods: list[str]


@dataclass(frozen=True)
class StartedRun(RunView):
    plan_id: str
    hints: list[str]
    current: StepGuide | None


def health(call: Call) -> Health:
    """Whether the server is up, and the names of its verifiers."""
    return Health("ok", __version__, list(Catalogue.around(call.folder).known.verifiers))


def verifiers(call: Call, name: str = "") -> Verifiers:
    """What evidence each step verifier needs.

    That is a JSON Schema, an example, and how to obtain each value.
    """
    return Catalogue.around(call.folder).verifiers(name)


def runbook_list(call: Call) -> Runbooks:
    """The runbooks that can be started."""
    return Catalogue.around(call.folder).runbooks()


def runbook_get(call: Call, template_id: str) -> RunbookView:
    """A whole runbook, with the evidence that each of its steps needs."""
    return Catalogue.around(call.folder).runbook(template_id)


def which_runbook(call: Call, intent: str) -> Matches:
    """The runbooks whose words are nearest to what you mean to do."""
    return matching(intent, Catalogue.around(call.folder).usable())


def declare(
    call: Call,
    intent: str,
    steps: Steps,
    environment: str = "staging",
    owner_id: str = "unknown",
    agent_id: str = "unknown",
    risk_level: str = "medium",
    requires_human_signoff: bool = False,
    shadow: bool = False,
) -> begin.Begun:
    """Begin a plan of your own: steps in order, each with a verification_method from `verifiers`.

    Read the hints.
    """
    plan = {
        "intent": intent,
        "steps": steps,
        "environment": environment,
        "owner_id": owner_id,
        "agent_id": agent_id,
    }
    terms = {
        "risk_level": risk_level,
        "requires_human_signoff": requires_human_signoff,
        "shadow": shadow,
    }
    return begin.declare(call.workspace(), Document({**plan, **terms}))


def plan_start(call: Call, runbook: str, environment: str = "") -> begin.Begun:
    """Begin a runbook. The environment is staging, or else the first that the runbook allows."""
    return begin.start_runbook(call.workspace(), runbook, environment)


def plan_step(call: Call, step_id: str, evidence: dict[str, Any] | None = None) -> StepReply:
    """Submit evidence for the current step.

    Send none if its verifier `finds` it: toprope then runs the gates that are due, and looks.
    All that you send is kept; `missing` and `next` say what is left.
    """
    return submit(call.workspace(), step_id, evidence or {}, progress=call.progress)


def plan_show(call: Call) -> show.PlanView:
    """Where the plan stands, and what its current step needs."""
    return show.show(call.workspace())


def plan_amend(call: Call, steps: Steps, why: str = "", run_id: str = "") -> show.PlanView:
    """Replace the plan's steps; send them all.

    Passed steps, and a runbook's, cannot be weakened. It is recorded.
    """
    return amend(call.workspace(), Document({"steps": steps}), why, run_id)


def plan_abandon(call: Call, why: str) -> control.Abandoned:
    """Give the plan up. The verdict says so, and why."""
    return control.abandon(call.workspace(), why)


def run_start(
    call: Call,
    template_id: str,
    owner_id: str = "unknown",
    agent_id: str = "unknown",
    environment: str = "staging",
) -> StartedRun:
    """Begin a runbook, and give its run."""
    begun = begin.start_runbook(call.workspace(), template_id, environment, owner_id, agent_id)
    return StartedRun(
        **vars(begun.run), plan_id=begun.plan_id, hints=begun.hints, current=begun.current
    )


def run_list(call: Call, limit: Limit = 50) -> show.Runs:
    """The latest runs, newest first."""
    return show.list_runs(call.workspace(), min(limit, MOST_RUNS))


def run_status(call: Call, run_id: RunId) -> show.PlanView:
    """A run and its steps, by id, with what the current step needs."""
    view = show.show(call.workspace(), run_id)
    return replace(view, steps=sorted(view.steps, key=lambda step: step.step_id))


def step_complete(
    call: Call, run_id: RunId, step_id: str, evidence: dict[str, Any] | None = None
) -> StepReply:
    """Submit evidence for a run's current step.

    All that you send is kept; `missing` and `next` say what is left.
    """
    reply = submit(call.workspace(), step_id, evidence or {}, run_id, call.progress)
    if reply.out_of_turn:
        raise OutOfTurn(reply)
    return reply


def run_abandon(call: Call, run_id: RunId, reason: str = "session_ended") -> control.Abandoned:
    """Give a run up. The verdict says so, and why."""
    return control.abandon(call.workspace(), reason, run_id)


def heartbeat(
    call: Call, run_id: RunId, ttl_seconds: int = control.USUAL_TTL_SECONDS
) -> control.Beat:
    """Send a heartbeat for a run; this is optional.

    Once you send one, the run is suspended if the next is late, and abandoned after twice the time.
    """
    return control.heartbeat(call.workspace(), ttl_seconds, run_id)


def policy_evaluate(
    call: Call, tool: str | None = None, message: str | None = None, ring: int | None = None
) -> control.Decision:
    """Whether a tool call is within the current step's scope.

    `message` is its shell command, or its file's path.
    """
    return control.evaluate(call.workspace(), tool or "", message or "", ring or 0)


def audit(call: Call, run_id: str = "", limit: Limit = 100) -> show.Events:
    """What happened to runs, newest first."""
    return show.audit(call.workspace(), run_id, min(limit, MOST_EVENTS))
