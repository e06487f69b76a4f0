"""A person's words that a session has not heard yet."""

from collections.abc import Collection

from toprope.core.answers import standing_answers
from toprope.core.records import Record, Target
from toprope.values import replace
from toprope.workflows.session.memory import alone, recall, remember
from toprope.workflows.workspace import Workspace


def unheard(workspace: Workspace, heard: Collection[str] = ()) -> list[Record]:
    """Return this work's standing answers that have words, less those with these record ids."""
    found = []
    for record in standing_answers(workspace.answers).values():
        if record.id in heard or not record.detail.get("words"):
            continue
        if _is_of_this_work(workspace, record.target):
            found.append(record)
    return found


def tell(workspace: Workspace, id: str) -> list[Record]:
    """Return the answers that a session has not been told at a prompt, and note that it now is."""
    session = recall(workspace.store, id)
    if not session:
        return unheard(workspace)
    answers = unheard(workspace, session.told)
    if answers:
        with alone(workspace.store):
            session = recall(workspace.store, id) or session
            told = (*session.told, *(record.id for record in answers))
            remember(workspace.store, id, replace(session, told=told))
    return answers


def _is_of_this_work(workspace: Workspace, target: Target) -> bool:
    """Return True for this branch, with this base or head. The work tree is not read."""
    branch = workspace.branches.current
    if target.branch != branch:
        return False
    return target.base == workspace.base.commit or target.head == workspace.branches.commit_of(
        branch
    )
