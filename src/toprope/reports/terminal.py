"""A verdict as text: a table for a person at a terminal, and the fewest lines for an agent."""

import os
from collections.abc import Callable, Iterator
from typing import TextIO

from toprope.core.decide import is_for_a_person
from toprope.core.records import Status
from toprope.core.rules.answers import earlier_in_words
from toprope.core.verdict import (
    HOLLOW_WORK,
    Code,
    Outcome,
    Reason,
    Row,
    TestCounts,
    Verdict,
    counted,
    join_truncated,
)
from toprope.reports.lines import one_entry
from toprope.store.folder import FOLDER
from toprope.system.output import printable

HEADLINES = {
    Outcome.READY: "READY FOR HUMAN GATE",
    Outcome.NOT_READY: "NOT READY",
    Outcome.BLOCKED: "BLOCKED",
    Outcome.NEEDS_HUMAN: "NEEDS HUMAN",
}
MOST_REASONS = 12
MOST_DIFFERENCES = 2
VERIFYING = "A verify is running in this work tree, so this may soon change."

_GREEN, _RED, _YELLOW, _BOLD, _DIM = "32", "31", "33", "1", "2"
_COLOURS = {Status.PASS: _GREEN, Status.FAIL: _RED, Outcome.READY: _GREEN, Outcome.NOT_READY: _RED}

Paint = Callable[[str, str], str]


