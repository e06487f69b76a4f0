"""Every step of the plan is verified, and what it rests on still holds."""

from shlex import quote

from toprope.core.context import RuleContext, Statements
from toprope.core.plan import Question, Run, RunStatus, Step, StepStatus
from toprope.core.records import Kind, Record, Status
from toprope.core.rules.crossrun import witnesses_of
from toprope.core.rules.gates import gate_status
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Reason, Row, RowKind, join_truncated


def plan_complete(context: RuleContext) -> Statements:
    runs = runs_of(context)
    effective = ruling_run(runs)
    for run in runs:
        yield from _steps_verified(context, run) if run is effective else _left_behind(context, run)
        if run.runbook.requires_human_signoff and run.status is RunStatus.COMPLETED:
            message = f"every step of {run.runbook.name!r} has passed, and it requires a person's sign-off"
            yield Reason(Code.ESCALATED, f"plan {run.id[:8]}", message).about(
                run.id, context.state.content
            )
    if effective or not context.policy.plans.required:
        return
    if context.state.run_context is RunContext.LOCAL:
        fix = "start a runbook or declare a plan: toprope plan declare FILE"
        yield Reason(Code.STEP_INCOMPLETE, "plan", "the policy requires a plan", fix)
    else:  # a plan lives in the ledger of the machine where the work was done
        yield Notice(
            "plan-unchecked",
            "the policy requires a plan, and CI cannot see whether one was followed",
        )


def runs_of(context: RuleContext) -> list[Run]:
    """This work's runs, oldest first."""
    latest = {record.name: record for record in context.all(Kind.PLAN)}
    runs = [
        run
        for record in latest.values()
        if not _is_history(context, record, run := record.read(Run))
    ]
    return sorted(runs, key=lambda run: run.started_at)


def ruling_run(runs: list[Run]) -> Run | None:
    """The run that the work is held to: the open one, or else the last that was completed."""
    kept = [run for run in runs if run.is_open] or [
        run for run in runs if run.status is RunStatus.COMPLETED
    ]
    return kept[-1] if kept else None


def current_step(context: RuleContext, run: Run) -> Step | None:
    """The first step that has not passed or has gone stale."""
    waiting = (
        s
        for s in run.steps
        if run.standing(s).status is not StepStatus.VERIFIED or why_stale(context, run, s)
    )
    return next(waiting, None)


def why_stale(context: RuleContext, run: Run, step: Step) -> str:
    """Why a step that passed holds no longer; empty if it does."""
    grounds = run.standing(step).grounds
    if run.standing(step).status is not StepStatus.VERIFIED:
        return ""
    if grounds.path and not context.state.entry(grounds.path):
        return f"{grounds.path} is gone"
    if grounds.commit and context.state.head in run.older:
        return f"commit {grounds.commit[:12]} was undone: HEAD is a commit from before the plan"
    if any(later.edits for later in run.steps[run.steps.index(step) + 1 :]):
        return _lost_in_the_end(context, run, step) if run.status is RunStatus.COMPLETED else ""
    if grounds.path and context.state.entry(grounds.path) != grounds.entry:
        return f"{grounds.path} changed since it was verified"
    if grounds.content in ("", context.state.content):
        return ""
    now = gate_status(context, grounds.gate)
    carried_over = now.status is Status.PASS and now.record and now.record.id == grounds.execution
    return "" if carried_over else "the code changed since it was verified"


def unanswered(context: RuleContext, question: Question | None) -> Question | None:
    return question if question and not context.all(Kind.APPROVAL, question.id) else None


def _lost_in_the_end(context: RuleContext, run: Run, step: Step) -> str:
    """Later steps were expected to edit. What this step showed must still be true of where they ended."""
    grounds = run.standing(step).grounds
    if (
        grounds.gate and grounds.gate not in context.policy.required_gates
    ):  # a required gate has a rule of its own
        passed = gate_status(context, grounds.gate).status is Status.PASS
        return "" if passed else f"gate {grounds.gate} has not passed on the final state"
    tested = all(
        gate_status(context, name).status is Status.PASS for name in context.policy.required_gates
    )
    return (
        "the final state has no witness"
        if grounds.witness and tested and not witnesses_of(context)
        else ""
    )


def _is_history(context: RuleContext, record: Record, run: Run) -> bool:
    """A run that is over belongs to earlier work once the base has moved on. A rebase moves the base, too."""
    rebased = record.target.branch == context.state.branch and not run.on_default_branch
    return not run.is_open and record.target.base != context.state.base and not rebased


def _steps_verified(context: RuleContext, run: Run) -> Statements:
    for step in run.steps:
        yield _row(context, run, step)
    if attested := [
        s.step_id for s in run.steps if run.standing(s).grounds.kind is RowKind.ATTESTATION
    ]:
        yield Notice(
            "step-attested",
            f"only the agent's word backs step {join_truncated(attested)} of the plan",
        )
    if late := [step.step_id for step in run.steps if run.standing(step).overruns]:
        yield Notice(
            "step-late", f"step {join_truncated(late)} of the plan overran its timeout_seconds"
        )
    if run.amendments:
        yield Notice(
            "plan-amended", f"plan {run.id[:8]} was amended: {join_truncated(run.amendments)}"
        )
    if current := current_step(context, run):
        yield _not_verified(context, run, current)


def _row(context: RuleContext, run: Run, step: Step) -> Row:
    now, name = run.standing(step), f"step {step.step_id}"
    if now.status is StepStatus.VERIFIED:
        status = Status.STALE if why_stale(context, run, step) else Status.PASS
        return Row(name, status, True, now.grounds.kind, step.verification_method, now.record)
    status = Status.FAIL if now.status is StepStatus.FAILED else Status.MISSING
    return Row(name, status, True, RowKind.PLAN, step.verification_method, now.record)


def _not_verified(context: RuleContext, run: Run, step: Step) -> Reason:
    now, subject = run.standing(step), f"step {step.step_id}"
    if question := unanswered(context, now.escalation) or unanswered(context, now.question):
        return Reason(Code.ESCALATED, subject, question.text, id=question.id)
    why = why_stale(context, run, step) or (
        now.message if now.status is StepStatus.FAILED else "not verified yet"
    )
    message = f"{why} ({step.description.strip()})" if step.description else why
    submit = f"toprope plan step {quote(step.step_id)}"
    if (
        now.status is not StepStatus.PENDING
    ):  # with the evidence that it has, that would only use up an attempt
        submit = f"see what it needs (toprope plan show) and get that anew, then: {submit} --evidence JSON"
    return Reason(Code.STEP_INCOMPLETE, subject, message, submit)


def _left_behind(context: RuleContext, run: Run) -> Statements:
    plan, step = f"plan {run.id[:8]} ({run.runbook.name})", run.open_step
    if run.is_open and step:  # branches with a plan each were joined
        yield _not_verified(context, run, step)
    elif run.status is RunStatus.ABANDONED:
        message = (
            f"{plan} was abandoned{f' at step {step.step_id}' if step else ''}: {run.why_abandoned}"
        )
        yield Notice("plan-abandoned", message)
        escalated = step and unanswered(context, run.standing(step).escalation)
        if (
            escalated or run.runbook.requires_human_signoff
        ):  # walking away does not take a decision from a person
            yield Reason(Code.ESCALATED, f"plan {run.id[:8]}", message).about(
                run.id, run.why_abandoned
            )
    elif stale := current_step(context, run):
        yield Notice(
            "plan-earlier",
            f"{plan} was completed on an earlier state; step {stale.step_id} has gone stale",
        )
