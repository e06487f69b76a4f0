"""Whether to send back an agent that wants to stop. The verdict itself is `decide`'s."""

import time
from contextlib import suppress
from enum import Enum, auto

from toprope.core.actor import Actor, actor_for
from toprope.core.codec import digest
from toprope.core.decide import is_for_a_person
from toprope.core.records import Kind, Status
from toprope.core.rules.findings import QUESTION
from toprope.core.verdict import Code, Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.values import dataclass, replace
from toprope.workflows.session.authors import only_others_edited
from toprope.workflows.session.memory import Session, alone, mark, recall, remember, standing_at
from toprope.workflows.session.news import unheard
from toprope.workflows.session.own_base import own_base
from toprope.workflows.status import status
from toprope.workflows.workers import note_worker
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
    last_message: str = ""
    most_blocks: int | None = None  # after so many in a row, the agent no longer heeds the hook

    @property
    def key(self) -> str:
        """The name of its session. A subagent has its own, so that it cannot excuse its parent."""
        if self.subagent:
            return f"{self.session}/{self.subagent}"
        return self.session


class Ending(Enum):
    NOTHING_NEW = auto()
    SENT_BACK = auto()
    NOTHING_TO_DO = auto()  # READY, or what is left is not the agent's
    ESCALATED = auto()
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
    misreports: tuple[str, ...] = ()  # where the last message contradicts the record


def stop(usual: Workspace, attempt: Attempt) -> Stop:
    session = recall(usual.store, attempt.key) or _inherited(usual, attempt)
    base = own_base(usual, session)
    workspace = usual
    if base:
        workspace = Workspace(usual.root, base)
    if _nothing_new(workspace, session, attempt):
        return _stop_without_work(workspace, session, attempt)
    model = note_worker(workspace, attempt.model, session.model)
    result = _verified(workspace, session, attempt)
    result = replace(result, own_base=base, most_rounds=_most_rounds(workspace, attempt))
    result = replace(result, misreports=_misreports(workspace, result.verdict, session, attempt))
    with alone(workspace.store):
        session = replace(recall(workspace.store, attempt.key) or session, model=model)
        if not (session.sent_back_for or attempt.same_turn):
            session = replace(session, rounds=0)
        result = replace(result, round=session.rounds)
        if _waits_for_an_answer(workspace, result, session):
            result = replace(result, ending=Ending.ESCALATED)
        else:
            result, session = _settle(result, session, attempt)
        result, session = _correct(result, session, attempt)
        if result.ending is not Ending.SENT_BACK:
            session = standing_at(session, usual.base.commit, workspace)
            session = replace(session, let_through=mark(workspace), sent_back_for="")
            session = replace(session, stopped_on=tuple(each.id for each in unheard(workspace)))
        kept = remember(workspace.store, attempt.key, session)
    if result.ending is Ending.SENT_BACK and not kept:
        # Rounds that cannot be counted would never end.
        return replace(result, ending=Ending.CANNOT_COUNT)
    return result


def _most_rounds(workspace: Workspace, attempt: Attempt) -> int:
    """Return the policy's limit, or less, so that the agent still passes our last message on."""
    if attempt.most_blocks is None:
        return workspace.policy.hooks.max_rounds
    # One block may go to a misreport, which is no round.
    return min(workspace.policy.hooks.max_rounds, attempt.most_blocks - 2)


def _stop_without_work(workspace: Workspace, session: Session, attempt: Attempt) -> Stop:
    """Let the agent stop, unless it reports work that it has not done."""
    result = Stop(Ending.NOTHING_NEW)
    with suppress(Refusal):  # with no policy or no verdict, there is no record to go by
        found = _misreports(workspace, None, session, attempt)
        result = replace(result, misreports=found, most_rounds=workspace.policy.hooks.max_rounds)
    if not (result.misreports or session.corrected or session.sent_back_for):
        return result
    with alone(workspace.store):
        # It undid whatever it was sent back for.
        session = replace(recall(workspace.store, attempt.key) or session, sent_back_for="")
        result, session = _correct(result, session, attempt)
        if remember(workspace.store, attempt.key, session):
            return result
    return replace(result, ending=Ending.NOTHING_NEW)


def _misreports(
    workspace: Workspace, verdict: Verdict | None, session: Session, attempt: Attempt
) -> tuple[str, ...]:
    if not attempt.last_message:
        return ()
    from toprope.workflows.session.misreports import misreports

    return misreports(workspace, verdict, session.beginning, attempt.last_message)


def _correct(result: Stop, session: Session, attempt: Attempt) -> tuple[Stop, Session]:
    """Send the agent back for a misreport, unless it has been told of one in this turn."""
    if result.ending is Ending.SENT_BACK:
        return result, replace(session, corrected=session.corrected or bool(result.misreports))
    if result.misreports and _twin_has_answered(session, attempt):
        return replace(result, ending=Ending.SENT_BACK), session
    if not result.misreports or session.corrected or result.round >= result.most_rounds:
        return result, replace(session, corrected=False)
    session = replace(session, corrected=True, sent_back_at=time.time())
    return replace(result, ending=Ending.SENT_BACK), session


