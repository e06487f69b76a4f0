"""The page: what is proven and what to look at, in one file."""

from dataclasses import dataclass

from toprope.core.rules.findings import QUESTION
from toprope.core.rules.review import overrulable
from toprope.reports.html import fill
from toprope.reports.sections import notices_beside_cards, sections_of
from toprope.workflows.history.report import Report


@dataclass(frozen=True)
class Live:
    path: str
    pulse: str  # changes whenever the page would
    may_answer: bool
    verifying: bool
    message: str = ""  # why an answer was not recorded
    words: str = ""  # that answer's, so that they are not lost


def render(report: Report, live: Live | None = None) -> str:
    return fill(
        "page.html",
        report=report,
        verdict=report.verdict,
        live=live,
        sections=sections_of(report),
        notices=notices_beside_cards(report.verdict),
        overrulable=overrulable,
        question=QUESTION,
    )


def render_expired() -> str:
    """Return the page for an address whose secret is not this server's."""
    return fill("expired.html")
