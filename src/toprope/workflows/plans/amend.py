"""Changing the steps of a run. What has passed, and what a runbook demands, cannot be weakened."""

from dataclasses import fields, replace

from toprope.checks.plans.document import Document
from toprope.checks.plans.validate import read_amendment
from toprope.checks.plans.verifiers.registry import registry
from toprope.core.plan import Event, Run, RunStatus, Source, Standing, Step, StepStatus
from toprope.core.rules.plans import unanswered
from toprope.core.verdict import join_truncated
from toprope.system.output import masked
from toprope.workflows.plans.begin import with_edits_known
from toprope.workflows.plans.runs import Conflict, advanced, keep, note, own_run
from toprope.workflows.plans.scope import changing_plans
from toprope.workflows.plans.show import PlanView, plan_view
from toprope.workflows.workspace import Workspace

LONGEST_REASON = 500

_MAY_GROW = ("required_evidence", "denied_tools", "denied_paths")
_FIXED = ("shadow", "requires_human_signoff")


def amend(workspace: Workspace, document: Document, why: str = "", run_id: str = "") -> PlanView:
    """`document` has all the steps as they are to be, those that have passed included."""
    policy = workspace.policy.plans
    written = read_amendment(document, registry(policy))
    with changing_plans(workspace):
        run = own_run(workspace, run_id)
        if run.status is RunStatus.ABANDONED:
            raise Conflict("this plan was abandoned", "toprope plan declare FILE")
        _require_same_terms(run, document)
        if run.runbook.source is Source.TEMPLATE:
            # A step newly expected to edit would keep the runbook's own steps from going stale.
            edits = {step.step_id: step.edits for step in run.steps}
            written = tuple(replace(step, edits=edits.get(step.step_id, False)) for step in written)
        steps = [with_edits_known(step, policy) for step in written]
        _require_no_weaker(workspace, run, steps)
        if change := _change(run, steps):
            said = f"{change} ({masked(why.strip())[:LONGEST_REASON]})" if why.strip() else change
            standings = {step.step_id: _standing(run, step) for step in steps}
            run = replace(
                run, runbook=replace(run.runbook, steps=tuple(steps)), standings=standings
            )
            note(workspace, Event("plan.amended", run.id, decision="allow", reason=said))
            run = keep(workspace, advanced(replace(run, amendments=(*run.amendments, said))))
        return plan_view(workspace, run)


def _require_same_terms(run: Run, document: Document) -> None:
    for name in _FIXED:
        now = getattr(run.runbook, name)
        if (str(document.data.get(name, now)).lower() in ("true", "yes", "on", "1")) is not now:
            raise Conflict(f"an amendment changes only steps, not {name}")


def _require_no_weaker(workspace: Workspace, run: Run, steps: list[Step]) -> None:
    for at, old in enumerate(run.steps):
        now = run.standing(old)
        if run.runbook.source is Source.TEMPLATE:
            because = f"it is part of the runbook {run.runbook.template_id}"
        elif now.status is StepStatus.VERIFIED:
            because = "it has passed"
        elif unanswered(workspace.context(), now.escalation):
            because = "it waits for a person"
        else:
            continue
        moved = at >= len(steps) or steps[at].step_id != old.step_id
        if moved:
            weakened = "is moved or removed"
        else:
            weakened = _weakening(old, steps[at])
        if weakened:
            fix = (
                "keep that step as it is (`definition` in: toprope plan show --json), "
                "and add steps after it"
            )
            raise Conflict(
                f"step {old.step_id} cannot be weakened, because {because}; here it {weakened}", fix
            )


def _weakening(old: Step, new: Step) -> str:
    def is_kept(name: str) -> bool:
        before, after = getattr(old, name), getattr(new, name)
        return bool(set(before) <= set(after) if name in _MAY_GROW else before == after)

    changed = [field.name for field in fields(Step) if not is_kept(field.name)]
    return f"differs in {join_truncated(changed)}" if changed else ""


def _standing(run: Run, step: Step) -> Standing:
    """What was sent is kept. What another verifier said of it is not."""
    now = run.standing(step)
    if step in run.steps or now.status is StepStatus.VERIFIED or now.escalation:
        return now
    return Standing(evidence=now.evidence, attempts=now.attempts, overruns=now.overruns)


def _change(run: Run, steps: list[Step]) -> str:
    old, new = ({step.step_id: step for step in listed} for listed in (run.steps, steps))
    parts = {
        "added": [id for id in new if id not in old],
        "changed": [id for id in new if id in old and new[id] != old[id]],
        "removed": [id for id in old if id not in new],
    }
    said = "; ".join(f"{verb} {join_truncated(ids, 8)}" for verb, ids in parts.items() if ids)
    return said or ("reordered its steps" if list(old) != list(new) else "")