def _twin_has_answered(session: Session, attempt: Attempt) -> bool:
    """Return True if the hook is installed twice, and its twin has sent this same stop back."""
    return attempt.at < session.sent_back_at <= time.time()


def _inherited(workspace: Workspace, attempt: Attempt) -> Session:
    """Return a new session, which for a subagent starts from its parent's."""
    if attempt.subagent:
        parent = recall(workspace.store, attempt.session)
        if parent:
            return replace(parent, rounds=0, sent_back_for="", corrected=False)
    return Session()


def _nothing_new(workspace: Workspace, session: Session, attempt: Attempt) -> bool:
    """Return True if the session has no change and no new rejection to answer for."""
    try:
        if mark(workspace) in (session.began, session.let_through):
            return not _has_new_rejection(workspace, session)
        if session.let_through and _has_new_rejection(workspace, session):
            return False
        return only_others_edited(workspace, attempt.session, session)
    except Refusal as refusal:
        if refusal.code != Code.NO_POLICY:
            raise
        return True


def _has_new_rejection(workspace: Workspace, session: Session) -> bool:
    return any(each.kind is Kind.REJECTION for each in unheard(workspace, session.stopped_on))


def _waits_for_an_answer(workspace: Workspace, result: Stop, session: Session) -> bool:
    """Return True if the agent has escalated and edited nothing since, and has nothing to hear."""
    assert result.verdict
    reasons = result.verdict.reasons
    questions = {one.id for one in reasons if is_open_question(one)}
    has_news = any(one.answer and _name(one) not in session.said for one in reasons)
    if not questions or has_news:
        return False
    for record in workspace.context().all(Kind.ESCALATION):
        if record.name in questions and record.target.content == workspace.state.content:
            return True
    return False


def is_open_question(reason: Reason) -> bool:
    return reason.code is Code.ESCALATED and reason.subject == QUESTION


def _verified(workspace: Workspace, session: Session, attempt: Attempt) -> Stop:
    verdict = status(workspace)
    if verdict.verdict is Outcome.READY and all(row.status is Status.PASS for row in verdict.rows):
        return Stop(Ending.NOTHING_TO_DO, verdict)

    # Imported here to spare a stop at which nothing has to run.
    from toprope.workflows.session.budget import budget_of, verify_within
    from toprope.workflows.session.old_failures import with_old_failures

    budget = budget_of(workspace, attempt.agent)
    deadline = attempt.at + budget
    verdict, too_slow = verify_within(workspace, deadline - time.time())
    again = [reason.subject for reason in verdict.reasons if _name(reason) in session.said]
    verdict = with_old_failures(workspace, verdict, again, deadline - time.time())
    return Stop(Ending.NOTHING_TO_DO, verdict, too_slow=too_slow, budget=budget)


def _settle(result: Stop, session: Session, attempt: Attempt) -> tuple[Stop, Session]:
    """Decide whether the agent is sent back, and return that with the session to remember."""
    assert result.verdict
    reasons = tuple(one for one in result.verdict.reasons if actor_for(one) is Actor.AGENT)
    if reasons and _twin_has_answered(session, attempt):
        return replace(result, ending=Ending.SENT_BACK, to_answer=reasons), session

    to_answer = tuple(reason for reason in reasons if not _has_had_its_round(reason, session))
    if not to_answer:
        return result, session
    identities = [(one.code, one.subject, one.id, one.tests, one.answer) for one in reasons]
    stuck_on = digest([result.verdict.state, identities])
    if stuck_on == session.sent_back_for:
        return replace(result, ending=Ending.NO_PROGRESS), session
    if session.rounds >= result.most_rounds:
        return replace(result, ending=Ending.OUT_OF_ROUNDS), session

    session = replace(
        session,
        rounds=session.rounds + 1,
        sent_back_for=stuck_on,
        sent_back_at=time.time(),
        said=tuple(dict.fromkeys([*session.said, *_names_said(to_answer)])),
    )
    result = replace(result, ending=Ending.SENT_BACK, to_answer=to_answer, round=session.rounds)
    return result, session


def _gets_one_round(reason: Reason) -> bool:
    """Return True if the agent is sent back for this reason only once."""
    return bool(reason.preexisting) or is_for_a_person(reason)


def _has_had_its_round(reason: Reason, session: Session) -> bool:
    return _gets_one_round(reason) and _name(reason) in session.said


def _names_said(reasons: tuple[Reason, ...]) -> list[str]:
    """Return the names of the reasons that this round is about."""
    if all(_gets_one_round(reason) for reason in reasons):
        return [_name(reason) for reason in reasons]
    # An item for a person that is only listed beside a failure has not had its one round yet.
    return [_name(reason) for reason in reasons if not is_for_a_person(reason)]


def _name(reason: Reason) -> str:
    if is_for_a_person(reason):
        return reason.id
    if reason.answer:
        return digest(reason.answer)
    return f"{reason.code} {reason.subject}"
