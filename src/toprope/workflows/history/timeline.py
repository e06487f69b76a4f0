"""How the work got here: what was recorded on each content that it went through."""

from dataclasses import dataclass
from itertools import groupby

from toprope.core.answers import Answered, heading, standing_answers
from toprope.core.context import RuleContext
from toprope.core.details import Execution, Given, Note, Start
from toprope.core.plan import Event
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.answers import approvals_for
from toprope.core.rules.findings import QUESTION, Finding
from toprope.core.spec import Dispute, SpecRun
from toprope.core.verdict import Code, Outcome, Verdict, join_truncated
from toprope.workflows.plans.runs import EVENTS
from toprope.workflows.workspace import Workspace

MOST_RECORDS = 1000


@dataclass(frozen=True)
class Round:
    """From one edit to the next."""

    at: str
    events: tuple[str, ...]
    outcome: Outcome | None = None  # the last verdict given on it
    codes: tuple[str, ...] = ()
    current: bool = False
    start: bool = False  # the files as they were before the work


def timeline(workspace: Workspace, verdict: Verdict, context: RuleContext) -> list[Round]:
    """Return the rounds of this work, oldest first.

    `verdict` is the present one. An approval or attestation may have changed it since a verdict
    was last recorded.
    """
    state = workspace.state
    records = [
        record
        for record in workspace.ledger.records(last=MOST_RECORDS)
        if record.target.branch == state.branch
    ]
    # Records against an earlier base belong to this work only if it was started before them, and
    # then rebased.
    began = next(
        (at for at, record in enumerate(records) if record.target.base == state.base), len(records)
    )
    starts = [at for at, record in enumerate(records[: began + 1]) if record.kind is Kind.START]
    fates = _fates_of_approvals(verdict, context)
    rounds: list[Round] = []
    last = ""
    for content, group in groupby(
        records[starts[-1] if starts else began :], lambda record: record.target.content
    ):
        held = list(group)
        verdicts = [record for record in held if record.kind is Kind.VERDICT]
        outcome, codes = (
            (Outcome(verdicts[-1].name), verdicts[-1].read(Given).codes) if verdicts else (None, ())
        )
        sentences = [fates.get(record.id, "") + in_words(record) for record in held]
        events = tuple(dict.fromkeys(filter(None, sentences)))
        if events or outcome:
            rounds.append(
                Round(
                    held[0].at,
                    events,
                    outcome,
                    codes,
                    start=not rounds and held[0].kind is Kind.START,
                )
            )
            last = content
    if last == state.content:
        codes = tuple(dict.fromkeys(reason.code.value for reason in verdict.reasons))
        rounds[-1] = Round(rounds[-1].at, rounds[-1].events, verdict.verdict, codes, current=True)
    return rounds


def _fates_of_approvals(verdict: Verdict, context: RuleContext) -> dict[str, str]:
    """Return words to put before each approval that no longer holds, by its record's id."""
    standing = standing_answers(context.records)
    holding = {each.id for reason in verdict.approved for each in approvals_for(context, reason)}
    lapsed = {reason.earlier.id for reason in verdict.reasons if reason.earlier}
    # An answered question is not a version of another, though it has the same heading.
    items = [each for each in (*verdict.reasons, *verdict.approved) if each.subject != QUESTION]
    headings = tuple(map(heading, items))
    fates = {}
    for record in context.all(Kind.APPROVAL):
        if record.id in holding:
            continue
        if standing[record.name].kind is not Kind.APPROVAL:
            fates[record.id] = "since withdrawn: "
        elif record.name in lapsed or record.read(Answered).text.startswith(headings):
            fates[record.id] = "since lapsed: "
    return fates


def in_words(record: Record) -> str:
    match record.kind:
        case Kind.START:
            return f"work started{f': {task}' if (task := record.read(Start).task) else ''}"
        case Kind.EXECUTION:
            failed = record.read(Execution).failed_tests
            ended = f"{record.name} {_ENDS.get(record.status, 'could not run')}"
            if failed:
                return f"{ended}: {join_truncated(failed)}"
            return ended
        case Kind.ATTESTATION | Kind.MODEL:
            return f"{record.name} judged {record.status} by {record.source}"
        case Kind.FINDING:
            finding = record.read(Finding)
            return f"finding {'raised' if finding.open else 'resolved'}: {finding.summary}"
        case Kind.EXPLANATION:
            return f"the agent explained {record.name}"
        case Kind.ESCALATION:
            return f"handed to a person: {record.read(Note).text}"
        case Kind.SPEC | Kind.SPEC_RUN | Kind.DISPUTE:
            return _of_spec_tests(record)
        case Kind.APPROVAL | Kind.REJECTION | Kind.WITHDRAWAL:
            return _of_answer(record)
        case Kind.EVENT if record.name == EVENTS:
            return _of_plan(record.read(Event), record.status)
    return ""


def _of_answer(record: Record) -> str:
    answer = record.read(Answered)
    if record.kind is Kind.WITHDRAWAL:
        return f"{record.source} withdrew the answer to {answer.text}"
    if record.kind is Kind.REJECTION and answer.text.startswith(Code.ESCALATED):
        return f"{record.source} answered: {answer.words}"
    if record.kind is Kind.REJECTION:
        return f"{record.source} rejected {record.name}: {answer.words}"
    if answer.text.startswith((Code.REVIEW_FAILED, Code.STALE)):
        return f"{record.source} overruled the review: {answer.words}"
    return f"{record.source} approved {answer.text}"


def _of_spec_tests(record: Record) -> str:
    if record.kind is Kind.DISPUTE:
        return f"the agent disputed {record.read(Dispute).test}"
    if record.authority is Authority.MODEL:
        return "spec tests were written"
    if record.kind is Kind.SPEC_RUN and record.read(SpecRun).results:
        return f"the spec tests {_ENDS.get(record.status, 'could not run')}"
    return ""


def _of_plan(event: Event, status: Status | None) -> str:
    said = event.reason.partition("\n")[0]
    match event.action_type:
        case "step.complete":
            return f"step {event.step_id} {_STEP_ENDS[status]}: {said}"
        case "scope":
            if event.decision == "deny":
                return f"denied: {event.tool}"
            return f"out of scope, in shadow mode: {event.tool}"
    return ": ".join(filter(None, (_PLAN_EVENTS.get(event.action_type, event.action_type), said)))


_ENDS: dict[Status | None, str] = {
    Status.PASS: "passed",
    Status.FAIL: "failed",
    Status.DRIFT: "saw the tree move while it ran",
}
_STEP_ENDS = {
    Status.PASS: "passed",
    Status.FAIL: "failed",
    Status.BLOCKED: "was blocked",
    None: "was incomplete",
}
_PLAN_EVENTS = {
    "plan.declared": "plan declared",
    "run.start": "runbook started",
    "plan.amended": "plan amended",
    "run.suspend": "plan suspended",
    "run.abandon": "plan abandoned",
}
