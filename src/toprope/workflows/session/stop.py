"""The agent wants to stop. The verdict is `decide`'s; all that is settled here is whether to send the agent back."""

import time
from dataclasses import dataclass, replace
from enum import Enum, auto

from toprope.evidence.codec import digest
from toprope.evidence.decide import FOR_A_PERSON, verdict_from
from toprope.evidence.verdict import Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.system.files import locked
from toprope.workflows.session.memory import Session, mark, note_worker, recall, remember
from toprope.workflows.status import status
from toprope.workflows.workspace import Workspace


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


def stop(workspace: Workspace, id: str, model: str, agent: str, began: float) -> Stop:
    """`began` is when the hook started, by the wall clock."""
    session = recall(workspace.store, id) or Session()
    usual_base = workspace.base.commit
    if own_base := _own_base(workspace, session):
        workspace = Workspace(workspace.root, own_base)
    try:
        if mark(workspace) in (session.began, session.let_through):
            if session.rounds:
                remember(workspace.store, id, replace(session, rounds=0, sent_back_for=""))
            return Stop(Ending.NOTHING_NEW)
    except Refusal as refusal:
        if refusal.code != "no-policy":
            raise
        return Stop(Ending.NOTHING_NEW)
    model = note_worker(workspace, session, model)
    result = replace(_verified(workspace, agent, began), own_base=own_base)
    workspace.store.prepare()
    (sessions := workspace.store.folder / "sessions").mkdir(exist_ok=True)
    with locked(sessions):
        session = replace(recall(workspace.store, id) or session, model=model)
        result, session = _settle(result, session, workspace.policy.hooks.max_rounds, began)
        if result.ending is not Ending.SENT_BACK:
            here = {"let_through": mark(workspace), "base": usual_base, "branch": workspace.branches.current}
            session = replace(session, rounds=0, sent_back_for="", **here)  # type: ignore[arg-type]
        kept = remember(workspace.store, id, session)
    return result if kept or result.ending is not Ending.SENT_BACK else replace(result, ending=Ending.CANNOT_COUNT)


def _verified(workspace: Workspace, agent: str, began: float) -> Stop:
    verdict = status(workspace)
    if verdict.verdict is Outcome.READY:
        return Stop(Ending.NOTHING_TO_DO, verdict)
    from toprope.workflows.session.budget import budget_of, verify_within

    budget = budget_of(workspace, agent)
    verdict, too_slow = verify_within(workspace, began + budget - time.time())
    return Stop(Ending.NOTHING_TO_DO, verdict, too_slow=too_slow, budget=budget)


def _settle(result: Stop, session: Session, most_rounds: int, began: float) -> tuple[Stop, Session]:
    verdict = result.verdict
    assert verdict
    reasons = [reason for reason in verdict.reasons if _is_for_the_agent(reason)]
    stuck_on = digest([verdict.state, [(r.code, r.subject, r.id, r.tests) for r in reasons]])
    result = replace(result, round=session.rounds, most_rounds=most_rounds)
    if began < session.sent_back_at and reasons:
        # The hook is installed twice, and its twin has just answered this same stop.
        return replace(result, ending=Ending.SENT_BACK, to_answer=tuple(reasons)), session
    fresh = tuple(reason for reason in reasons if _once(reason) not in session.said_once)
    if not fresh:
        return result, session
    if stuck_on == session.sent_back_for:
        return replace(result, ending=Ending.NO_PROGRESS), session
    if session.rounds >= most_rounds:
        return replace(result, ending=Ending.OUT_OF_ROUNDS), session
    # An item that is only listed beside a failure has not had its one round yet.
    has_work = any(not _once(reason) for reason in fresh)
    said = [_once(reason) for reason in fresh if reason.preexisting or not has_work]
    session = replace(session, rounds=session.rounds + 1, sent_back_for=stuck_on, sent_back_at=time.time())
    result = replace(result, ending=Ending.SENT_BACK, to_answer=fresh, round=session.rounds)
    return result, replace(session, said_once=(*session.said_once, *said))


def _is_for_the_agent(reason: Reason) -> bool:
    if reason.code in FOR_A_PERSON:
        return not reason.explanation
    return verdict_from([reason]).verdict is Outcome.NOT_READY


def _once(reason: Reason) -> str:
    """The name of a reason that sends the agent back once at most; empty for any other."""
    if reason.preexisting:
        return f"on the base: {reason.subject}"
    return reason.id if reason.code in FOR_A_PERSON else ""


def _own_base(workspace: Workspace, session: Session) -> str:
    """The commit before the session's own first one, if the base has since moved past that.

    Pushing, or merging into the default branch, moves the base. Other people's commits may pass behind it unexamined;
    the agent's may not. A branch's reflog says which were made here, and author time and subject outlast a rebase.
    """
    git, base = workspace.git, workspace.base
    if not session.base or base.commit == session.base or base.chosen_from == "the pin":
        return ""
    branches = {f"refs/heads/{name}" for name in (session.branch, workspace.branches.current) if name}
    logs = (git.maybe("log", "--walk-reflogs", "--format=%gs%x00%at %s", branch, "--") or "" for branch in branches)
    made_here = {line.partition("\0")[2] for log in logs for line in log.split("\n") if line.startswith("commit")}
    passed = git.maybe("log", "--reverse", "--topo-order", "--format=%P%x00%at %s", f"{session.base}..{base.commit}")
    for line in (passed or "").split("\n"):
        parents, _, commit = line.partition("\0")
        if parents and commit in made_here:
            return parents.split()[0]
    return ""
