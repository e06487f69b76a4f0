"""A person's answers as records. Each is named by its item's id, and the last one rules."""

from collections.abc import Sequence

from toprope.core.records import ANSWERS, Kind, Record
from toprope.core.verdict import Answer, AnswerKind, DecidedTest, Reason
from toprope.values import dataclass

MOST_LINES_KEPT = 60
LONGEST_LINE_KEPT = 200

_KINDS = {
    Kind.APPROVAL: AnswerKind.APPROVED,
    Kind.REJECTION: AnswerKind.REJECTED,
    Kind.WITHDRAWAL: AnswerKind.WITHDRAWN,
}


@dataclass(frozen=True)
class Answered:
    """What a person was asked, and their words. An approval of an early release has only `text`."""

    text: str = ""  # the item's code, subject and message
    words: str = ""
    tests: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()  # see `edited_lines`
    decided: tuple[DecidedTest, ...] = ()
    findings: tuple[str, ...] = ()  # those of an overruled review


def heading(reason: Reason) -> str:
    """Return how `Answered.text` starts for this item, and for every other version of it."""
    return f"{reason.code}: {reason.subject}: "


def edited_lines(reason: Reason) -> tuple[str, ...]:
    """Return the first lines that an item's edit adds or removes."""
    lines = []
    for line in reason.edit.split("\n"):
        if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")):
            lines.append(line[:LONGEST_LINE_KEPT])
    return tuple(lines[:MOST_LINES_KEPT])


def standing_answers(records: Sequence[Record]) -> dict[str, Record]:
    """Return the last answer to each item, oldest first."""
    answers: dict[str, Record] = {}
    for record in records:
        if record.kind in ANSWERS:
            answers.pop(record.name, None)
            answers[record.name] = record
    return answers


def last_answer(records: Sequence[Record], id: str) -> Record | None:
    for record in reversed(records):
        if record.name == id and record.kind in ANSWERS:
            return record
    return None


def approval_of(records: Sequence[Record], id: str) -> Record | None:
    """Return the approval of this id, unless it was withdrawn or the item rejected since."""
    record = last_answer(records, id)
    if record and record.kind is Kind.APPROVAL:
        return record
    return None


def as_answer(record: Record) -> Answer:
    words = record.read(Answered).words
    return Answer(_KINDS[record.kind], record.name, record.source, record.at, words)


def in_words(answer: Answer) -> str:
    """Return who answered and how, with their words in quotes."""
    deed = f"{answer.by} {answer.kind} this"
    if answer.kind is AnswerKind.WITHDRAWN:
        deed = f"{answer.by} withdrew their answer"
    if answer.words:
        return f'{deed}, and says: "{answer.words}"'
    return deed
