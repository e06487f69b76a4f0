"""What a new ledger takes over from one that was set aside.

A record whose seal no longer holds may have been edited. It is taken over only in a form that
makes a verdict stricter, and is marked `unsealed`.
"""

from collections.abc import Callable, Iterable

from toprope.core.codec import Mismatch, encode
from toprope.core.details import Note, Start
from toprope.core.records import Claim, Kind, Record
from toprope.core.rules.findings import Finding
from toprope.values import replace


def salvage(records: Iterable[Record], is_usable_pin: Callable[[str], bool]) -> list[Record]:
    """Return the last record of each piece of work. They come, and stay, oldest first."""
    saved: dict[tuple[str, ...], Record] = {}
    for record in records:
        key = key_of(record)
        taken: Record | None = record
        if record.unsealed:
            try:
                taken = _stricter(record, saved.get(key), is_usable_pin)
            except Mismatch:
                continue  # the caller lists all that was not saved
        if taken:
            saved.pop(key, None)
            saved[key] = taken
    return list(saved.values())


def key_of(record: Record) -> tuple[str, ...]:
    """Return a key that is equal for records that speak of the same thing."""
    return record.kind, record.name, record.target.branch


def _stricter(
    record: Record, earlier: Record | None, is_usable_pin: Callable[[str], bool]
) -> Record | None:
    """Return an unsealed record less what could ease a verdict; None if it is to be dropped."""
    if record.kind is Kind.FINDING:
        return _reopened(record, earlier)
    if earlier and not earlier.unsealed:
        return None
    if record.kind is Kind.ESCALATION:
        return replace(record, detail=encode(record.read(Note)))
    if record.kind is Kind.CLAIM and record.name in list(Claim):
        return replace(record, detail={})
    if record.kind is Kind.START and is_usable_pin(record.target.base):
        # The task steers a reviewer, and `failing` excuses a gate.
        start = replace(record.read(Start), task="", failing=())
        return replace(record, detail=encode(start))
    return None  # a plan, whose steps would count as passed


def _reopened(record: Record, earlier: Record | None) -> Record | None:
    finding = replace(record.read(Finding), open=True, repaired=False, resolution="")
    if earlier:
        before = earlier.read(Finding)
        if before.open and not earlier.unsealed and before.failed_repairs >= finding.failed_repairs:
            return None
        failed_repairs = max(finding.failed_repairs, before.failed_repairs)
        finding = replace(finding, failed_repairs=failed_repairs)
    return replace(record, detail=encode(finding))
