"""How often model verdicts were wrong, judged by what came after them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.reviews import Basis, Review
from toprope.store.snapshot import content_id
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.workflows.workspace import Workspace

DECISION = (
    "decision"  # the name of the event in which a person accepts or rejects a reviewed change
)
MOST_REVERTS = 500
_Z = 1.959964  # for 95%
_GROUPS = {True: "independent", False: "self_graded", None: "unknown"}


class Signal(StrEnum):
    DECISION = "decision"
    REVERT = "revert"
    CI = "ci"
    APPROVAL = "approval"


@dataclass(frozen=True)
class Comparison:
    record: str
    model: str
    group: str
    passed: bool
    was_good: bool | None = None  # absent while nothing has come after
    known_from: Signal | None = None


@dataclass(frozen=True)
class Rate:
    wrong: int
    of: int  # the verdicts whose outcome is known
    rate: float | None = None
    interval: tuple[float, ...] = ()  # Wilson's, at 95%


@dataclass(frozen=True)
class Group:
    verdicts: int
    pending: int
    false_pass: Rate
    false_fail: Rate


@dataclass(frozen=True)
class Calibration:
    independent: Group
    self_graded: Group
    unknown: Group
    comparisons: tuple[Comparison, ...]
    schema: str = "toprope.calibration/1"


def calibrate(workspace: Workspace) -> Calibration:
    ledger = workspace.ledger
    contents = dict.fromkeys(review.target.content for review in ledger.records(Kind.MODEL))
    reverts = _Reverts(workspace.git)
    compared: list[Comparison] = []
    for content in contents:
        compared += _compare(ledger.records(content=content), reverts)
    groups = {
        name: _group([one for one in compared if one.group == name]) for name in _GROUPS.values()
    }
    return Calibration(
        groups["independent"], groups["self_graded"], groups["unknown"], tuple(compared)
    )


def reviewed(workspace: Workspace, id: str) -> Record:
    if not (record := workspace.ledger.find(id)) or record.kind is not Kind.MODEL:
        raise Refusal(f"the ledger has no review with the id {id!r}", "toprope calibrate --json")
    return record


def decide_on(workspace: Workspace, review: Record, good: bool) -> None:
    """Only a door that has a person's answer in hand may call this."""
    status = Status.PASS if good else Status.FAIL
    workspace.ledger.append(
        Record(Kind.EVENT, DECISION, Authority.PERSON, review.target, status, "a person")
    )


def rate(wrong: int, of: int) -> Rate:
    if not of:
        return Rate(0, 0)
    share, pull = wrong / of, _Z**2 / of
    middle = (share + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt(share * (1 - share) / of + pull / (4 * of)) / (1 + pull)
    return Rate(
        wrong, of, round(share, 4), (round(max(0.0, middle - reach), 4), round(middle + reach, 4))
    )


def _group(compared: list[Comparison]) -> Group:
    known = [one for one in compared if one.was_good is not None]
    passes, fails = (
        [one.was_good for one in known if one.passed is word] for word in (True, False)
    )
    rates = rate(passes.count(False), len(passes)), rate(fails.count(True), len(fails))
    return Group(len(compared), len(compared) - len(known), *rates)


def _compare(history: list[Record], reverts: "_Reverts") -> Iterator[Comparison]:
    """Yield each model's verdict on one content, beside what became of that content.

    Asking one model again is no new sample: its last word counts.
    """
    latest = {}
    for at, record in enumerate(history):
        if record.kind is Kind.MODEL and record.status in (Status.PASS, Status.FAIL):
            review = record.read(Review)
            if review.basis is Basis.MODEL:
                latest[record.source, _GROUPS[review.verifier_independent]] = at
    for (model, group), at in latest.items():
        record = history[at]
        was_good, signal = _outcome(record, history[at + 1 :], reverts)
        yield Comparison(record.id, model, group, record.status is Status.PASS, was_good, signal)


def _outcome(
    review: Record, later: Sequence[Record], reverts: "_Reverts"
) -> tuple[bool | None, Signal | None]:
    """The strongest thing that was learnt of the same content afterwards."""
    if decisions := [r for r in later if (r.kind, r.name) == (Kind.EVENT, DECISION)]:
        return decisions[-1].status is Status.PASS, Signal.DECISION
    if reverts.undo(review):
        return False, Signal.REVERT
    in_ci = {
        r.name: r.status for r in later if r.kind is Kind.EXECUTION and r.authority is Authority.CI
    }
    if Status.FAIL in in_ci.values() or set(in_ci.values()) == {Status.PASS}:
        return Status.FAIL not in in_ci.values(), Signal.CI
    if any(record.kind is Kind.APPROVAL for record in later):
        return True, Signal.APPROVAL
    return None, None


class _Reverts:
    """The commits that `git revert` undid, on any branch, unless that revert was itself undone."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._undone_by: dict[str, str] = {}
        search = (
            "--all",
            "--topo-order",
            "-z",
            f"-{MOST_REVERTS}",
            "--grep=This reverts commit",
            "--format=%H %B",
        )
        for entry in git.fields("log", *search):  # newest first
            revert, _, message = entry.partition(" ")
            if revert not in self._undone_by:
                commits = map(
                    git.commit, re.findall(r"This reverts commit ([0-9a-f]{7,64})", message)
                )
                self._undone_by |= dict.fromkeys(filter(None, commits), revert)
        self._contents = {
            content_id(sorted(git.tree(commit).items())) for commit in self._undone_by
        }

    def undo(self, review: Record) -> bool:
        """Return True if the reviewed content, or a reviewed commit, was later reverted."""
        target = review.target
        if target.content in self._contents:
            return True
        if not (self._undone_by and target.base and target.head):
            return False
        commits = set((self._git.maybe("rev-list", f"{target.base}..{target.head}") or "").split())
        return any(
            commit in commits and revert not in commits
            for commit, revert in self._undone_by.items()
        )
