"""A record: one fact, who established it, how, and about which state.

Its fields are the ledger's stored format.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

from toprope.core.codec import decode
from toprope.values import dataclass, field

T = TypeVar("T")

# What a result means. It changes only when records of an older toprope must stop counting.
CONTRACT = "toprope.evidence/1"


class Kind(StrEnum):
    # About one state
    EXECUTION = "execution"
    CROSSRUN = "crossrun"
    ATTESTATION = "attestation"
    MODEL = "model"
    SPEC_RUN = "spec-run"
    VERDICT = "verdict"
    # About a piece of work, while the state moves
    CLAIM = "claim"
    START = "start"
    FINDING = "finding"
    ESCALATION = "escalation"
    PLAN = "plan"
    SPEC = "spec"  # its name is the base
    DISPUTE = "dispute"
    OBSERVATION = "observation"  # by `solve` or `pull-request`, only ever in a scratch ledger
    # About one item for a person, named by its id
    EXPLANATION = "explanation"
    APPROVAL = "approval"
    REJECTION = "rejection"
    WITHDRAWAL = "withdrawal"
    # Kept for reading back; `decide` never sees it
    EVENT = "event"


ABOUT_STATE = (Kind.EXECUTION, Kind.CROSSRUN, Kind.ATTESTATION, Kind.MODEL, Kind.SPEC_RUN)
ABOUT_WORK = (
    Kind.CLAIM,
    Kind.START,
    Kind.FINDING,
    Kind.ESCALATION,
    Kind.PLAN,
    Kind.SPEC,
    Kind.DISPUTE,
    Kind.OBSERVATION,
)
ANSWERS = (Kind.APPROVAL, Kind.REJECTION, Kind.WITHDRAWAL)
ABOUT_ITEM = (Kind.EXPLANATION, *ANSWERS)


class Status(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    BLOCKED = "BLOCKED"
    DRIFT = "DRIFT"
    # Only rows have these: no record says that it is missing.
    MISSING = "MISSING"
    STALE = "STALE"
    INADMISSIBLE = "INADMISSIBLE"


class Authority(StrEnum):
    LOCAL = "local"
    CI = "ci"
    AGENT = "agent"
    MODEL = "model"
    PERSON = "person"


class Claim(StrEnum):
    FIX = "fix"
    FEATURE = "feature"
    REFACTOR = "refactor"


@dataclass(frozen=True)
class Target:
    """The state that a record is about."""

    state: str
    content: str
    head: str = ""
    branch: str = ""
    base: str = ""
    inputs: str = ""  # digest of the gate's inputs, where it declares them
    runtime: str = ""  # digest of the runtime facts, where the gate targets them


@dataclass(frozen=True)
class Artifact:
    path: str
    sha256: str = ""


@dataclass(frozen=True)
class Record:
    kind: Kind
    name: str
    authority: Authority
    target: Target
    status: Status | None = None
    source: str = ""  # for people: "local", "ci run 12", a model's name
    definition: str = ""  # digest of the gate as it was defined when it ran
    artifacts: tuple[Artifact, ...] = ()
    log: str = ""  # the name of its output in the store
    detail: Mapping[str, Any] = field(default_factory=dict)  # provenance and results; see `read`
    contract: str = CONTRACT
    # The ledger fills these in.
    version: str = ""
    at: str = ""
    id: str = ""
    unsealed: bool | None = None  # taken over from an earlier ledger, where its seal no longer held
    from_bundle: bool | None = None  # made by another run of toprope, and brought in with `--with`

    def read(self, kind: type[T]) -> T:
        """Return the detail, as the dataclass that its writer encoded."""
        return decode(kind, self.detail)


def is_from_bundle(record: Record) -> bool:
    return bool(record.from_bundle) or _has_legacy_bundle_source(record)


def _has_legacy_bundle_source(record: Record) -> bool:
    """Return True if the source names a bundle, which is the only sign of one in older records."""
    return record.source.startswith("bundle ")
