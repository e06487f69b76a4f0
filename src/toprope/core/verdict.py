"""A verdict and its parts. Their fields are the `--json` contract, and are only ever added to."""

from collections.abc import Sequence
from enum import StrEnum

from toprope.core.advice import Advice, read_legacy_advice
from toprope.core.codec import digest
from toprope.core.records import Claim, Status
from toprope.values import dataclass, field, replace

ID_LENGTH = 10


class Outcome(StrEnum):
    READY = "ready"
    NOT_READY = "not_ready"
    BLOCKED = "blocked"
    NEEDS_HUMAN = "needs_human"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self]


_EXIT_CODES = {Outcome.READY: 0, Outcome.NOT_READY: 1, Outcome.BLOCKED: 2, Outcome.NEEDS_HUMAN: 3}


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
    SPEC_FAILED = "spec-failed"
    DISPUTED = "disputed"
    PROTECTED_CHANGED = "protected-changed"
    ENVIRONMENT_MISMATCH = "environment-mismatch"
    HOLLOW_TEST = "hollow-test"
    TEST_WEAKENED = "test-weakened"
    STUB = "stub"
    CODE_DROPPED = "code-dropped"
    ERROR_SWALLOWED = "error-swallowed"
    CHECK_SUPPRESSED = "check-suppressed"
    UNDECLARED_DEPENDENCY = "undeclared-dependency"
    UNCOMMITTED_FILE = "uncommitted-file"
    REJECTED = "rejected"


# The agent fixes these or explains them, unless the policy's `[checks]` says otherwise.
HOLLOW_WORK = (
    Code.HOLLOW_TEST,
    Code.TEST_WEAKENED,
    Code.STUB,
    Code.CODE_DROPPED,
    Code.ERROR_SWALLOWED,
    Code.CHECK_SUPPRESSED,
    Code.UNDECLARED_DEPENDENCY,
    Code.UNCOMMITTED_FILE,
)


class NoticeCode(StrEnum):
    """The codes of the notices that this release gives."""

    # Gates and the policy
    CI_ONLY = "ci-only"
    EARLIER_FAILURE = "earlier-failure"
    GATE_REPLACED = "gate-replaced"
    NOT_COMPARED = "not-compared"
    UNPINNED = "unpinned"
    # The cross-run
    ALL_SKIPPED = "all-skipped"
    FAILS_IN_A_COPY = "fails-in-a-copy"
    FLAKY = "flaky"
    LEFT_OUT = "left-out"
    NO_CROSSRUN = "no-crossrun"
    NO_WITNESS = "no-witness"
    ORDER_DEPENDENT = "order-dependent"
    PRIVATE_TESTS_REMOVED = "private-tests-removed"
    RENAMED = "renamed"
    REWIRED = "rewired"
    REWRITTEN = "rewritten"
    UNREADABLE = "unreadable"
    # Hollow work and the environment. A check at the level "notice" gives its reason's code.
    DISCLOSED = "disclosed"
    ENVIRONMENT = "environment"
    NOT_CHECKED = "not-checked"
    UNTESTED_CODE = "untested-code"
    # Spec tests
    DISPUTE_NOT_COUNTED = "dispute-not-counted"
    NO_SPEC_TESTS = "no-spec-tests"
    SPEC_SET_ASIDE = "spec-set-aside"
    # Coverage
    COVERED = "covered"
    UNCOVERED = "uncovered"
    UNMEASURED = "unmeasured"
    # Claims and findings
    CLAIM_CHANGED = "claim-changed"
    FINDING_DISMISSED = "finding-dismissed"
    UNSEALED = "unsealed"
    # A person's answers
    ANSWERED = "answered"
    APPROVAL_LAPSED = "approval-lapsed"
    # Reviews
    REVIEW_NOT_COUNTED = "review-not-counted"
    REVIEW_NOT_MADE = "review-not-made"
    REVIEW_UNSEEN = "review-unseen"
    REVIEW_WAIVED = "review-waived"
    SELF_GRADED = "self-graded"
    # Plans
    PLAN_ABANDONED = "plan-abandoned"
    PLAN_AMENDED = "plan-amended"
    PLAN_EARLIER = "plan-earlier"
    PLAN_UNCHECKED = "plan-unchecked"
    STEP_ATTESTED = "step-attested"
    STEP_LATE = "step-late"
    # Pull requests and audits
    OLD_FAILURES = "old-failures"
    UNCOMMITTED = "uncommitted"
    REVIEWS_UNREAD = "reviews-unread"
    RUN_UNREAD = "run-unread"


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
    ran: int | None = None  # of an incremental gate, the tests that ran
    carried: int | None = None  # and those whose pass carried over


