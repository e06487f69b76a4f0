"""Beginning a run, from an agent's own plan or from a runbook."""

import time
import uuid
from dataclasses import dataclass, replace

from toprope.checks.plans.actions import EDIT_TOOLS
from toprope.checks.plans.document import Document
from toprope.checks.plans.validate import Declaration, plan_hash, read_declaration, unenforced
from toprope.checks.plans.verifiers.registry import registry
from toprope.core.plan import Event, Run, Runbook, Standing, Step
from toprope.core.policy.plans import PlanPolicy
from toprope.system.errors import Refusal
from toprope.workflows.pin import pin
from toprope.workflows.plans.catalogue import Catalogue
from toprope.workflows.plans.runs import Conflict, keep, note
from toprope.workflows.plans.scope import changing_plans, spelled_out
from toprope.workflows.plans.views import RunView, StepGuide, Viewer, plan_hints
from toprope.workflows.workspace import Workspace

MOST_TIPS = 500


@dataclass(frozen=True, kw_only=True)
class Begun:
    status: str = "accepted"
    plan_id: str
    hints: list[str]
    run: RunView
    template_id: str
    plan_hash: str
    steps: int
    current: StepGuide | None


def declare(workspace: Workspace, document: Document) -> Begun:
    plan, runbook = read_declaration(document, registry(workspace.policy.plans))
    remarks = list(unenforced(document, Declaration, runbook.steps))
    run = Run(str(uuid.uuid4()), runbook, plan.environment, 0, plan.owner_id, plan.agent_id)
    return _begin(workspace, run, "plan.declared", plan_hash(plan), remarks)


def start_runbook(
    workspace: Workspace,
    name: str,
    environment: str = "",
    owner_id: str = "unknown",
    agent_id: str = "unknown",
) -> Begun:
    """With no `environment`: staging, or else the first that the runbook allows."""
    entry, runbook = Catalogue(workspace).find(name)
    allowed = runbook.allowed_environments
    environment = environment or ("staging" if "staging" in allowed or not allowed else allowed[0])
    if environment not in allowed:
        raise Refusal(
            f"runbook {runbook.template_id} is not allowed "
            f"in the environment {environment[:100]!r}",
            f"start it in one of: {', '.join(allowed)}",
        )
    run = Run(str(uuid.uuid4()), runbook, environment, 0, owner_id, agent_id)
    return _begin(workspace, run, "run.start", plan_hash(runbook), list(entry.unenforced))


def with_edits_known(step: Step, policy: PlanPolicy) -> Step:
    """Return the step with `edits` set: whether the plan expects it to edit files.

    The step's own word decides; else its scope; else what its verifier looks for.
    """
    if step.edits is not None:
        return step
    denied = spelled_out(step.denied_tools, policy)
    allowed = [tool for tool in spelled_out(step.allowed_tools, policy) if tool not in denied]
    if step.allowed_paths or any(tool in EDIT_TOOLS for tool in allowed):
        return replace(step, edits=True)
    could = (
        (not step.allowed_tools or "Bash" in allowed)
        and step.max_ring != 0
        and "Edit" not in denied
    )
    return replace(step, edits=could and registry(policy).verifiers[step.verification_method].edits)


def _begin(workspace: Workspace, run: Run, action: str, hash: str, remarks: list[str]) -> Begun:
    with changing_plans(workspace) as first:
        if first and first.is_open:
            raise Conflict(
                f"plan {first.id} ({first.runbook.name}) is still {first.status}, "
                "and a second does not replace it",
                'finish it (toprope plan show), amend it, or: toprope plan abandon --why "..."',
            )
        on_default_branch = workspace.branches.current == workspace.branches.default
        if on_default_branch:
            pin(
                workspace
            )  # or each commit would move the base, and leave the plan behind as earlier work
        now, runbook = time.time(), _as_run(run.runbook, workspace.policy.plans)
        run = replace(
            run,
            runbook=runbook,
            started_at=now,
            older=_tips(workspace),
            on_default_branch=on_default_branch,
        )
        note(workspace, Event(action, run.id, decision="allow", reason=runbook.name))
        view = Viewer(
            workspace, keep(workspace, run.with_standing(run.steps[0], Standing(started_at=now)))
        )
        return Begun(
            plan_id=run.id,
            hints=plan_hints(run.steps, view.known) + remarks,
            run=view.summary(),
            template_id=runbook.template_id,
            plan_hash=hash,
            steps=len(run.steps),
            current=view.guide(),
        )


def _as_run(runbook: Runbook, policy: PlanPolicy) -> Runbook:
    return replace(runbook, steps=tuple(with_edits_known(step, policy) for step in runbook.steps))


def _tips(workspace: Workspace) -> tuple[str, ...]:
    newest = (
        "for-each-ref",
        "--sort=-creatordate",
        f"--count={MOST_TIPS}",
        "--format=%(objectname)",
    )
    return tuple(dict.fromkeys(f"{workspace.state.head} {workspace.git.text(*newest)}".split()))
