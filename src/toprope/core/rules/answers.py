"""What a person's answers make of a reason: approved, sent back, or asked again."""

from collections.abc import Collection, Iterator, Sequence

from toprope.core.advice import VERIFY, explain_command, sentence
from toprope.core.answers import (
    Answered,
    approval_of,
    as_answer,
    edited_lines,
    heading,
    in_words,
    last_answer,
    standing_answers,
)
from toprope.core.context import RuleContext
from toprope.core.records import Kind, Record
from toprope.core.rules import disputes
from toprope.core.rules.findings import QUESTION
from toprope.core.verdict import (
    AnswerKind,
    Code,
    DecidedTest,
    Notice,
    NoticeCode,
    Reason,
    counted,
    join_truncated,
)
from toprope.values import replace

MOST_CHANGES = 8

_NOT_EXAMINED = (Code.STALE, Code.GATE_MISSING, Code.GATE_BLOCKED, Code.DRIFT)


def approvals_for(context: RuleContext, reason: Reason) -> list[Record]:
    """Return the approvals that together cover the whole reason; none if they leave a part."""
    own = approval_of(context.records, reason.id)
    if own and not _has_other_steps(own.read(Answered).decided, reason.decided):
        return [own]
    by_dispute = disputes.approval_by_dispute(context, reason)
    if by_dispute:
        return [by_dispute]
    return _approvals_by_test(context, reason)


def rejection_of(context: RuleContext, reason: Reason) -> Record | None:
    """Return the rejection that holds for a reason. A question's holds until the work changes."""
    record = last_answer(context.records, reason.id)
    if not record or record.kind is not Kind.REJECTION:
        return None
    if reason.code is Code.ESCALATED and record.target.content != context.state.content:
        return None
    if _has_other_steps(record.read(Answered).decided, reason.decided):
        return None
    return record


def overlaps(answered: Answered, reason: Reason) -> bool:
    """Return True if an answer has a test of this item, perhaps with more or fewer assertions."""
    theirs = {test.key: test for test in answered.decided}
    for test in reason.decided:
        other = theirs.get(test.key)
        if other and (_covers(other, test) or _covers(test, other)):
            return True
    return False


def sent_back(reason: Reason, rejection: Record) -> Reason:
    """Return an item as the agent's work, with the person's words."""
    answer = as_answer(rejection)
    message = f"{in_words(answer)} (it was {reason.code}: {reason.message})"
    advice = VERIFY.after("undo the edit, or alter it as the person says")
    if reason.code is Code.DISPUTED:
        message = f'{answer.by} holds the test to be right, and says: "{answer.words}"'
        advice = VERIFY.after("leave the test as it is and fix the code")
    elif reason.code is Code.ESCALATED:
        message = f'{answer.by} answered: "{answer.words}" (the question was: {reason.message})'
        advice = VERIFY.after("change the work as the person says")
        if reason.subject == QUESTION:
            advice = sentence(advice, "; if it needs no change: ", explain_command(reason.id))
    item = replace(reason, code=Code.REJECTED, message=message, answer=answer, explanation="")
    return replace(item, needs_approval=None, disclosable=None).advised(advice)


def with_earlier(context: RuleContext, reason: Reason, in_use: Collection[str]) -> Reason:
    """Return an open item with the last answer to an earlier version of it, if there was one.

    `in_use` has the ids of the verdict's items, and of the approvals that cover any.
    """
    if reason.subject == QUESTION:
        return reason
    for record in reversed(standing_answers(context.records).values()):
        if record.name != reason.id and record.name in in_use:
            continue
        if not _is_about(context, record, reason):
            continue
        if record.kind is Kind.WITHDRAWAL:
            break
        changed = _changes(record.read(Answered), reason)
        return replace(reason, earlier=replace(as_answer(record), changed=changed))
    return reason


def answer_notices(reasons: Sequence[Reason]) -> Iterator[Notice]:
    """Yield what the items' `answer` and `earlier` say, for readers that know only notices."""
    for reason in reasons:
        item = f"{reason.code} [{reason.id}] {reason.subject}"
        if reason.answer and reason.answer.words and reason.code is not Code.REJECTED:
            yield Notice(NoticeCode.ANSWERED, f"{item}: {in_words(reason.answer)}")
        if reason.earlier:
            code = NoticeCode.ANSWERED
            if reason.earlier.kind is AnswerKind.APPROVED:
                code = NoticeCode.APPROVAL_LAPSED
            changed = join_truncated(reason.earlier.changed)
            yield Notice(code, f"{item}: {earlier_in_words(reason)}. Since then: {changed}")


