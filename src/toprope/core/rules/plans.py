"""Rule: every step of the plan is verified, and what it rests on still holds."""

from toprope.core.advice import command, sentence
from toprope.core.answers import approval_of
from toprope.core.context import RuleContext, Statements
from toprope.core.details import Execution
from toprope.core.plan import Grounds, Question, Run, RunStatus, Step, StepStatus
from toprope.core.records import Kind, Record, Status
from toprope.core.rules.crossrun import crossruns
from toprope.core.rules.gates import gate_status, has_passed
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, Row, RowKind, join_truncated


def plan_complete(context: RuleContext) -> Statements:
    runs = runs_of(context)
    in_force = ruling_run(runs)
    for run in runs:
        if run is in_force:
            yield from _steps_verified(context, run)
        else:
            yield from _left_behind(context, run)
        if run.runbook.requires_human_signoff and run.status is RunStatus.COMPLETED:
            message = f"every step of {run.runbook.name!r} has passed"
            message += ", and it requires a person's sign-off"
            reason = Reason(Code.ESCALATED, _title(run), message)
            yield reason.about(run.id, context.state.content)
    if context.policy.plans.required and not in_force:
        yield _no_plan(context)


def runs_of(context: RuleContext) -> list[Run]:
    """Return this work's runs, oldest first."""
    latest = {record.name: record for record in context.all(Kind.PLAN)}
    runs = []
    for record in latest.values():
        run = record.read(Run)
        if not _is_earlier_work(context, record, run):
            runs.append(run)
    return sorted(runs, key=lambda run: run.started_at)


def ruling_run(runs: list[Run]) -> Run | None:
    """Return the run that the work is held to: the open one, or else the last completed one."""
    for run in reversed(runs):
        if run.is_open:
            return run
    for run in reversed(runs):
        if run.status is RunStatus.COMPLETED:
            return run
    return None


def current_step(context: RuleContext, run: Run) -> Step | None:
    """Return the first step that has not passed or has gone stale."""
    for step in run.steps:
        if run.standing(step).status is not StepStatus.VERIFIED or why_stale(context, run, step):
            return step
    return None


def why_stale(context: RuleContext, run: Run, step: Step) -> str:
    """Return why a step that passed no longer holds; empty if it does."""
    if run.standing(step).status is not StepStatus.VERIFIED:
        return ""
    grounds = run.standing(step).grounds
    if grounds.path and not context.state.entry(grounds.path):
        return f"{grounds.path} is gone"
    if grounds.commit and context.state.head in run.older:
        return f"commit {grounds.commit[:12]} was undone: HEAD is a commit from before the plan"

    later_steps = run.steps[run.steps.index(step) + 1 :]
    if any(later.edits for later in later_steps):
        # Edits are expected, so only the state in which the run ends is held to this step.
        if run.status is RunStatus.COMPLETED:
            return _why_lost_in_the_end(context, grounds)
        return ""

    if grounds.path and context.state.entry(grounds.path) != grounds.entry:
        return f"{grounds.path} changed since it was verified"
    if grounds.content in ("", context.state.content) or _is_shown_again(context, grounds):
        return ""
    return "the code changed since it was verified"


def witnesses_for(context: RuleContext, is_fix: bool) -> list[str]:
    """Return the witnesses that a step accepts, whatever the work claims."""
    runs = crossruns(context).values()
    tests = [test for run in runs for test in run.witnesses]
    if not is_fix:
        tests += [test for run in runs for test in run.name_witnesses]
    return tests


def unanswered(context: RuleContext, question: Question | None) -> Question | None:
    """Return the question, unless a person has approved it."""
    if question and approval_of(context.records, question.id):
        return None
    return question


def _is_shown_again(context: RuleContext, grounds: Grounds) -> bool:
    """Return True if the results for this state show what a step showed of an earlier one."""
    if grounds.witness:
        return bool(witnesses_for(context, grounds.of_fix))
    now = gate_status(context, grounds.gate)
    if now.status is not Status.PASS or not now.record:
        return False
    if now.record.id == grounds.execution:
        return True  # the gate's result carried over
    ran = now.record.read(Execution).tests_run or 0
    return grounds.least_tests is not None and ran >= grounds.least_tests


def _why_lost_in_the_end(context: RuleContext, grounds: Grounds) -> str:
    """Return why what a step showed is not true of the final state; empty if it is."""
    required = context.policy.required_gates
    # A required gate has a rule of its own.
    if grounds.gate and grounds.gate not in required:
        if has_passed(context, grounds.gate):
            return ""
        return f"gate {grounds.gate} has not passed on the final state"
    is_tested = all(has_passed(context, name) for name in required)
    if grounds.witness and is_tested and not witnesses_for(context, grounds.of_fix):
        return "the final state has no witness"
    return ""


