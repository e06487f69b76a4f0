"""Plans, runbooks and verifiers as text."""

import json
from collections.abc import Iterator

from toprope.core.verdict import counted
from toprope.workflows.plans.begin import Begun
from toprope.workflows.plans.catalogue import Checked, Runbooks, RunbookView, Verifiers
from toprope.workflows.plans.show import PlanView
from toprope.workflows.plans.submit import StepReply
from toprope.workflows.plans.views import StepGuide, VerifierView, step_command

_SIGN_OFF = "A person must sign it off at the end."
_SCOPE = ("allowed_tools", "denied_tools", "allowed_paths", "denied_paths")


def begun(plan: Begun) -> Iterator[str]:
    steps = counted(plan.steps, "step")
    yield f"Plan {plan.plan_id} has begun: {steps}, in {plan.run.environment}."
    yield from plan.hints
    yield from _up_next(plan.current)


def step_reply(reply: StepReply) -> Iterator[str]:
    yield f"{reply.status.upper()} {reply.step_id}: {reply.message}"
    yield from reply.hints
    if reply.current and reply.current.step_id != reply.step_id:
        yield from _guide(reply.current)
    yield f"Next: {reply.next}"


def plan(view: PlanView) -> Iterator[str]:
    why = f": {view.why_abandoned}" if view.why_abandoned else ""
    yield f"Plan {view.plan_id} ({view.name}) is {view.status}{why}"
    statuses = [
        f"{step.status}{f' ({step.kind})' if step.kind not in (None, 'plan') else ''}"
        for step in view.steps
    ]
    width, status_width = max(len(step.step_id) for step in view.steps), max(map(len, statuses))
    for step, status in zip(view.steps, statuses, strict=True):
        result = step.verification_result
        failure = f" [{result.reason}]" if result and result.status == "fail" else ""
        description = " ".join(step.description.split())
        yield f"  {step.step_id:<{width}}  {status:<{status_width}}  {description}{failure}"
    yield from (f"Amended: {amendment}" for amendment in view.amendments)
    for call in view.out_of_scope:
        if call.decision == "shadow":
            yield f"Would have denied at step {call.step_id}: {call.tool}"
        else:
            yield f"Denied at step {call.step_id}: {call.tool}"
    if view.requires_human_signoff:
        yield _SIGN_OFF
    yield from view.hints
    yield from _up_next(view.current)


def runbooks(listed: Runbooks) -> Iterator[str]:
    width = max((len(one.template_id) for one in listed.runbooks), default=0)
    for one in listed.runbooks:
        steps = counted(one.steps_count, "step")
        yield f"{one.template_id:<{width}}  {one.name} ({steps}, {one.risk_level} risk)"
    yield from (f"Cannot be used: {error}" for error in listed.errors)


def runbook(view: RunbookView) -> Iterator[str]:
    yield f"{view.template_id} {view.version}: {view.name}, from {view.path}"
    if view.description:
        yield from (f"  | {line}" for line in view.description.strip().splitlines())
    yield f"Environments: {', '.join(view.allowed_environments)}. Risk: {view.risk_level}."
    if view.requires_human_signoff:
        yield _SIGN_OFF
    for step in view.steps:
        yield from _guide(step)
    yield from view.hints


def checked(result: Checked) -> Iterator[str]:
    yield from (f"warning: {warning}" for warning in result.warnings)
    yield from (f"error: {line}" for error in result.errors for line in error.split("\n"))
    faults = f"{len(result.errors)} invalid, {counted(len(result.warnings), 'warning')}"
    checked = counted(len(result.files), "runbook")
    yield f"Checked {checked}: {faults}. risk_level is a label, and enforces nothing."


def verifiers(listed: Verifiers) -> Iterator[str]:
    for one in listed.verifiers:
        yield f"{one.name}: {one.description}"
        yield from _keys(one, list(one.evidence["properties"]))
        yield f"  Example: {json.dumps(one.example)}"
        for name, about in one.expect["properties"].items():
            default = (
                f" (default: {json.dumps(about['default'])})"
                if about.get("default", "") != ""
                else ""
            )
            yield f"  A step may expect {name}: {about.get('description', '')}{default}"
    yield from (
        f"{name} is installed but cannot be used: {why}" for name, why in listed.broken.items()
    )


def _up_next(step: StepGuide | None) -> Iterator[str]:
    if step:
        yield from _guide(step)
        yield f"Next: {step_command(step, step.needs, step.verifier)}"


def _guide(step: StepGuide) -> Iterator[str]:
    expects = f", expecting {json.dumps(step.expect)}" if step.expect else ""
    description = " ".join(step.description.split())
    yield f"Step {step.step_id}: {description} ({step.verification_method}{expects})"
    own = step.verifier.evidence["properties"] if step.verifier else {}
    yield from (
        _keys(step.verifier, [name for name in step.needs if name in own]) if step.verifier else ()
    )
    yield from (f"  {name}: the runbook requires it" for name in step.needs if name not in own)
    yield from (
        f"  {name}: {', '.join(getattr(step, name))}" for name in _SCOPE if getattr(step, name)
    )
    limits = {
        "max_ring": step.max_ring,
        "timeout_seconds": step.timeout_seconds,
        "attempts": step.most_attempts,
    }
    yield from (f"  {name}: {limit}" for name, limit in limits.items() if limit is not None)


def _keys(verifier: VerifierView, names: list[str]) -> Iterator[str]:
    for name in names:
        obtain = f". Get one with: {verifier.obtain[name]}" if name in verifier.obtain else ""
        if name in verifier.finds:
            obtain = ". Send no evidence, and toprope finds it"
        description = verifier.evidence["properties"][name].get("description", "any value")
        yield f"  {name}: {description}{obtain}"
