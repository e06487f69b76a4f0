"""The page: what is proven and what to look at, in one file."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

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
    """The old expectation beside the new one; or, where there is none, beside what became of the test."""
    texts = (difference.expected, difference.edited or difference.actual)
    old, new = (re.findall(r"\w+|\s+|.", _shortened(text, LONGEST_VALUE)) for text in texts)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    comparable = difference.edited and matcher.ratio() >= _ALIKE
    pieces = matcher.get_opcodes() if comparable else [("equal", 0, len(old), 0, len(new))]
    return (
        [
            ("".join(old[start:end]), operation != "equal")
            for operation, start, end, _, _ in pieces
            if start < end
        ],
        [
            ("".join(new[start:end]), operation != "equal")
            for operation, _, _, start, end in pieces
            if start < end
        ],
    )


def _shortened(text: str, most: int = LONGEST_LOG) -> str:
    """The start and, mostly, the end, where a runner says what failed."""
    text = printable(text)
    if len(text) <= most:
        return text
    return f"{text[: most // 4]}\n[{len(text) - most:,} characters left out]\n{text[most // 4 - most :]}"