@dataclass(frozen=True)
class Difference:
    """What one test of the base expected, and what the changed code gives."""

    test: str
    expected: str = ""
    actual: str = ""
    edited: str = ""  # what the change has the test expect instead


@dataclass(frozen=True)
class DecidedTest:
    """What a person decides about one test of an item, as digests."""

    key: str  # the test, its version on the base, and what became of it
    setting: str  # how that version ends on the changed code, and the set-up of its file
    steps: tuple[str, ...]  # the new version's head and statements, with the helpers of each
    assertions: tuple[str, ...] = ()  # those of the steps that only assert


class AnswerKind(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Answer:
    """What a person said about an item."""

    kind: AnswerKind
    id: str  # the item's, at that time
    by: str
    at: str
    words: str = ""
    changed: tuple[str, ...] = ()  # how the item has changed since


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
    # What `next` was written from. Set it with `advised`, and read it with `advice_for`.
    advice: Advice | None = field(default=None, compare=False)
    # The agent's explanation lifts this reason, without a person's approval.
    disclosable: bool | None = field(default=None, compare=False)
    # The policy's `[checks]` gives it to a person, though its code is one for the agent.
    needs_approval: bool | None = None
    # The change's versions of `tests`, whose ids differ where a parameter was edited.
    new_versions: tuple[str, ...] = field(default=(), compare=False)
    answer: Answer | None = None  # the approval or rejection that holds
    earlier: Answer | None = None  # a lapsed approval, or the rejection of an earlier version
    # One for each test. An approval of another id covers the item if it covers all of these.
    decided: tuple[DecidedTest, ...] = field(default=(), compare=False)

    # The fields that the ledger keeps and `--json` leaves out.
    STORED_ONLY = ("advice", "disclosable", "new_versions", "decided")

    @property
    def summary(self) -> str:
        """The subject, if there is one, and the message."""
        if self.subject:
            return f"{self.subject}: {self.message}"
        return self.message

    def advised(self, advice: Advice) -> "Reason":
        """Return this reason with `advice` as its next step."""
        return replace(self, next=advice.text, advice=advice)

    def about(self, *content: object) -> "Reason":
        """Return this reason with an id that lasts exactly as long as `content` stays the same."""
        return replace(self, id=digest([self.code, self.subject, *content])[-ID_LENGTH:])


@dataclass(frozen=True)
class Notice:
    """A fact that is worth knowing, and is no bar to READY."""

    code: str  # a `NoticeCode`, unless another release stored it
    message: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class TestCounts:
    """What the runners of one gate reported. None is what is not known."""

    __test__ = False  # or pytest takes it for a class of tests

    passed: int
    failed: int
    skipped: int  # with those that are expected to fail
    added: int | None = None  # tests that the base does not have
    newly_skipped: int | None = None  # skipped tests that the base ran or does not have
    gate: str = ""
    runner: str = ""  # those that are counted; one whose results are not whole is not
    files: int | None = None  # how many files the tests are in

    STORED_ONLY = ("files",)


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
    # Explained by the agent, and so no bar. A person should read them.
    disclosed: tuple[Reason, ...] = ()
    # One for each gate that ran tests here. Gates may share tests, so do not add them up.
    counts: tuple[TestCounts, ...] = ()
    verifying: bool | None = None  # a verify is running in this work tree, so this may soon change

    @property
    def other_notices(self) -> tuple[Notice, ...]:
        """The notices, less the first ones, which repeat what is disclosed."""
        return self.notices[len(self.disclosed) :]


def advice_for(reason: Reason) -> Advice:
    """Return the reason's next step as a value, also where it was given as a bare sentence."""
    if reason.advice and reason.advice.text == reason.next:
        return reason.advice
    return read_legacy_advice(reason.next)


def join_truncated(names: Sequence[str], most: int = 3) -> str:
    """Return the first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}s"
