"""A verdict and its parts. Their fields are the `--json` contract: they are only ever added to."""

from collections.abc import Sequence
from enum import StrEnum

from toprope.core.codec import digest
from toprope.core.records import Claim, Status
from toprope.values import dataclass, replace

ID_LENGTH = 10


class Outcome(StrEnum):
    READY = "ready"
    NOT_READY = "not_ready"
    BLOCKED = "blocked"
    NEEDS_HUMAN = "needs_human"

    @property
    def exit_code(self) -> int:
        return list(Outcome).index(self)


class Code(StrEnum):
    NO_POLICY = "no-policy"
    BAD_POLICY = "bad-policy"
    BAD_LEDGER = "bad-ledger"
    NO_REPOSITORY = "no-repository"
    NO_BASE = "no-base"
    GATE_FAILED = "gate-failed"
    GATE_MISSING = "gate-missing"
    ATTESTED_NOT_EXECUTED = "attested-not-executed"
    RUNG_MISSING = "rung-missing"
    STALE = "stale"
    DRIFT = "drift"
    INADMISSIBLE = "inadmissible"
    NO_TESTS_RAN = "no-tests-ran"
    NO_WITNESS = "no-witness"
    FLAKY = "flaky"
    UNCOVERED = "uncovered"
    REVIEW_FAILED = "review-failed"
    FINDING_OPEN = "finding-open"
    STEP_INCOMPLETE = "step-incomplete"
    GATE_BLOCKED = "gate-blocked"
    VERIFIER_NOT_INDEPENDENT = "verifier-not-independent"
    WITNESS_NOT_INDEPENDENT = "witness-not-independent"
    POLICY_CHANGED = "policy-changed"
    EXPECTATION_CHANGED = "expectation-changed"
    TEST_REMOVED = "test-removed"
    HARNESS_CHANGED = "harness-changed"
    SPECIAL_CASED = "special-cased"
    CROSSRUN_UNAVAILABLE = "crossrun-unavailable"
    ESCALATED = "escalated"


class RowKind(StrEnum):
    EXECUTION = "execution"
    CI_EXECUTION = "ci-execution"
    ATTESTATION = "attestation"
    MODEL = "model"
    APPROVAL = "approval"
    PLAN = "plan"


@dataclass(frozen=True)
class Row:
    name: str
    status: Status
    required: bool
    kind: RowKind | None = None
    source: str = ""
    record: str = ""
    note: str = ""
    verifier_independent: bool | None = None


@dataclass(frozen=True)
class Difference:
    """What one test of the base expected, and what the changed code gives."""

    test: str
    expected: str = ""
    actual: str = ""
    edited: str = ""  # what the change has the test expect instead


@dataclass(frozen=True)
class Reason:
    code: Code
    subject: str
    message: str
    next: str = ""
    id: str = ""
    tests: tuple[str, ...] = ()
    differences: tuple[Difference, ...] = ()
    edit: str = ""  # the diff that a person is asked about
    path: str = ""
    line: int | None = None
    excerpt: str = ""
    log: str = ""
    explanation: str = ""  # the agent's account
    preexisting: bool | None = None  # the base fails in the same way

    def about(self, *content: object) -> "Reason":
        """This reason with an id that lasts exactly as long as `content` stays the same."""
        return replace(self, id=digest([self.code, self.subject, *content])[-ID_LENGTH:])


@dataclass(frozen=True)
class Notice:
    """Worth knowing, and no bar to READY."""

    code: str
    message: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    verdict: Outcome
    rows: tuple[Row, ...]
    witnesses: tuple[str, ...]
    reasons: tuple[Reason, ...]
    notices: tuple[Notice, ...]
    state: str = ""
    head: str = ""
    base: str = ""
    base_from: str = ""
    claim: Claim | None = None
    approved: tuple[Reason, ...] = ()
    schema: str = "toprope.verdict/1"
    disclosed: tuple[
        Reason, ...
    ] = ()  # explained by the agent, and so no bar; a person should read them


def join_truncated(names: Sequence[str], most: int = 3) -> str:
    """The first few of a list, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
