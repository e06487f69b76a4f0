"""The agent wants to stop. The verdict is `decide`'s; all that is settled here is whether to send the agent back."""

import time
from enum import Enum, auto

from toprope.core.actor import Actor, actor_for
from toprope.core.codec import digest
from toprope.core.decide import FOR_A_PERSON
from toprope.core.records import Status
from toprope.core.verdict import Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.values import dataclass, replace
from toprope.workflows.review.workers import note_worker
from toprope.workflows.session.memory import Session, alone, mark, recall, remember, standing_at
from toprope.workflows.session.own_base import own_base
from toprope.workflows.status import status
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class Attempt:
    """An agent's attempt to stop."""

    agent: str
    session: str
    at: float  # when the hook started, by the wall clock
    model: str = ""
    same_turn: bool = False  # some hook sent it back, and the person has said nothing since
    subagent: str = ""

    @property
    def key(self) -> str:
        """A subagent's rounds are its own: letting it through does not excuse its parent."""
        return f"{self.session}/{self.subagent}" if self.subagent else self.session


class Ending(Enum):
    NOTHING_NEW = auto()
    SENT_BACK = auto()
    NOTHING_TO_DO = auto()  # READY, or what is left is not the agent's
    NO_PROGRESS = auto()
    OUT_OF_ROUNDS = auto()
    CANNOT_COUNT = auto()


@dataclass(frozen=True)
class Stop:
    ending: Ending
    verdict: Verdict | None = None
    to_answer: tuple[Reason, ...] = ()
    round: int = 0
    most_rounds: int = 0
    too_slow: tuple[str, ...] = ()  # gates that were not started, or were cut off
    budget: float = 0.0
    own_base: str = ""  # set where the base is not the one that `verify` would choose


def stop(usual: Workspace, attempt: Attempt) -> Stop:
    session = recall(usual.store, attempt.key) or _inherited(usual, attempt)
    base = own_base(usual, session)
    workspace = Workspace(usual.root, base) if base else usual
    if _nothing_new(workspace, session):
        if session.sent_back_for:  # it undid what it was sent back for
            remember(workspace.store, attempt.key, replace(session, sent_back_for=""))
        return Stop(Ending.NOTHING_NEW)
    model = note_worker(workspace, attempt.model, session.model)
    result = replace(
        _verified(workspace, session, attempt),
        own_base=base,
        most_rounds=workspace.policy.hooks.max_rounds,
    )
    with alone(workspace.store):
        session = replace(recall(workspace.store, attempt.key) or session, model=model)
        if not (session.sent_back_for or attempt.same_turn):
            session = replace(session, rounds=0)
        result, session = _settle(replace(result, round=session.rounds), session, attempt)
        if result.ending is not Ending.SENT_BACK:
            session = standing_at(session, usual.base.commit, workspace.state)
            session = replace(session, let_through=mark(workspace), sent_back_for="")
        kept = remember(workspace.store, attempt.key, session)
    # Rounds that cannot be counted would never end.
    return (
        result
        if kept or result.ending is not Ending.SENT_BACK
        else replace(result, ending=Ending.CANNOT_COUNT)
    )


def _inherited(workspace: Workspace, attempt: Attempt) -> Session:
    parent = recall(workspace.store, attempt.session) if attempt.subagent else None
    return replace(parent, rounds=0, sent_back_for="") if parent else Session()


def _nothing_new(workspace: Workspace, session: Session) -> bool:
    try:
        return mark(workspace) in (session.began, session.let_through)
    except Refusal as refusal:
        if refusal.code != "no-policy":
            raise
        return True


def _verified(workspace: Workspace, session: Session, attempt: Attempt) -> Stop:
    verdict = status(workspace)
    if verdict.verdict is Outcome.READY and all(row.status is Status.PASS for row in verdict.rows):
        return Stop(Ending.NOTHING_TO_DO, verdict)
    from toprope.workflows.session.budget import budget_of, verify_within
    from toprope.workflows.session.old_failures import with_old_failures

    budget = budget_of(workspace, attempt.agent)
    verdict, too_slow = verify_within(workspace, attempt.at + budget - time.time())
    again = [reason.subject for reason in verdict.reasons if _name(reason) in session.said]
    verdict = with_old_failures(workspace, verdict, again, attempt.at + budget - time.time())
    return Stop(Ending.NOTHING_TO_DO, verdict, too_slow=too_slow, budget=budget)


def _settle(result: Stop, session: Session, attempt: Attempt) -> tuple[Stop, Session]:
    assert result.verdict
    reasons = tuple(reason for reason in result.verdict.reasons if actor_for(reason) is Actor.AGENT)
    stuck_on = digest([result.verdict.state, [(r.code, r.subject, r.id, r.tests) for r in reasons]])
    if reasons and attempt.at < session.sent_back_at <= time.time():
        # The hook is installed twice, and its twin has just answered this same stop.
        return replace(result, ending=Ending.SENT_BACK, to_answer=reasons), session
    fresh = tuple(
        reason for reason in reasons if not (_only_once(reason) and _name(reason) in session.said)
    )
    if not fresh:
        return result, session
    if stuck_on == session.sent_back_for:
        return replace(result, ending=Ending.NO_PROGRESS), session
    if session.rounds >= result.most_rounds:
        return replace(result, ending=Ending.OUT_OF_ROUNDS), session
    # An item that is only listed beside a failure has not had its one round yet.
    has_work = not all(map(_only_once, fresh))
    said = [_name(reason) for reason in fresh if reason.code not in FOR_A_PERSON or not has_work]
    session = replace(
        session, rounds=session.rounds + 1, sent_back_for=stuck_on, sent_back_at=time.time()
    )
    result = replace(result, ending=Ending.SENT_BACK, to_answer=fresh, round=session.rounds)
    return result, replace(session, said=tuple(dict.fromkeys([*session.said, *said])))


def _only_once(reason: Reason) -> bool:
    return bool(reason.preexisting) or reason.code in FOR_A_PERSON


def _name(reason: Reason) -> str:
    return reason.id if reason.code in FOR_A_PERSON else f"{reason.code} {reason.subject}"