def _is_earlier_work(context: RuleContext, record: Record, run: Run) -> bool:
    """Return True if the run is over and the base has moved on, other than by a rebase."""
    rebased = record.target.branch == context.state.branch and not run.on_default_branch
    return not run.is_open and record.target.base != context.state.base and not rebased


def _title(run: Run) -> str:
    return f"plan {run.id[:8]}"


def _no_plan(context: RuleContext) -> Reason | Notice:
    if context.state.run_context is not RunContext.LOCAL:
        # A plan lives in the ledger of the machine where the work was done.
        message = "the policy requires a plan, and CI cannot see whether one was followed"
        return Notice(NoticeCode.PLAN_UNCHECKED, message)
    declare = command("plan", "declare", fill_in="FILE")
    reason = Reason(Code.STEP_INCOMPLETE, "plan", "the policy requires a plan")
    return reason.advised(sentence("start a runbook or declare a plan: ", declare))


def _steps_verified(context: RuleContext, run: Run) -> Statements:
    attested, late = [], []
    for step in run.steps:
        yield _row(context, run, step)
        if run.standing(step).grounds.kind is RowKind.ATTESTATION:
            attested.append(step.step_id)
        if run.standing(step).overruns:
            late.append(step.step_id)

    if attested:
        message = f"only the agent's word backs step {join_truncated(attested)} of the plan"
        yield Notice(NoticeCode.STEP_ATTESTED, message)
    if late:
        message = f"step {join_truncated(late)} of the plan overran its timeout_seconds"
        yield Notice(NoticeCode.STEP_LATE, message)
    if run.amendments:
        message = f"{_title(run)} was amended: {join_truncated(run.amendments)}"
        yield Notice(NoticeCode.PLAN_AMENDED, message)
    current = current_step(context, run)
    if current:
        yield _not_verified(context, run, current)


def _row(context: RuleContext, run: Run, step: Step) -> Row:
    now = run.standing(step)
    kind = RowKind.PLAN
    status = Status.MISSING
    if now.status is StepStatus.FAILED:
        status = Status.FAIL
    elif now.status is StepStatus.VERIFIED:
        kind = now.grounds.kind
        status = Status.PASS
        if why_stale(context, run, step):
            status = Status.STALE
    return Row(f"step {step.step_id}", status, True, kind, step.verification_method, now.record)


def _not_verified(context: RuleContext, run: Run, step: Step) -> Reason:
    now = run.standing(step)
    subject = f"step {step.step_id}"
    question = unanswered(context, now.escalation) or unanswered(context, now.question)
    if question:
        return Reason(Code.ESCALATED, subject, question.text, id=question.id)

    if now.status is StepStatus.FAILED:
        message = now.message
    else:
        message = why_stale(context, run, step) or "not verified yet"
    if step.description:
        message += f" ({step.description.strip()})"

    if now.status is StepStatus.PENDING or now.finds_evidence:
        advice = command("plan", "step", step.step_id)
    else:
        # Submitting the same evidence again would only use up an attempt.
        advice = command("plan", "step", step.step_id, fill_in="--evidence JSON")
        advice = advice.after("see what it needs (toprope plan show) and get that anew")
    return Reason(Code.STEP_INCOMPLETE, subject, message).advised(advice)


def _left_behind(context: RuleContext, run: Run) -> Statements:
    """Yield what there is to say of a run that the work is not held to."""
    step = run.open_step
    if run.is_open and step:  # two branches with a plan each were merged
        yield _not_verified(context, run, step)
    elif run.status is RunStatus.ABANDONED:
        yield from _abandoned(context, run)
    else:
        stale = current_step(context, run)
        if stale:
            message = f"{_title(run)} ({run.runbook.name}) was completed on an earlier state"
            yield Notice(NoticeCode.PLAN_EARLIER, f"{message}; step {stale.step_id} has gone stale")


def _abandoned(context: RuleContext, run: Run) -> Statements:
    step = run.open_step
    message = f"{_title(run)} ({run.runbook.name}) was abandoned"
    if step:
        message += f" at step {step.step_id}"
    message += f": {run.why_abandoned}"
    yield Notice(NoticeCode.PLAN_ABANDONED, message)

    # Abandoning a plan does not take a decision away from a person.
    escalated = step and unanswered(context, run.standing(step).escalation)
    if escalated or run.runbook.requires_human_signoff:
        yield Reason(Code.ESCALATED, _title(run), message).about(run.id, run.why_abandoned)
