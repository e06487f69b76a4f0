"""What the core's records say beyond their envelope. Fields are only ever added, with defaults."""

from toprope.core.records import Claim
from toprope.core.verdict import Notice, Reason, TestCounts
from toprope.values import dataclass


@dataclass(frozen=True)
class Packages:
    """A folder of installed packages, as it was when a gate had run with it."""

    folder: str  # from the work tree's root if it lies inside
    stamp: str
    watched: str  # the store's name for a list of files in it, which the stamp covers too
    by_size: bool = False  # the gate installs them anew each time, so files' times say nothing


@dataclass(frozen=True)
class Carrying:
    """What an incremental gate took over from its earlier runs."""

    tests: int  # passes that were not run again; `Execution.tests_run` counts them too
    why_all_ran: str = ""


@dataclass(frozen=True)
class Execution:
    """A gate ran, or could not."""

    command: str = ""
    exit_code: int | None = None
    seconds: float = 0.0
    problem: str = ""  # why it is BLOCKED
    excerpt: str = ""  # the useful lines of a failure
    moved: tuple[str, ...] = ()  # what changed while it ran
    runner: str = ""  # the recognised test runners and checkers; a pass then needs its cross-run
    tests_run: int | None = None
    failed_tests: tuple[str, ...] = ()
    packages: tuple[Packages, ...] = ()
    step: str = ""  # "setup" or "build": that did not pass, and the rest of the record is about it
    carrying: Carrying | None = None


@dataclass(frozen=True)
class CornerCounts:
    name: str  # baseline, witness, held or gate
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    not_run: str = ""  # why there was no need, or no way


@dataclass(frozen=True)
class Lines:
    path: str
    numbers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Coverage:
    changed: int  # changed lines that can run
    uncovered: tuple[Lines, ...] = ()
    unmeasured: tuple[str, ...] = ()  # changed source files that the measurement does not speak of
    problem: str = ""  # why nothing was measured
    covered: tuple[Lines, ...] = ()  # an entry for each file that was measured


@dataclass(frozen=True)
class CrossRun:
    """What the corners showed for one execution of a gate, against one base."""

    execution: str  # the id of that execution's record
    # The harness that git does not show: ignored files and `$VARIABLES`.
    hidden: tuple[str, ...] = ()
    ambient: str = ""  # digest of their content
    full: bool = False
    source_changed: bool = False
    corners: tuple[CornerCounts, ...] = ()
    witnesses: tuple[str, ...] = ()  # fail on the base at run time
    name_witnesses: tuple[str, ...] = ()  # fail there only because a name does not exist yet
    searched_all: bool = False  # witnesses were sought among unchanged tests too
    witness_problem: str = ""  # why one may have gone unseen
    failed_on_base: tuple[str, ...] = ()  # the gate's failures that the base had too
    coverage: Coverage | None = None
    reasons: tuple[Reason, ...] = ()
    notices: tuple[Notice, ...] = ()
    counts: TestCounts | None = None  # the gate's tests, and how they differ from the base's
    # Why failures that the base's corner had too are not known to be the base's own.
    base_doubt: str = ""
    same_code: bool = False  # the source differs only in comments, layout, names and places


@dataclass(frozen=True)
class Start:
    """A piece of work began. The record's target has the pinned base."""

    task: str = ""
    claim: Claim | None = None
    failing: tuple[str, ...] = ()  # gates that failed before the work
    lowered_from: Claim | None = None  # a higher claim that was made for the same work


@dataclass(frozen=True)
class Claiming:
    """A claim was made. The record's name is the claim."""

    new_task: bool = False  # the earlier claim was met and committed, so this one lowers nothing


@dataclass(frozen=True)
class Note:
    """Somebody's words: an attestation, an explanation, an approval, an escalation."""

    text: str = ""


@dataclass(frozen=True)
class Given:
    """A verdict was given. Its record's name is the outcome."""

    codes: tuple[str, ...] = ()
    claim: Claim | None = None
