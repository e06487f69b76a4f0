"""Every step of the plan is verified, and what it rests on still holds."""

from shlex import quote

from toprope.evidence.case import Case, Statements
from toprope.evidence.plan import Question, Run, RunStatus, Step, StepStatus
from toprope.evidence.records import Kind, Record, Status
from toprope.evidence.rules.crossrun import witnesses_of
from toprope.evidence.rules.gates import standing
from toprope.evidence.state import Venue
from toprope.evidence.verdict import Code, Notice, Reason, Row, RowKind, some


def plan_complete(case: Case) -> Statements:
    runs = runs_of(case)
    ruling = ruling_run(runs)
    for run in runs:
        yield from _steps_verified(case, run) if run is ruling else _left_behind(case, run)
        if run.runbook.requires_human_signoff and run.status is RunStatus.COMPLETED:
            message = f"every step of {run.runbook.name!r} has passed, and it requires a person's sign-off"
            yield Reason(Code.ESCALATED, f"plan {run.id[:8]}", message).about(run.id, case.state.content)
    if ruling or not case.policy.plans.required:
        return
    if case.state.venue is Venue.LOCAL:
        fix = "start a runbook or declare a plan: toprope plan declare FILE"
        yield Reason(Code.STEP_INCOMPLETE, "plan", "the policy requires a plan", fix)
    else:  # a plan lives in the ledger of the machine where the work was done
        yield Notice("plan-unchecked", "the policy requires a plan, and CI cannot see whether one was followed")


def runs_of(case: Case) -> list[Run]:
    """This work's runs, oldest first."""
    latest = {record.name: record for record in case.all(Kind.PLAN)}
    runs = [run for record in latest.values() if not _is_history(case, record, run := record.read(Run))]
    return sorted(runs, key=lambda run: run.started_at)


def ruling_run(runs: list[Run]) -> Run | None:
    """The run that the work is held to: the open one, or else the last that was completed."""
    kept = [run for run in runs if run.is_open] or [run for run in runs if run.status is RunStatus.COMPLETED]
    return kept[-1] if kept else None


def current_step(case: Case, run: Run) -> Step | None:
    """The first step that has not passed or has gone stale."""
    waiting = (s for s in run.steps if run.standing(s).status is not StepStatus.VERIFIED or why_stale(case, run, s))
    return next(waiting, None)


def why_stale(case: Case, run: Run, step: Step) -> str:
    """Why a step that passed holds no longer; empty if it does."""
    grounds = run.standing(step).grounds
    if run.standing(step).status is not StepStatus.VERIFIED:
        return ""
    if grounds.path and not case.state.entry(grounds.path):
        return f"{grounds.path} is gone"
    if grounds.commit and case.state.head in run.older:
        return f"commit {grounds.commit[:12]} was undone: HEAD is a commit from before the plan"
    if any(later.edits for later in run.steps[run.steps.index(step) + 1 :]):
        return _lost_in_the_end(case, run, step) if run.status is RunStatus.COMPLETED else ""
    if grounds.path and case.state.entry(grounds.path) != grounds.entry:
        return f"{grounds.path} changed since it was verified"
    if grounds.content in ("", case.state.content):
        return ""
    now = standing(case, grounds.gate)
    carried_over = now.status is Status.PASS and now.record and now.record.id == grounds.execution
    return "" if carried_over else "the code changed since it was verified"


def unanswered(case: Case, question: Question | None) -> Question | None:
    return question if question and not case.all(Kind.APPROVAL, question.id) else None


def _lost_in_the_end(case: Case, run: Run, step: Step) -> str:
    """Later steps were expected to edit. What this step showed must still be true of where they ended."""
    grounds = run.standing(step).grounds
    if grounds.gate and grounds.gate not in case.policy.required_gates:  # a required gate has a rule of its own
        passed = standing(case, grounds.gate).status is Status.PASS
        return "" if passed else f"gate {grounds.gate} has not passed on the final state"
    tested = all(standing(case, name).status is Status.PASS for name in case.policy.required_gates)
    return "the final state has no witness" if grounds.witness and tested and not witnesses_of(case) else ""


def _is_history(case: Case, record: Record, run: Run) -> bool:
    """A run that is over belongs to earlier work once the base has moved on. A rebase moves the base, too."""
    rebased = record.target.branch == case.state.branch and not run.on_default_branch
    return not run.is_open and record.target.base != case.state.base and not rebased


def _steps_verified(case: Case, run: Run) -> Statements:
    for step in run.steps:
        yield _row(case, run, step)
    if attested := [s.step_id for s in run.steps if run.standing(s).grounds.kind is RowKind.ATTESTATION]:
        yield Notice("step-attested", f"only the agent's word backs step {some(attested)} of the plan")
    if late := [step.step_id for step in run.steps if run.standing(step).overruns]:
        yield Notice("step-late", f"step {some(late)} of the plan overran its timeout_seconds")
    if run.amendments:
        yield Notice("plan-amended", f"plan {run.id[:8]} was amended: {some(run.amendments)}")
    if current := current_step(case, run):
        yield _not_verified(case, run, current)


def _row(case: Case, run: Run, step: Step) -> Row:
    now, name = run.standing(step), f"step {step.step_id}"
    if now.status is StepStatus.VERIFIED:
        status = Status.STALE if why_stale(case, run, step) else Status.PASS
        return Row(name, status, True, now.grounds.kind, step.verification_method, now.record)
    status = Status.FAIL if now.status is StepStatus.FAILED else Status.MISSING
    return Row(name, status, True, RowKind.PLAN, step.verification_method, now.record)


def _not_verified(case: Case, run: Run, step: Step) -> Reason:
    now, subject = run.standing(step), f"step {step.step_id}"
    if question := unanswered(case, now.escalation) or unanswered(case, now.question):
        return Reason(Code.ESCALATED, subject, question.text, id=question.id)
    why = why_stale(case, run, step) or (now.message if now.status is StepStatus.FAILED else "not verified yet")
    message = f"{why} ({step.description.strip()})" if step.description else why
    submit = f"toprope plan step {quote(step.step_id)}"
    if now.status is not StepStatus.PENDING:  # with the evidence that it has, that would only use up an attempt
        submit = f"see what it needs (toprope plan show) and get that anew, then: {submit} --evidence JSON"
    return Reason(Code.STEP_INCOMPLETE, subject, message, submit)


def _left_behind(case: Case, run: Run) -> Statements:
    plan, step = f"plan {run.id[:8]} ({run.runbook.name})", run.open_step
    if run.is_open and step:  # branches with a plan each were joined
        yield _not_verified(case, run, step)
    elif run.status is RunStatus.ABANDONED:
        message = f"{plan} was abandoned{f' at step {step.step_id}' if step else ''}: {run.why_abandoned}"
        yield Notice("plan-abandoned", message)
        escalated = step and unanswered(case, run.standing(step).escalation)
        if escalated or run.runbook.requires_human_signoff:  # walking away does not take a decision from a person
            yield Reason(Code.ESCALATED, f"plan {run.id[:8]}", message).about(run.id, run.why_abandoned)
    elif stale := current_step(case, run):
        yield Notice("plan-earlier", f"{plan} was completed on an earlier state; step {stale.step_id} has gone stale")
