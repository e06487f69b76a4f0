"""A plan, and one run of it. A run's fields are stored in the ledger, and are only added to."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from toprope.core.verdict import RowKind
from toprope.values import dataclass, field, replace


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Tier(StrEnum):
    TIER1 = "tier1"
    TIER2 = "tier2"
    TIER3 = "tier3"


class OnFail(StrEnum):
    BLOCK = "block"
    RETRY = "retry"
    ESCALATE_HUMAN = "escalate_human"


class Source(StrEnum):
    TEMPLATE = "template"  # a runbook: the team's
    DECLARED = "declared"  # the agent's own


@dataclass(frozen=True)
class Step:
    step_id: str
    verification_method: str
    description: str = ""
    required_evidence: tuple[str, ...] = ()
    expect: Mapping[str, Any] = field(default_factory=dict)  # the verifier's thresholds and choices
    allowed_tools: tuple[str, ...] = ()
    denied_tools: tuple[str, ...] = ()
    allowed_paths: tuple[str, ...] = ()
    denied_paths: tuple[str, ...] = ()
    max_ring: int | None = None
    # Whether its work changes files. If it is not given, it is worked out when a run begins.
    edits: bool | None = None
    verification_tier: Tier = Tier.TIER1
    timeout_seconds: int | None = None
    on_fail: OnFail = OnFail.BLOCK
    on_fail_max_retries: int | None = None

    @property
    def most_attempts(self) -> int | None:
        """How many failed attempts hand the step to a person; None if there is no limit."""
        if self.on_fail is OnFail.BLOCK:
            return None
        if self.on_fail is OnFail.RETRY and self.on_fail_max_retries is None:
            return None
        return 1 + (self.on_fail_max_retries or 0)


@dataclass(frozen=True)
class Runbook:
    template_id: str
    name: str
    steps: tuple[Step, ...]
    version: str = "1.0.0"
    description: str = ""
    risk_level: Risk = Risk.MEDIUM
    allowed_environments: tuple[str, ...] = ("staging", "production")
    requires_human_signoff: bool = False
    shadow: bool = False
    source: Source = Source.TEMPLATE


class StepStatus(StrEnum):
    PENDING = "pending"
    VERIFIED = "verified"
    FAILED = "failed"


@dataclass(frozen=True)
class Grounds:
    """What a verified step rests on. It holds while these do."""

    kind: RowKind = RowKind.PLAN
    content: str = ""  # the code that it is about
    gate: str = ""
    execution: str = ""  # the record of that gate's run
    least_tests: int | None = None  # if set, so does a later pass of the gate with so many tests
    witness: bool = False
    of_fix: bool = False  # the witness must fail on the base at run time
    path: str = ""
    entry: str = ""  # that file's mode and blob
    commit: str = ""


@dataclass(frozen=True)
class Question:
    """An item for a person, by the id that `approve` takes."""

    id: str
    text: str


@dataclass(frozen=True)
class Standing:
    """How far one step has come."""

    status: StepStatus = StepStatus.PENDING
    # All that was ever sent, with the latest value of each key.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    attempts: int = 0
    failures: int = 0  # since the step last passed, or a person last let it go on
    finds_evidence: bool = False  # its verifier does, so the step is submitted with none
    overruns: int = 0  # attempts that came after the step's timeout
    message: str = ""
    record: str = ""
    grounds: Grounds = Grounds()
    question: Question | None = None  # what its verifier asks a person
    escalation: Question | None = None  # its attempts are used up
    started_at: float | None = None
    ended_at: float | None = None


class RunStatus(StrEnum):
    ACTIVE = "active"
    SUSPENDED = "suspended"
    COMPLETED = "completed"
    ABANDONED = "abandoned"


@dataclass(frozen=True)
class Heartbeat:
    at: float
    ttl_seconds: int

    @property
    def suspends_at(self) -> float:
        return self.at + self.ttl_seconds

    @property
    def abandons_at(self) -> float:
        return self.at + 2 * self.ttl_seconds


@dataclass(frozen=True)
class Run:
    id: str
    runbook: Runbook  # the copy that it began with
    environment: str
    started_at: float
    owner_id: str = "unknown"
    agent_id: str = "unknown"
    status: RunStatus = RunStatus.ACTIVE
    standings: Mapping[str, Standing] = field(default_factory=dict)
    older: tuple[str, ...] = ()  # the tips of all commits that were there when it began, HEAD first
    on_default_branch: bool = False
    heartbeat: Heartbeat | None = None
    amendments: tuple[str, ...] = ()
    why_abandoned: str = ""
    ended_at: float | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.runbook.steps

    @property
    def is_open(self) -> bool:
        return self.status in (RunStatus.ACTIVE, RunStatus.SUSPENDED)

    @property
    def open_step(self) -> Step | None:
        """The first step that has not passed. One before it may have gone stale."""
        for step in self.steps:
            if self.standing(step).status is not StepStatus.VERIFIED:
                return step
        return None

    def standing(self, step: Step) -> Standing:
        return self.standings.get(step.step_id, Standing())

    def with_standing(self, step: Step, standing: Standing) -> "Run":
        return replace(self, standings={**self.standings, step.step_id: standing})


@dataclass(frozen=True)
class Event:
    """Something that happened to a run, for reading back."""

    action_type: str
    run_id: str = ""
    step_id: str = ""
    decision: str = ""
    reason: str = ""
    tool: str = ""
    evidence: Mapping[str, Any] = field(default_factory=dict)
