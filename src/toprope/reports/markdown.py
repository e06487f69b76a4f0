"""The report in GitHub's Markdown, for a step summary or a pull request's description."""

import re
from collections.abc import Iterator, Sequence

from toprope.core.verdict import Outcome, Reason, counted
from toprope.reports import labels
from toprope.reports.comparison import shows_whole_edit
from toprope.reports.terminal import HEADLINES
from toprope.system.output import printable
from toprope.workflows.history.report import Report

LARGEST_BYTES = 60_000  # a description or comment takes 65,536 characters
MOST_NAMES = 10
MOST_ROWS = 50
LONGEST_TEXT = 1000
LONGEST_BLOCK = 4000

_SIGNS = {
    Outcome.READY: "✅",
    Outcome.NOT_READY: "❌",
    Outcome.BLOCKED: "⛔",
    Outcome.NEEDS_HUMAN: "✋",
}
# GitHub makes links, mentions and emoji of these even when they are escaped, but not inside code.
_LINKED = re.compile(r"@|://|www\.|#\d|GH-\d|:[\w+-]+:", re.IGNORECASE)


def render(report: Report) -> str:
    kept, room = [], LARGEST_BYTES
    for part in filter(None, _parts(report)):
        if (room := room - len(part.encode()) - 2) < 0:
            kept.append(
                "*The rest is left out for length. "
                "The page has it: `toprope report --format html`.*"
            )
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def text(said: str) -> str:
    """Somebody's words, as they read, inside a line."""
    return " ".join(
        code(word) if _LINKED.search(word) else re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", word)
        for word in _cut(said, LONGEST_TEXT).split()
    )


def code(name: str) -> str:
    shown = re.sub(r"\s*\n\s*", " ", _cut(name, LONGEST_TEXT)).strip()
    fence, pad = _fence(shown, 1), " " if "`" in shown else ""
    return f"{fence}{pad}{shown}{pad}{fence}" if shown else ""


def block(content: str, language: str = "text") -> str:
    shown = _cut(content, LONGEST_BLOCK)
    return f"{_fence(shown, 3)}{language}\n{shown}\n{_fence(shown, 3)}"


def _fence(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", content))])


def _cut(said: str, most: int) -> str:
    shown = printable(said)
    return shown if len(shown) <= most else f"{shown[:most]} [cut]"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def _names(names: Sequence[str]) -> str:
    more = [f"and {len(names) - MOST_NAMES} more"] if len(names) > MOST_NAMES else []
    return "\n".join(f"- {line}" for line in [*map(code, names[:MOST_NAMES]), *more])


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def _parts(report: Report) -> Iterator[str]:
    verdict = report.verdict
    yield f"## {_SIGNS[verdict.verdict]} toprope: {HEADLINES[verdict.verdict]}"
    yield labels.gist(report)
    if verdict.state:
        base = f"base `{verdict.base[:8]}`, " if verdict.base else ""
        claim = f"; claim: {verdict.claim}" if verdict.claim else ""
        yield f"State `{verdict.state[7:15]}`; {base}{text(verdict.base_from)}{claim}."
    if verdict.disclosed:
        yield "### Disclosed by the agent"
        for reason in verdict.disclosed:
            yield from _reason(reason)
        yield "### Summary"
    if facts := labels.facts(report):
        yield table(
            [fact.label for fact in facts],
            [[f"**{fact.figure}** ({fact.remark})" for fact in facts]],
        )
    yield "\n".join(f"- {text(line)}" for line in labels.counts(report))
    if report.decisions:
        yield "### To decide"
        for reason in report.decisions:
            yield from _reason(reason)
            yield "" if reason.explanation else "*The agent has not explained this.*"
            if report.in_review:
                yield f"To accept it: {text(reason.next)}"
            else:
                yield f"To accept it: {code(labels.approval(report, reason))}"
    if report.obstacles:
        yield "### In the way"
        for reason in report.obstacles:
            yield from _reason(reason)
            yield f"Next: {code(reason.next)}" if reason.next else ""
    if verdict.approved:
        yield "### Approved by a person"
        for reason in verdict.approved:
            yield from _reason(reason)
    yield from _established(report)


def _reason(reason: Reason) -> Iterator[str]:
    yield f"#### {labels.title(reason.code)} {code(f'{reason.code} {reason.id}')}"
    yield f"{code(reason.subject) or 'Cause'}: {text(reason.message)}"
    differences = reason.differences[:MOST_NAMES]
    edited = any(one.edited for one in differences)
    if differences:
        columns = {
            "Test": [one.test for one in differences],
            "It expected": [one.expected for one in differences],
            "It now expects": [one.edited for one in differences],
            "Unedited, on the changed code": [one.actual for one in differences],
        }
        if not edited:
            del columns["It now expects"]
            columns["On the changed code"] = columns.pop("Unedited, on the changed code")
        yield table(
            list(columns), [list(map(code, row)) for row in zip(*columns.values(), strict=True)]
        )
    yield _names([test for test in reason.tests if all(test != one.test for one in differences)])
    if reason.excerpt:
        yield block(reason.excerpt)
    if shows_whole_edit(differences, reason):
        yield _folded("The edit", block(reason.edit, "diff"))
    elif reason.edit:
        yield block(reason.edit, "diff")
    if reason.explanation and reason.explanation != reason.message:
        yield f"> **The agent's account:** {text(reason.explanation)}"


def _established(report: Report) -> Iterator[str]:
    verdict = report.verdict
    if verdict.witnesses:
        yield (
            "### Witnesses\n\nEach fails on the base and passes on the change.\n\n"
            f"{_names(verdict.witnesses)}"
        )
    if verdict.other_notices:
        notices = (
            f"- {code(notice.code)} {text(notice.message)}"
            for notice in verdict.other_notices[:MOST_ROWS]
        )
        yield "### Worth knowing\n\n" + "\n".join(notices)
    if verdict.rows:
        cells = [
            [
                code(row.name),
                f"**{row.status}**" + ("" if row.required else " (not required)"),
                labels.kind(row),
                text("; ".join(filter(None, (row.source, row.note)))),
            ]
            for row in verdict.rows[:MOST_ROWS]
        ]
        yield f"### Evidence\n\n{table(['Check', 'Result', 'Kind', 'Source'], cells)}"
        if len(verdict.rows) > MOST_ROWS:
            yield f"And {counted(len(verdict.rows) - MOST_ROWS, 'more row')}."
    for gate, run in report.crossruns.items():
        found = {corner.name: text(labels.tally(corner)) for corner in run.corners}
        cells = [
            [f"**{source} source**", *(f"{name}: {found.get(name, 'not run')}" for name in names)]
            for source, names in (("Base", ("baseline", "witness")), ("New", ("held", "gate")))
        ]
        yield table([f"Cross-run of {code(gate)}", "Base tests", "New tests"], cells)
