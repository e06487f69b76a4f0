"""The page's lists of reasons, in the order in which a person should meet them."""

from collections.abc import Sequence
from dataclasses import dataclass

from toprope.core.rules.answers import answer_notices
from toprope.core.verdict import Code, Notice, Reason, Verdict
from toprope.reports.labels import Tone, tone
from toprope.workflows.history.report import Report


@dataclass(frozen=True)
class Section:
    id: str
    heading: str
    link: str  # its name in the bar, if it has one
    tone: Tone
    reasons: Sequence[Reason]


def sections_of(report: Report) -> list[Section]:
    """Return the sections that have any reason."""
    verdict = report.verdict
    failed_spec = []
    obstacles = []
    for reason in report.obstacles:
        if reason.code is Code.SPEC_FAILED:
            failed_spec.append(reason)
        elif reason.code is not Code.REJECTED:
            obstacles.append(reason)
    sections = [
        Section("disclosed", "Disclosed by the agent", "Disclosed", Tone.ASK, verdict.disclosed),
        Section("spec", "Failed spec tests", "Spec", Tone.BAD, failed_spec),
        Section("decisions", "To decide", "Decisions", Tone.ASK, report.decisions),
        Section("rejected", "Sent back to the agent", "", Tone.BAD, report.sent_back),
        Section("obstacles", "In the way", "", tone(verdict.verdict), obstacles),
        Section("approved", "Approved by a person", "", Tone.GOOD, verdict.approved),
    ]
    return [section for section in sections if section.reasons]


def notices_beside_cards(verdict: Verdict) -> list[Notice]:
    """Return the notices, less those that repeat what an item's card says."""
    on_cards = set(answer_notices([*verdict.reasons, *verdict.disclosed, *verdict.approved]))
    return [notice for notice in verdict.other_notices if notice not in on_cards]