def rejections_in_doubt(
    context: RuleContext, reasons: Sequence[Reason], in_use: Collection[str]
) -> Iterator[Notice]:
    """Yield the words of this work's rejections while no run has shown if their edit is gone."""
    gates = context.policy.gates.local
    if not any(reason.code in _NOT_EXAMINED and reason.subject in gates for reason in reasons):
        return
    shown = {reason.earlier.id for reason in reasons if reason.earlier}
    for id, record in standing_answers(context.records).items():
        if record.kind is not Kind.REJECTION or id in in_use or id in shown:
            continue
        answered = record.read(Answered)
        if answered.tests and _is_of_this_work(context, record):
            message = f"[{id}] {answered.text}: {in_words(as_answer(record))}"
            yield Notice(
                NoticeCode.ANSWERED, f"{message}. That holds unless it was undone or altered"
            )


def earlier_in_words(reason: Reason) -> str:
    earlier = reason.earlier
    assert earlier
    if earlier.kind is AnswerKind.APPROVED:
        return f"the approval that {earlier.by} gave at {earlier.at} has lapsed"
    return f'{earlier.by} rejected an earlier version, and said: "{earlier.words}"'


def _approvals_by_test(context: RuleContext, reason: Reason) -> list[Record]:
    """Return approvals that cover each of the reason's tests, perhaps given for other items."""
    uncovered = list(reason.decided)
    found = []
    for record in reversed(standing_answers(context.records).values()):
        if not uncovered:
            break
        if record.kind is not Kind.APPROVAL:
            continue
        approved = {test.key: test for test in record.read(Answered).decided}
        left = [test for test in uncovered if not _covers(approved.get(test.key), test)]
        if left != uncovered:
            found.append(record)
        uncovered = left
    if uncovered:
        return []
    return found


def _has_other_steps(approved: Sequence[DecidedTest], now: Sequence[DecidedTest]) -> bool:
    """Return True if a test differs in what no id covers, such as a constant behind a constant."""
    keys = {test.key for test in approved}
    versions = {(test.key, test.steps) for test in approved}
    return any(test.key in keys and (test.key, test.steps) not in versions for test in now)


def _covers(approved: DecidedTest | None, now: DecidedTest) -> bool:
    """Return True if the test is the approved one, with at most more assertions or a longer end.

    An added assertion can have side effects, so the old test must also still fail as it did.
    """
    if not approved or approved.setting != now.setting:
        return False
    matched = 0
    for step in now.steps:
        if step == approved.steps[matched]:
            matched += 1
        elif step not in now.assertions:
            return False
        if matched == len(approved.steps):
            return True
    return False


def _is_of_this_work(context: RuleContext, record: Record) -> bool:
    is_on_branch = record.target.branch == context.state.branch
    return is_on_branch and disputes.is_of_this_work(record, context.state)


def _is_about(context: RuleContext, record: Record, reason: Reason) -> bool:
    """Return True if an answer was given in this work, to some version of this item."""
    if not _is_of_this_work(context, record):
        return False
    answered = record.read(Answered)
    if answered.text.startswith(heading(reason)):
        return True
    if record.kind is Kind.APPROVAL and answered.text.startswith(Code.DISPUTED):
        return False  # that approval still holds, for its own test
    return not set(answered.tests).isdisjoint(reason.tests)


def _changes(answered: Answered, reason: Reason) -> tuple[str, ...]:
    """Return how an item differs from the one that was answered."""
    changes = []
    if answered.tests:
        added = _lacking(reason.tests, answered.tests)
        if added:
            changes.append(f"it also covers {join_truncated(added)}")
    if answered.lines:
        lines = edited_lines(reason)
        changes += [_line_change(line, "no longer") for line in _lacking(answered.lines, lines)]
        changes += [_line_change(line, "now") for line in _lacking(lines, answered.lines)]
    if len(changes) > MOST_CHANGES:
        changes[MOST_CHANGES:] = [counted(len(changes) - MOST_CHANGES, "more line")]
    return tuple(changes) or ("the edit, or what it rests on, has changed",)


def _lacking(these: Sequence[str], those: Sequence[str]) -> list[str]:
    known = set(those)
    return [each for each in these if each not in known and each.strip("+- \t")]


def _line_change(line: str, when: str) -> str:
    verb = "adds" if line.startswith("+") else "removes"
    return f"the edit {when} {verb} `{line[1:].strip()}`"
