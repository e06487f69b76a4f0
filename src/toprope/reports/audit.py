"""An audit as a progress bar, a table and a page."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from toprope.core.verdict import counted
from toprope.reports.html import fill
from toprope.reports.labels import Tone
from toprope.workflows.audit.commit import Audited, Finding
from toprope.workflows.audit.history import Audit

SUBJECT_WIDTH = 60
# Each outcome's title, tone and meaning, in the page's order.
_OUTCOMES = {
    Finding.NEEDS_HUMAN: (
        "Needs a person",
        Tone.ASK,
        "An expectation or the harness changed, or a test was removed or special-cased.",
    ),
    Finding.NEEDS_EXPLANATION: (
        "Needs explaining",
        Tone.ASK,
        "Hollow work, such as a stub or a weakened test, to fix or to disclose.",
    ),
    Finding.BLOCKED: (
        "Blocked",
        Tone.BAD,
        "Its tests fail or could not run, or it has no parent.",
    ),
    Finding.WITNESSED: (
        "Witnessed",
        Tone.GOOD,
        "A test fails on the parent and passes on the commit.",
    ),
    Finding.UNWITNESSED: (
        "Unwitnessed",
        Tone.PLAIN,
        "Nothing is flagged, and no test tells the commit from its parent.",
    ),
}


@dataclass(frozen=True)
class _Group:
    """The commits of one outcome, as the page presents them."""

    outcome: Finding
    commits: list[Audited]
    title: str
    tone: Tone
    meaning: str


@contextmanager
def progress_bar(done: int, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("Auditing", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda: bar.advance(task)


def table(audit: Audit) -> list[str]:
    lines = []
    width = max(len(Finding.NEEDS_HUMAN), *(len(each.outcome) for each in audit.commits))
    for each in audit.commits:
        lines.append(f"{each.commit[:8]}  {each.outcome:<{width}}  {each.subject[:SUBJECT_WIDTH]}")
        for reason in each.reasons:
            title = f"{reason.code} {reason.subject}".strip()
            lines.append(f"{'':{width + 12}}{title}: {reason.message}")
    lines += ["", counted(len(audit.commits), "commit")]
    for outcome, commits in _by_outcome(audit).items():
        if outcome is Finding.NEEDS_EXPLANATION and not commits:
            continue
        causes = ", ".join(f"{number} {code}" for code, number in audit.causes(outcome))
        if outcome is Finding.UNWITNESSED and commits:
            causes = f"{sum(not each.source_changed for each in commits)} change no source"
        share = len(commits) / len(audit.commits)
        lines.append(f"  {outcome:<{width + 1}}{len(commits):>5} {share:>5.0%}  {causes}".rstrip())
    return lines


def page(audit: Audit) -> str:
    commits = _by_outcome(audit)
    groups = [_Group(outcome, commits[outcome], *words) for outcome, words in _OUTCOMES.items()]
    return fill("audit.html", audit=audit, groups=groups, headline=_headline(audit))


def _headline(audit: Audit) -> str:
    totals = audit.totals
    commits = counted(len(audit.commits), "commit")
    sentences = [f"{totals.needs_human} of {commits} would have gone to a person."]
    if totals.needs_explanation:
        sentences.append(f"{totals.needs_explanation} would have needed an explanation.")
    if totals.blocked:
        sentences.append(f"{totals.blocked} would have been blocked.")
    return " ".join(sentences)


def _by_outcome(audit: Audit) -> dict[Finding, list[Audited]]:
    return {
        outcome: [each for each in audit.commits if each.outcome is outcome] for outcome in Finding
    }
