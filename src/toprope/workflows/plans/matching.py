"""Which runbook fits an intent, by the words that they share."""

import re
from dataclasses import dataclass

from toprope.core.plan import Runbook

_STEM_LENGTH = 5
_SMALL_WORDS = {"the", "and", "with", "that", "for", "than", "has", "have", "this", "its"}


@dataclass(frozen=True)
class Match:
    template_id: str
    description: str
    relevance: int  # how many words it shares with the intent


@dataclass(frozen=True)
class Matches:
    matches: list[Match]
    recommended: str | None
    advice: str


def matching(intent: str, runbooks: list[Runbook]) -> Matches:
    scored = (
        Match(r.template_id, r.description.strip() or r.name, _relevance(intent, r))
        for r in runbooks
    )
    matches = sorted(
        (match for match in scored if match.relevance), key=lambda match: -match.relevance
    )
    if not matches:
        return Matches(
            [], None, "No runbook shares a word with this intent. Declare a plan of your own."
        )
    best = matches[0].template_id
    return Matches(
        matches, best, f"Read {best} and start it if it fits; otherwise declare a plan of your own."
    )


def _relevance(intent: str, runbook: Runbook) -> int:
    title = _stems(f"{runbook.template_id} {runbook.name}")
    return len(_stems(intent) & title) + len(_stems(intent) & (title | _stems(runbook.description)))


def _stems(text: str) -> set[str]:
    return {
        word[:_STEM_LENGTH]
        for word in re.findall(r"[^\W_]{3,}", text.lower())
        if word not in _SMALL_WORDS
    }
