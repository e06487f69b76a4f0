"""What `solve` says as it goes. The fields are the `--events` contract, and are only added to."""

from dataclasses import dataclass
from enum import StrEnum

from toprope.core.reviews import Usage
from toprope.core.verdict import Outcome, Verdict

SOLVE = "solve"  # the name of these events' records


class EventType(StrEnum):
    STARTED = "started"
    STAGE_STARTED = "stage-started"
    STAGE_FINISHED = "stage-finished"
    FINISHED = "finished"


class Stage(StrEnum):
    BASELINE = "baseline"
    IMPLEMENT = "implement"
    WITNESS = "witness"
    VERIFY = "verify"
    REVIEW = "review"
    REPAIR = "repair"


class Stop(StrEnum):
    READY = "ready"
    PERSON = "person"  # what is left is not the agent's to do
    REVISIONS = "revisions"
    BUDGET = "budget"
    ERROR = "error"
    INTERRUPTED = "interrupted"


class Rank(StrEnum):
    """How well the work is established, best first."""

    EXECUTION = "execution"  # a test fails without it and passes with it
    MODEL = "model"  # a model passed it
    UNVERIFIED = "unverified"
    FAILED = "failed"


@dataclass(frozen=True)
class Delivery:
    run: str
    patch: str  # the path of the file
    files: tuple[str, ...]
    applied: bool
    stopped: Stop
    revisions: int
    rank: Rank
    usage: Usage
    problem: str = ""


@dataclass(frozen=True)
class Event:
    type: EventType
    run: str
    at: str
    message: str = ""
    stage: Stage | None = None
    revision: int | None = None
    model: str = ""
    usage: Usage | None = None  # of this stage alone
    log: str = ""
    verdict: Outcome | None = None
    result: Verdict | None = None
    delivery: Delivery | None = None
    schema: str = "toprope.event/1"
