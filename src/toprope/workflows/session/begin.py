"""Beginning a session: pin the base and note the state. No gate runs, as the person is waiting."""

import time
from contextlib import suppress

from toprope.values import replace
from toprope.workflows.pin import pin
from toprope.workflows.plans.scope import sync_scope
from toprope.workflows.session import activity
from toprope.workflows.session.memory import (
    Beginning,
    Session,
    forget_the_oldest,
    latest,
    mark,
    recall,
    remember,
    standing_at,
)
from toprope.workflows.session.news import unheard
from toprope.workflows.workers import note_worker
from toprope.workflows.workspace import Workspace


def begin(workspace: Workspace, id: str, model: str = "", continues: bool = False) -> None:
    """Begin a session. One that `continues` keeps its starting state, even under a new id."""
    session = recall(workspace.store, id)
    if session is None and continues:
        session = latest(workspace.store)
        if session:  # its edits under the old id would look like another session's
            session = replace(session, watched=None)
    if session is None:
        began = time.time()
        pin(workspace)
        session = standing_at(Session(mark(workspace)), workspace.base.commit, workspace)
        session = replace(session, beginning=Beginning(began, session.base, session.head))
        session = _after_earlier_answers(workspace, session)
        forget_the_oldest(workspace.store)
        first_policy = workspace.policies.edit
        if first_policy and workspace.read_base(first_policy.path) is None:
            # The person has just run `init`. That is not the agent's to undo or explain.
            session = replace(session, said=(first_policy.id,))
    sync_scope(workspace)
    model = note_worker(workspace, model, session.model)
    remember(workspace.store, id, replace(session, model=model))
    with suppress(OSError):
        (workspace.store.folder / activity.FOLDER).mkdir(exist_ok=True)


def _after_earlier_answers(workspace: Workspace, session: Session) -> Session:
    """Return a new session that is told only those answers after which nothing was edited."""
    answers = unheard(workspace)
    outdated = [each.id for each in answers if each.target.content != workspace.state.content]
    return replace(session, told=tuple(outdated), stopped_on=tuple(each.id for each in answers))
