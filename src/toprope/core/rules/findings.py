"""Rules: no finding is open, and no question waits for a person."""

from toprope.core.advice import command
from toprope.core.answers import Answered, approval_of, last_answer, standing_answers
from toprope.core.context import RuleContext, Statements
from toprope.core.details import Note
from toprope.core.records import Kind, Record
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, join_truncated
from toprope.values import dataclass

REPAIRS_BEFORE_ESCALATION = 2
QUESTION = "decision"  # the subject of what the agent itself escalates


@dataclass(frozen=True)
class Finding:
    """The whole of a finding as it now stands. Its record's name is its id."""

    summary: str
    raised_on: str  # the content that it was last found in
    path: str = ""
    line: int | None = None
    open: bool = True
    failed_repairs: int = 0
    repaired: bool = False  # resolved by a change, not by a reason
    resolution: str = ""


def findings_of(context: RuleContext) -> dict[str, Finding]:
    return {record.name: record.read(Finding) for record in context.all(Kind.FINDING)}


def is_open(finding: Finding, content: str) -> bool:
    """Return True if the finding is open on this content. Undoing a repair reopens it."""
    return finding.open or (finding.repaired and finding.raised_on == content)


def findings_closed(context: RuleContext) -> Statements:
    for id, finding in findings_of(context).items():
        if _is_overruled(context, id):
            continue
        subject = f"finding {id}"
        if finding.failed_repairs >= REPAIRS_BEFORE_ESCALATION:
            message = f"{finding.summary} (it outlasted {finding.failed_repairs} repairs)"
            reason = Reason(Code.ESCALATED, subject, message, path=finding.path, line=finding.line)
            yield reason.about(finding.summary, finding.raised_on, finding.failed_repairs)
        elif is_open(finding, context.state.content):
            reason = Reason(
                Code.FINDING_OPEN, subject, finding.summary, path=finding.path, line=finding.line
            )
            yield reason.advised(command("finding", "resolve", id).after("repair it"))
        elif not finding.repaired and finding.raised_on == context.state.content:
            message = f"{subject} ({finding.summary}) was dismissed: {finding.resolution}"
            yield Notice(NoticeCode.FINDING_DISMISSED, message)


def nothing_escalated(context: RuleContext) -> Statements:
    for record in context.all(Kind.ESCALATION):
        question = Reason(Code.ESCALATED, QUESTION, record.read(Note).text, id=record.name)
        answer = last_answer(context.records, record.name)
        if not answer or answer.kind is Kind.WITHDRAWAL:
            yield question
        elif answer.kind is Kind.REJECTION:
            yield from _after_answer(context, question, answer)
        elif answer.target.base == context.state.base:  # earlier work's is not worth a row
            yield question


def _after_answer(context: RuleContext, question: Reason, answer: Record) -> Statements:
    """Yield the question until the agent has acted on the answer, and then what was said."""
    reply = ""
    for record in context.records[context.records.index(answer) :]:
        if record.kind is Kind.EXPLANATION and record.name == question.id:
            reply = record.read(Note).text
    if not reply and answer.target.content == context.state.content:
        yield question
    elif answer.target.base == context.state.base:
        words = answer.read(Answered).words
        message = f'{answer.source} answered: "{words}" (the question was: {question.message}). '
        if reply:
            message += f"The agent says: {reply}"
        else:
            message += "The work has changed since; nothing checks that it follows the answer"
        yield Notice(NoticeCode.ANSWERED, message)


def _is_overruled(context: RuleContext, id: str) -> bool:
    """Return True if a person has overruled the review that raised this finding."""
    for answer in standing_answers(context.records).values():
        if answer.kind is Kind.APPROVAL and id in answer.detail.get("findings", ()):
            return True
    return False


def unsealed_named(context: RuleContext) -> Statements:
    names = []
    for record in context.records:
        if not record.unsealed:
            continue
        if record.kind is Kind.START and record.target.branch == context.state.branch:
            names.append("the pin")
        is_item = record.kind in (Kind.FINDING, Kind.ESCALATION)
        if is_item and not approval_of(context.records, record.name):
            names.append(f"{record.kind} {record.name}")
    if names:
        message = f"taken over from a ledger whose seals no longer held: {join_truncated(names, 8)}"
        yield Notice(NoticeCode.UNSEALED, message)
