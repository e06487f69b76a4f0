"""Narrating a run from the ledger: who graded, on what evidence, at what cost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from toprope.core.codec import did_you_mean
from toprope.core.details import Given
from toprope.core.events import SOLVE, Event, EventType, Stage
from toprope.core.policy.model import REVIEW
from toprope.core.records import Kind, Record
from toprope.core.reviews import Review, Usage, total
from toprope.core.rules.review import awaits_review, grading
from toprope.core.verdict import Verdict, counted, join_truncated
from toprope.system.errors import Refusal
from toprope.workflows.history.timeline import in_words
from toprope.workflows.workers import WORKER
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class Entry:
    at: str
    record: str
    kind: Kind
    text: str
    details: tuple[str, ...] = ()
    usage: Usage | None = None
    verifier_independent: bool | None = None


@dataclass(frozen=True)
class Replay:
    entries: tuple[Entry, ...]
    usage: Usage
    schema: str = "toprope.replay/1"


def replay(workspace: Workspace, run: str = "") -> Replay:
    """Return one run of `solve`, or else all records of this branch since its work last started."""
    records = _of_run(workspace.ledger.stream(), run) if run else _of_work(workspace)
    entries = [entry for entry in map(_entry, records) if entry.text]
    # Records from the copy that `solve` judges in reach the ledger late.
    entries.sort(key=lambda entry: entry.at)
    return Replay(tuple(entries), total(entry.usage for entry in entries if entry.usage))


def _of_run(records: Iterable[Record], run: str) -> list[Record]:
    marked = [
        r for r in records if (r.kind is Kind.MODEL or r.name == SOLVE) and r.detail.get("run")
    ]
    runs = dict.fromkeys(record.detail["run"] for record in marked)
    if len(found := [id for id in runs if id.startswith(run)]) != 1:
        raise Refusal(
            f"the ledger has no single run {run!r}{did_you_mean(run, list(runs)[-8:])}",
            "toprope replay",
        )
    return [record for record in marked if record.detail["run"] == found[0]]


def _of_work(workspace: Workspace) -> Iterator[Record]:
    """Return this branch's records, from the first start that has the base of the latest."""

    def is_on_branch(record: Record) -> bool:
        return record.target.branch == workspace.branches.current

    starts = list(filter(is_on_branch, workspace.ledger.records(Kind.START)))
    first = next((start for start in starts if start.target.base == starts[-1].target.base), None)
    return filter(is_on_branch, workspace.ledger.stream(since=first))


def _entry(record: Record) -> Entry:
    head = (record.at, record.id, record.kind)
    if record.kind is Kind.MODEL:
        review = record.read(Review)
        verifier = ", served by ".join(review.verifier) or record.source
        text = f"review {record.status} by {verifier}: {grading(review)}"
        return Entry(*head, text, account(review), review.usage, review.verifier_independent)
    if record.kind is Kind.VERDICT:
        codes = ", ".join(record.read(Given).codes)
        return Entry(
            *head, f"verdict: {record.name} ({codes})" if codes else f"verdict: {record.name}"
        )
    if (record.kind, record.name) == (Kind.EVENT, WORKER):
        return Entry(*head, f"the worker is {record.source}")
    if (record.kind, record.name) == (Kind.EVENT, SOLVE):
        event = record.read(Event)
        # A review has a record of its own, which holds its cost.
        if event.type is EventType.STAGE_STARTED or event.stage is Stage.REVIEW:
            return Entry(*head, "")
        details = _grounds(event.result) if event.result and event.stage else ()
        return Entry(
            *head, f"{event.stage or f'solve {event.run}'}: {event.message}", details, event.usage
        )
    return Entry(*head, in_words(record))


def account(review: Review) -> tuple[str, ...]:
    lines = [f"worker: {', '.join(review.worker) or 'unknown'}"]
    if review.said:
        lines.append(f"it said {review.said}, of a diff in {counted(review.parts, 'part')}")
    lines += [f"evidence: {line}" for line in review.evidence]
    for fault in review.faults:
        place = ":".join(map(str, filter(None, (fault.path, fault.line))))
        lines.append(": ".join(filter(None, (f"finding ({fault.proof})", place, fault.summary))))
    return tuple(lines)


def _grounds(verdict: Verdict) -> tuple[str, ...]:
    return (
        *(
            f"{row.status} {row.name} ({row.kind})"
            for row in verdict.rows
            if row.record and row.name != REVIEW
        ),
        *([f"witness: {join_truncated(verdict.witnesses)}"] if verdict.witnesses else []),
        *(
            f"{one.code} {one.subject}: {one.message}"
            for one in verdict.reasons
            if not awaits_review(one)
        ),
    )