def colour_wanted(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(verdict: Verdict, table: bool = False, colour: bool = False, store: str = FOLDER) -> str:
    """`store` is the way to the `.verification` folder from where the reader is."""

    def paint(text: str, code: str) -> str:
        return f"\x1b[{code}m{one_entry(text)}\x1b[0m" if colour and code else one_entry(text)

    sections = [
        list(_disclosed(verdict, paint)),
        list(
            _table(verdict, paint)
            if table
            else (paint(_plain_row(row), "") for row in verdict.rows)
        ),
        list(_reasons(verdict, paint, store)),
        list(_established(verdict, paint)),
        [_headline(verdict, paint)],
    ]
    return ("\n\n" if table else "\n").join("\n".join(lines) for lines in sections if lines)


def item_in_full(reason: Reason) -> str:
    """Return all that a person needs to decide an item."""
    entries = [_title(reason)]
    if reason.earlier:
        entries.append(f"  Note: {earlier_in_words(reason)}. Since then:")
        entries += [f"    {change}" for change in reason.earlier.changed]
    entries += _details(reason, most=len(reason.tests) + len(reason.differences))
    lines = list(map(one_entry, entries))
    if reason.edit:
        lines.append(reason.edit)
    if is_for_a_person(reason) and not reason.explanation:
        lines.append("The agent has not explained this.")
    return printable("\n".join(lines))


def disclosure(reason: Reason) -> str:
    """Return the line that names what the agent has disclosed, without its explanation."""
    if reason.code is not Code.NO_WITNESS:  # a lowered claim, whose message says it all
        return f"Disclosed: {_title(reason)}"
    return f"Disclosed: {reason.message}"


def tally(counts: TestCounts) -> str:
    """Return the counts in words. What is not known is left out."""
    text = f"{counts.passed} passed, {counts.failed} failed, {counts.skipped} skipped"
    changes = []
    if counts.added is not None:
        changes.append(f"{counts.added} added")
    if counts.newly_skipped is not None:
        changes.append(f"{counts.newly_skipped} newly skipped")
    if changes:
        text += f"; {', '.join(changes)}"
    return text


def count_lines(verdict: Verdict) -> list[str]:
    """Return a line of counts for each gate. Gates may share tests, so there is no total."""
    return [f"Gate {each.gate} ({each.runner}): {tally(each)}" for each in verdict.counts]


def _plain_row(row: Row) -> str:
    about = ", ".join(
        filter(None, (row.kind, row.source, row.note, "" if row.required else "optional"))
    )
    return f"{row.status} {row.name}{f' ({about})' if about else ''}"


def _table(verdict: Verdict, paint: Paint) -> Iterator[str]:
    if not verdict.rows:
        return
    cells = [(one_entry(row.name), row.status.value, row.kind or "-") for row in verdict.rows]
    name, status, kind = (max(len(row[column]) for row in cells) for column in range(3))
    for row, cell in zip(verdict.rows, cells, strict=True):
        shown = paint(cell[1].ljust(status), _COLOURS.get(row.status, _YELLOW))
        source = paint(row.source or "no evidence", "") + (
            paint(f"  {row.note}", _DIM) if row.note else ""
        )
        star = "*" if row.required else " "
        yield f"{star} {cell[0]:<{name}}  {shown}  {cell[2]:<{kind}}  {source}"
    statuses = [row.status for row in verdict.rows]
    blocked = statuses.count(Status.BLOCKED)
    stale = statuses.count(Status.STALE)
    yield paint(
        f"  * required; {blocked} blocked, {stale} stale",
        _DIM,
    )


def _disclosed(verdict: Verdict, paint: Paint) -> Iterator[str]:
    for reason in verdict.disclosed:
        yield paint(disclosure(reason), _BOLD)
        yield paint(f"  The agent says: {reason.explanation}", "")


def _reasons(verdict: Verdict, paint: Paint, store: str) -> Iterator[str]:
    shown = verdict.reasons[:MOST_REASONS]
    for reason, following in zip(shown, (*shown[1:], None), strict=False):
        yield paint(_title(reason), _BOLD)
        yield from (paint(line, "") for line in _details(reason, MOST_DIFFERENCES, store))
        if reason.next and not (following and following.next == reason.next):
            yield paint(f"  Next: {reason.next}", "")
    if more := len(verdict.reasons) - len(shown):
        yield f"and {counted(more, 'more reason')}: toprope status --json"


def _title(reason: Reason) -> str:
    label = " ".join(filter(None, (reason.code, reason.id and f"[{reason.id}]", reason.subject)))
    if reason.code in HOLLOW_WORK and reason.line and f":{reason.line}" not in reason.subject:
        label += f" ({_place(reason)})"
    return f"{label}: {reason.message}"


def _place(reason: Reason) -> str:
    if reason.path in reason.subject:
        return f"line {reason.line}"
    return f"{reason.path}:{reason.line}"


def _details(reason: Reason, most: int, store: str = FOLDER) -> Iterator[str]:
    differences = reason.differences[:most]
    for difference in differences:
        if difference.test != reason.subject or len(differences) > 1:
            yield f"  {difference.test}"
        sides = {"expected": difference.expected, "now": difference.actual}
        sides["edited to"] = difference.edited
        for label, text in sides.items():
            if text:
                yield f"    {label}: {' '.join(text.split())}"
    others = [
        test for test in reason.tests if all(test != difference.test for difference in differences)
    ]
    if others and not reason.excerpt:
        yield f"  {'also ' if differences else ''}{join_truncated(others, most + 1)}"
    yield from (f"  | {line}" for line in reason.excerpt.splitlines())
    if reason.log:
        yield f"  Whole log: {store}/{reason.log}"
    if reason.explanation and reason.explanation != reason.message:
        yield f"  The agent says: {reason.explanation}"


def _established(verdict: Verdict, paint: Paint) -> Iterator[str]:
    for line in count_lines(verdict):
        yield paint(line, "")
    if verdict.witnesses:
        yield paint(
            f"Witness (fails on the base, passes now): {join_truncated(verdict.witnesses)}", ""
        )
    for notice in verdict.other_notices:
        yield paint(f"Note: {notice.message}", _DIM)
    if verdict.verifying:
        yield paint(VERIFYING, _YELLOW)


def _headline(verdict: Verdict, paint: Paint) -> str:
    headline = paint(
        HEADLINES[verdict.verdict], f"{_BOLD};{_COLOURS.get(verdict.verdict, _YELLOW)}"
    )
    if not verdict.state:
        return headline
    base = f"base {verdict.base[:8]}, {verdict.base_from}" if verdict.base else verdict.base_from
    return f"{headline} {paint(f'(state {verdict.state[7:15]}, {base})', _DIM)}"
