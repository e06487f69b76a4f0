"""The Ladder's files: their names and places, and reading a record of either contract."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from toprope.core.codec import Mismatch, decode
from toprope.core.policy.ci import EVIDENCE_2, EVIDENCE_3
from toprope.core.records import Authority, Kind, Status
from toprope.ladder.position import Position
from toprope.store.runtime_inputs import file_digest
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.system.json_file import read_object
from toprope.values import dataclass, field, replace

T = TypeVar("T")
Json = dict[str, Any]

NAMESPACE = "verification.ladder"
AUTHORITY, BASELINE, QUALIFICATION = (
    f"{NAMESPACE}.{name}/1" for name in ("authority", "baseline", "qualification")
)
COMPOSITE = f"{NAMESPACE}.composite"
COMPATIBILITY = "evidence-v3.2"
LADDER_VERSION = "0.3.1"  # the release whose formats these are
LARGEST_RECORD = 8 * MIB
STALE = "STALE"
COMPLETE = "COMPLETE"
INCOMPLETE = "INCOMPLETE"
EXIT_CODES = {"PASS": 0, COMPLETE: 0, "FAIL": 1, INCOMPLETE: 1, "BLOCKED": 2, STALE: 2}

_RESULTS = (Status.PASS, Status.FAIL, Status.BLOCKED)


@dataclass(frozen=True)
class RowArtifact:
    path: str
    sha256: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    kind: Kind
    status: Status
    command: str | None = None
    step: str | None = None
    at: str = ""
    definition_sha256: str | None = None
    target_projection: Mapping[str, Any] = field(default_factory=dict)
    artifacts: tuple[RowArtifact, ...] = ()
    execution_ref: str | None = None
    artifact_refs: tuple[str | None, ...] = ()
    record_id: str | None = None
    written: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Evidence:
    """A record file. Evidence/2 has an empty `index_state`."""

    schema: str
    recorded_at: str
    authority: Authority
    position: Position
    gates: tuple[Row, ...]
    verdict: Status | None = None
    shadow: bool = False
    drift: bool = False
    gate_set: str = ""
    drift_paths: tuple[str, ...] = ()
    source: Mapping[str, Any] = field(default_factory=dict)
    verifier: Mapping[str, Any] = field(default_factory=dict)
    target_state: Mapping[str, Any] = field(default_factory=dict)
    path: Path = Path()
    written: Mapping[str, Any] = field(default_factory=dict)

    @property
    def v3(self) -> bool:
        return self.schema == EVIDENCE_3

    def is_at(self, now: Position) -> bool:
        return self.position == (now if self.v3 else replace(now, index_state=""))


def load(path: Path) -> Evidence:
    return parse(read_object(path, LARGEST_RECORD), path)


def load_all(paths: Iterable[Path]) -> list[Evidence]:
    """Return the evidence records among the files.

    A glob over `.verification` also finds the Ladder's other files, which are skipped.
    """
    found = {path: read_object(path, LARGEST_RECORD) for path in paths}
    others = (AUTHORITY, BASELINE, QUALIFICATION, f"{COMPOSITE}/2", f"{COMPOSITE}/3")
    if records := [
        parse(data, path) for path, data in found.items() if data.get("schema") not in others
    ]:
        return records
    raise Refusal(
        "none of these files is an evidence record", "toprope run --output .verification/local.json"
    )


def parse(data: Json, path: Path) -> Evidence:
    if data.get("schema") not in (EVIDENCE_2, EVIDENCE_3):
        raise Refusal(f"{path} is not a {EVIDENCE_2} or {EVIDENCE_3} record")
    v3, rows = data["schema"] == EVIDENCE_3, data.get("gates")
    place = _table(
        _table(data.get("target_state")).get("repository") if v3 else data.get("repository")
    )
    place = place if v3 else place | {"index_state": "", "worktree_state": place.get("state_id")}
    if not isinstance(rows, list) or not all(
        isinstance(place.get(key), str) for key in vars(Position.clean(""))
    ):
        raise Refusal(
            f"{path} is not a whole record: it lacks its gates, or the state that they ran on"
        )
    rows = [
        row | {"name": row.get("gate" if v3 else "name"), "written": row}
        for row in map(_table, rows)
    ]
    record = replace(
        shaped(Evidence, data | {"position": place, "gates": rows, "written": data}, path),
        path=path,
    )
    if not record.shadow and record.verdict not in _RESULTS:
        raise Refusal(f"{path} is not a whole record: its verdict is not PASS, FAIL or BLOCKED")
    for row in record.gates:
        if row.status not in _RESULTS or row.kind not in (Kind.EXECUTION, Kind.ATTESTATION):
            raise Refusal(f"{path} has a row, {row.name}, whose kind or status no record can have")
    return record


def shaped(kind: type[T], data: object, path: Path) -> T:
    try:
        return decode(kind, data)
    except Mismatch as error:
        raise Refusal(
            f"{path} is not a whole record: {'' if error.where else 'it '}{error}"
        ) from error


def refuse_shadow(record: Evidence) -> None:
    if record.shadow:
        raise Refusal(
            f"{record.path} is a shadow record, which has no authority",
            "name the record that it shadows",
        )


def shadow_path(record: Path) -> Path:
    return record.parent / "shadow" / f"{record.stem}.v3.json"


def baseline_path(folder: Path) -> Path:
    return shadow_path(folder / "baseline.json")


def verdict_of(statuses: Iterable[Status], drift: bool = False) -> Status:
    found = set(statuses)
    if drift:
        return Status.BLOCKED
    if Status.FAIL in found:
        return Status.FAIL
    if found == {Status.PASS}:
        return Status.PASS
    return Status.BLOCKED


def verifier() -> Json:
    return {
        "schema": EVIDENCE_3,
        "version": LADDER_VERSION,
        "compatibility": COMPATIBILITY,
        "implementation_sha256": file_digest(Path(__file__)),
        "commit": None,
    }


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}
