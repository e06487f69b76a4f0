"""The page: what is proven and what to look at, in one file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from toprope.core.diff import Opcode
from toprope.core.verdict import Difference
from toprope.reports.html import fill
from toprope.system.output import printable
from toprope.workflows.history.report import Report

LONGEST_LOG = 60_000
LONGEST_VALUE = 2000
_ALIKE = 0.4  # below this, marking what differs would mark nearly everything

Runs = list[tuple[str, bool]]  # pieces of a text, and whether each differs from the other side


@dataclass(frozen=True)
class Live:
    path: str
    pulse: str  # changes whenever the page would
    may_approve: bool
    message: str = ""


def render(report: Report, live: Live | None = None) -> str:
    return fill(
        "page.html",
        report=report,
        verdict=report.verdict,
        live=live,
        sides=_sides,
        shortened=_shortened,
    )


def _sides(difference: Difference) -> tuple[Runs, Runs]:
    """Return the old expectation beside the new one, or else beside what became of the test."""
    old = _words(difference.expected)
    new = _words(difference.edited or difference.actual)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    pieces: Sequence[Opcode] = [("equal", 0, len(old), 0, len(new))]
    if difference.edited and matcher.ratio() >= _ALIKE:
        pieces = matcher.get_opcodes()

    old_runs = []
    new_runs = []
    for operation, old_start, old_end, new_start, new_end in pieces:
        differs = operation != "equal"
        if old_start < old_end:
            old_runs.append(("".join(old[old_start:old_end]), differs))
        if new_start < new_end:
            new_runs.append(("".join(new[new_start:new_end]), differs))
    return old_runs, new_runs


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\s+|.", _shortened(text, LONGEST_VALUE))


def _shortened(text: str, most: int = LONGEST_LOG) -> str:
    """Return the text with its middle cut out. More of the end is kept: it says what failed."""
    text = printable(text)
    if len(text) <= most:
        return text
    head = most // 4
    tail = most - head
    return f"{text[:head]}\n[{len(text) - most:,} characters left out]\n{text[-tail:]}"
