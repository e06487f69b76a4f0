"""Submitting evidence for a step. Nothing is refused for its keys; every answer says what next."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from toprope.checks.plans.submission import Gap, accumulated, gap_in, masked_evidence
from toprope.checks.plans.verifiers.contract import Answer, Failed, Inquiry, Result, Verifier
from toprope.core.codec import did_you_mean
from toprope.core.plan import Event, Grounds, Question, Run, RunStatus, Standing, Step, StepStatus
from toprope.core.records import Status
from toprope.core.rules.plans import unanswered, why_stale
from toprope.core.verdict import ID_LENGTH, RowKind, counted
from toprope.system.errors import Refusal
from toprope.system.output import masked
from toprope.workflows.plans.runs import advanced, keep, note, own_run
from toprope.workflows.plans.scope import changing_plans
from toprope.workflows.plans.views import (
    ResultView,
    RunView,
    StepGuide,
    Viewer,
    result_of,
    step_command,
)
from toprope.workflows.progress import Progress, silent, stage
from toprope.workflows.verify import Request, verify
from toprope.workflows.workspace import Workspace

_RECORDED_AS = {
    Answer.PASSED: Status.PASS,
    Answer.FAILED: Status.FAIL,
    Answer.BLOCKED: Status.BLOCKED,
}


@dataclass(frozen=True)
class StepReply:
    status: Answer
    missing: list[str]
    wanted_by: Mapping[str, list[str]]
    hints: list[str]
    message: str
    next: str
    kind: RowKind | None  # what a pass rests on
    out_of_turn: bool
    plan_id: str
    step_id: str
    verification_result: ResultView
    run: RunView
    current: StepGuide | None


@dataclass(frozen=True)
class _Outcome:
    run: Run
    result: Result
    gap: Gap = field(default_factory=Gap)
    out_of_turn: bool = False
    record: str = ""


def submit(
    workspace: Workspace,
    step_id: str,
    evidence: Mapping[str, Any],
    run_id: str = "",
    progress: Progress = silent,
) -> StepReply:
    accumulated({}, evidence)
    was_current = _run_gates_for(workspace, step_id, evidence, run_id, progress)
    with changing_plans(workspace), stage(progress, f"step {step_id}"):
        began, view = time.monotonic(), Viewer(workspace, own_run(workspace, run_id))
        step = next((step for step in view.run.steps if step.step_id == step_id), None)
        # By the gates' new results, a stale step may hold again and so be current no longer.
        is_its_turn = step == view.current or (was_current and view.has_passed(step_id))
        if step and is_its_turn and view.run.status is not RunStatus.SUSPENDED:
            outcome = _in_turn(workspace, view, step, evidence)
        else:
            outcome = _out_of_turn(view, step, step_id, evidence)
        outcome = _recorded(workspace, outcome, step, evidence) if step else outcome
        after, result, gap = Viewer(workspace, outcome.run), outcome.result, outcome.gap
    message, latency_ms = masked(result.message), round(1000 * (time.monotonic() - began))
    return StepReply(
        result.answer,
        list(gap.missing),
        gap.missing,
        gap.hints,
        message,
        _then(after) if result.answer is Answer.PASSED else result.next,
        result.grounds.kind if result.answer is Answer.PASSED else None,
        outcome.out_of_turn,
        after.run.id,
        step_id,
        result_of(
            result.answer, "\n".join([message, *gap.hints]), step, outcome.record, latency_ms
        ),
        after.summary(),
        after.guide(),
    )


def _run_gates_for(
    workspace: Workspace, step_id: str, sent: Mapping[str, Any], run_id: str, progress: Progress
) -> bool:
    """Run the gates that are due, if their results are the current step's evidence.

    Returns True if that is this step. The plans are not locked, so heartbeats get through.
    """
    workspace.require_policy()
    view = Viewer(workspace, own_run(workspace, run_id))
    step = view.current
    if not step:
        return False
    # An earlier step that has only gone stale may hold again, and need not be submitted again.
    if step.step_id != step_id and view.run.standing(step).status is not StepStatus.VERIFIED:
        return False
    verifier = view.known.verifiers.get(step.verification_method)
    if not verifier or not verifier.runs_gates or not verifier.is_to_find(sent):
        return False
    gates = list(workspace.policy.gates.local)
    if step.expect.get("gate"):
        gates = [name for name in gates if name == step.expect["gate"]]
    verify(workspace, Request(gates=gates), progress)
    return step.step_id == step_id


def _in_turn(workspace: Workspace, view: Viewer, step: Step, sent: Mapping[str, Any]) -> _Outcome:
    now = view.run.standing(step)
    now = replace(now, evidence=accumulated(now.evidence, sent))
    if question := unanswered(view.case, now.escalation):
        result = Result(
            Answer.BLOCKED, question.text, f"a person decides: toprope approve {question.id}"
        )
        return _Outcome(view.run.with_standing(step, now), result)
    if now.escalation:  # a person has let it go on
        now = replace(now, escalation=None, failures=0, started_at=time.time())
    run = view.run.with_standing(step, now)
    if not (verifier := view.known.verifiers.get(step.verification_method)):
        return _Outcome(
            run,
            Result(Answer.BLOCKED, view.known.why_unknown(step.verification_method), "install it"),
        )
    now = replace(now, finds_evidence=bool(verifier.find))
    if verifier.find and verifier.is_to_find(sent):
        try:
            expect = verifier.expect.model_validate(step.expect)
            value = verifier.find(expect, _inquiry(workspace, run, step))
        except Failed as failure:
            return _not_found(run, step, verifier, failure)
        now = replace(now, evidence=accumulated(now.evidence, {verifier.finds[0]: value}))
    run = run.with_standing(step, now)
    gap = gap_in(now.evidence, sent, step, run.runbook.source, verifier)
    if gap.missing:
        command = step_command(step, gap.missing, verifier)
        return _Outcome(run, Result(Answer.INCOMPLETE, gap.message, command), gap)
    if _is_late(step, now):
        message = (
            f"step {step.step_id} ran out of time: its timeout_seconds is {step.timeout_seconds}"
        )
        result = Result(
            Answer.FAILED,
            message,
            "its clock starts again now; see that it still holds, and submit it",
        )
        now = replace(now, overruns=now.overruns + 1, started_at=time.time())
    else:
        result = _look(workspace, verifier, run, step)
    now, result = _attempted(step, now, result)
    return _Outcome(advanced(run.with_standing(step, now)), result, gap)


def _not_found(run: Run, step: Step, verifier: Verifier, failure: Failed) -> _Outcome:
    """Return the outcome where the verifier finds no evidence yet. That is no attempt."""
    kept = accumulated(run.standing(step).evidence, dict.fromkeys(verifier.finds))
    gap = gap_in(kept, {}, step, run.runbook.source, verifier)
    fix = f"{failure.fix}, then: {step_command(step, gap.missing, verifier)}"
    return _Outcome(run, Result(Answer.INCOMPLETE, failure.message, fix), gap)


def _is_late(step: Step, now: Standing) -> bool:
    """Return True if the step has run past its timeout.

    The clock is for the agent's work: not for a wait on a person, or for verifying again what has
    gone stale.
    """
    if not step.timeout_seconds or not now.started_at:
        return False
    if now.ended_at or now.question:
        return False
    return time.time() > now.started_at + step.timeout_seconds


def _inquiry(workspace: Workspace, run: Run, step: Step) -> Inquiry:
    return Inquiry(
        workspace.git,
        workspace.ledger,
        workspace.context(),
        run,
        step,
        workspace.read_base,
        workspace.changed_since,
    )


def _look(workspace: Workspace, verifier: Verifier, run: Run, step: Step) -> Result:
    inquiry = _inquiry(workspace, run, step)
    try:
        evidence = verifier.evidence.model_validate(run.standing(step).evidence)
        result = verifier.check(evidence, verifier.expect.model_validate(step.expect), inquiry)
        if not isinstance(result, Result):
            raise TypeError("it gave no Result")
    except Refusal as refusal:
        answer = Answer.FAILED if isinstance(refusal, Failed) else Answer.BLOCKED
        return Result(
            answer, refusal.message, refusal.fix or "put that right, then submit this step again"
        )
    except Exception as error:  # it may be anybody's code, and what was sent must be kept
        return Result(
            Answer.BLOCKED,
            f"the verifier {verifier.name} broke: {error!r}",
            "report it to its author",
        )
    return result


def _attempted(step: Step, now: Standing, result: Result) -> tuple[Standing, Result]:
    now = replace(now, question=result.question)
    if result.answer is Answer.PASSED:
        now = replace(
            now,
            attempts=now.attempts + 1,
            failures=0,
            message=masked(result.message),
            ended_at=time.time(),
        )
        return replace(now, status=StepStatus.VERIFIED, grounds=result.grounds), result
    if result.answer is not Answer.FAILED:
        return now, result
    now = replace(
        now, status=StepStatus.FAILED, attempts=now.attempts + 1, failures=now.failures + 1
    )
    now = replace(now, message=masked(result.message), grounds=Grounds())
    if step.most_attempts is None:
        return now, result
    if left := max(0, step.most_attempts - now.failures):
        limit = f"on_fail: {step.on_fail} leaves {counted(left, 'more attempt')}"
        return now, replace(result, message=f"{result.message} ({limit})")
    limit = f"on_fail: {step.on_fail} allows {counted(step.most_attempts, 'attempt')}"
    question = Question(
        os.urandom(ID_LENGTH // 2).hex(), f"{now.message} ({limit}, so it is escalated to a person)"
    )
    fix = f"a person decides whether to go on: toprope approve {question.id}"
    return replace(now, escalation=question), Result(Answer.FAILED, question.text, fix)


def _out_of_turn(
    view: Viewer, step: Step | None, step_id: str, sent: Mapping[str, Any]
) -> _Outcome:
    run, current, fix = view.run, view.current, _then(view)
    if run.status is RunStatus.ABANDONED:
        message, fix = f"this plan was abandoned: {run.why_abandoned}", "toprope plan declare FILE"
    elif run.status is RunStatus.SUSPENDED:
        message, fix = "this plan is suspended: its heartbeat ran out", "toprope plan heartbeat"
    elif not step:
        hint = did_you_mean(step_id[:100], [one.step_id for one in run.steps])
        message = f"the plan has no step {step_id[:100]!r}{hint}"
    elif current and run.steps.index(current) < run.steps.index(step):
        why = (
            f"has gone stale: {stale}"
            if (stale := why_stale(view.case, run, current))
            else "is not verified yet"
        )
        message = (
            f"step {step_id} is out of order: step {current.step_id} comes before it and {why}"
        )
    else:
        now = run.standing(step)
        run = run.with_standing(
            step, replace(now, evidence=accumulated(now.evidence, {**sent, **now.evidence}))
        )
        message = f"step {step_id} is already verified"
        if all(
            now.evidence.get(name, value) == value for name, value in masked_evidence(sent).items()
        ):
            return _Outcome(
                run, Result(Answer.PASSED, message, grounds=now.grounds), out_of_turn=True
            )
        message += ", with other evidence"
    return _Outcome(run, Result(Answer.BLOCKED, message, fix), out_of_turn=True)


def _recorded(
    workspace: Workspace, outcome: _Outcome, step: Step, sent: Mapping[str, Any]
) -> _Outcome:
    answer, run = outcome.result.answer, outcome.run
    decision = "allow" if answer is Answer.PASSED and not outcome.out_of_turn else "deny"
    event = Event(
        "step.complete",
        run.id,
        step.step_id,
        decision,
        masked(outcome.result.message),
        "",
        masked_evidence(sent),
    )
    record = note(
        workspace, event, Status.BLOCKED if outcome.out_of_turn else _RECORDED_AS.get(answer)
    )
    now = run.standing(step)
    attempt = not outcome.out_of_turn and answer in (Answer.PASSED, Answer.FAILED)
    now = replace(
        now, evidence=masked_evidence(now.evidence), record=record.id if attempt else now.record
    )
    return replace(outcome, run=keep(workspace, run.with_standing(step, now)), record=record.id)


def _then(view: Viewer) -> str:
    guide = view.guide()
    if not guide:
        return "the plan is complete: toprope verify"
    return step_command(guide, guide.needs, guide.verifier)
