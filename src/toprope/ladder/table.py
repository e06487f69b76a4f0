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
    entries = [entry for entry, _ in faulted]
    fault = next((fault for _, fault in faulted if fault), "")
    kind = Kind.ATTESTATION
    if any(entry.row.kind is Kind.EXECUTION for entry in entries):
        kind = Kind.EXECUTION

    statuses = {entry.row.status for entry in entries}
    status = entries[0].row.status
    if len(statuses) > 1:
        status = Status.BLOCKED
        fault = "authorities disagree"
    elif fault and status is Status.PASS:
        status = Status.BLOCKED

    if not v3:
        return Line(name, status, kind, [_authority(entry.file) for entry in entries], fault)
    if Status.FAIL in statuses:
        status = Status.FAIL
    return Line(name, status, kind, sorted({entry.file.authority.value for entry in entries}))


def _authority(file: Evidence) -> str:
    if file.authority is Authority.CI:
        return f"ci run {file.source.get('run_id')}"
    return file.authority.value
