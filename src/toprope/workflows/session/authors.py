"""Whether what changed during a session is known to be the work of other sessions."""

import os
from collections.abc import Mapping

from toprope.workflows.session import activity
from toprope.workflows.session.memory import Session, mark, recall, uncommitted
from toprope.workflows.workspace import Workspace


def only_others_edited(workspace: Workspace, id: str, session: Session) -> bool:
    """Return True if this session only read, and another one's editor named each changed file."""
    if not id or not session.watched:
        return False
    try:
        writes = activity.writes_since(os.fspath(workspace.store.folder), session.watched.since)
        if writes.pop(activity.name_of(id), None):
            return False
        named = _answered_for(workspace, writes)
    except (OSError, ValueError):  # the authors are unknown
        return False
    if not named:
        return False
    now = uncommitted(workspace, session.head)
    changed = {path for path, _ in now.items() ^ session.watched.files.items()}
    return bool(changed) and changed <= named


def _answered_for(workspace: Workspace, writes: Mapping[str, list[tuple[float, str]]]) -> set[str]:
    """Return the edited paths whose session has yet to stop, or has stopped on this very state."""
    paths = set()
    for name, edits in writes.items():
        author = recall(workspace.store, activity.session_of(name))
        if not author or not author.watched:
            continue
        has_answered = author.let_through == mark(workspace)
        for at, path in edits:
            if has_answered or at >= author.watched.since:
                paths.add(path)
    return paths - {activity.ANY_FILE}
