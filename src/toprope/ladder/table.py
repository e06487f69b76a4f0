"""The rows of `compose`: all that the records say under one name."""

from collections.abc import Sequence

from toprope.core.records import Authority, Kind, Status
from toprope.ladder.formats import Evidence
from toprope.ladder.to_records import Entry
from toprope.values import dataclass


@dataclass(frozen=True)
class Line:
    gate: str
    status: Status
    kind: Kind
    authorities: Sequence[str]
    reason: str = ""

    @property
    def executed(self) -> bool:
        return self.kind is Kind.EXECUTION and self.status is Status.PASS


def lines_of(faulted: Sequence[tuple[Entry, str]], v3: bool) -> list[Line]:
    names = sorted({entry.row.name for entry, _ in faulted})
    return [
        _line(name, [pair for pair in faulted if pair[0].row.name == name], v3) for name in names
    ]


def _line(name: str, faulted: Sequence[tuple[Entry, str]], v3: bool) -> Line:
    entries, fault = (
        [entry for entry, _ in faulted],
        next((fault for _, fault in faulted if fault), ""),
    )
    statuses = {entry.row.status for entry in entries}
    kind = (
        Kind.EXECUTION
        if any(entry.row.kind is Kind.EXECUTION for entry in entries)
        else Kind.ATTESTATION
    )
    agreed = (
        Status.BLOCKED
        if len(statuses) > 1 or (fault and Status.PASS in statuses)
        else entries[0].row.status
    )
    if v3:
        authorities = sorted({entry.file.authority.value for entry in entries})
        return Line(name, Status.FAIL if Status.FAIL in statuses else agreed, kind, authorities)
    reason = "authorities disagree" if len(statuses) > 1 else fault
    return Line(name, agreed, kind, [_authority(entry.file) for entry in entries], reason)


def _authority(file: Evidence) -> str:
    return (
        f"ci run {file.source.get('run_id')}"
        if file.authority is Authority.CI
        else file.authority.value
    )
