"""What the hooks remember of a session. It is sealed, so an edited file counts as none."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from toprope.core.codec import canonical, decode
from toprope.store.folder import Store
from toprope.system.files import locked
from toprope.values import dataclass, replace
from toprope.workflows.session import activity
from toprope.workflows.workspace import Workspace

MOST_SESSIONS = 200
MOST_WATCHED_FILES = 1000
_FOLDER = "sessions"


@dataclass(frozen=True)
class Beginning:
    """When a session began, by the wall clock, and where the repository stood."""

    at: float
    base: str
    head: str


@dataclass(frozen=True)
class Watched:
    """What tells later which files have changed, and whose tool calls count."""

    since: float
    files: Mapping[str, str]  # see `uncommitted`


@dataclass(frozen=True)
class Session:
    began: str = ""  # the starting state
    let_through: str = ""  # the state at the last stop that was let through
    # Where the repository stood at the later of those two moments
    base: str = ""
    head: str = ""
    branch: str = ""
    watched: Watched | None = None
    model: str = ""
    rounds: int = 0  # how often the agent was sent back in its latest turn
    sent_back_for: str = ""  # digest of the state and reasons, until a stop is let through
    sent_back_at: float = 0.0
    said: tuple[str, ...] = ()  # the reasons that it has been sent back for
    beginning: Beginning | None = None
    corrected: bool = False  # it was told of a misreport, and no stop was let through since
    # A person's answers, by their records' ids
    told: tuple[str, ...] = ()  # at its start or a prompt
    stopped_on: tuple[str, ...] = ()  # at its start, or at the last stop that was let through


def recall(store: Store, id: str) -> Session | None:
    return _read(store, _name(id))


def remember(store: Store, id: str, session: Session) -> bool:
    """Store the session, and return True if that worked."""
    store.remember(_name(id), canonical(session).encode())
    return recall(store, id) == session


def latest(store: Store) -> Session | None:
    """Return the session that was stored last."""
    files = _oldest_first(store.folder / _FOLDER)
    if not files:
        return None
    return _read(store, f"{_FOLDER}/{files[-1].name}")


def forget_the_oldest(store: Store) -> None:
    for name in (_FOLDER, activity.FOLDER):
        for file in _oldest_first(store.folder / name)[:-MOST_SESSIONS]:
            file.unlink(missing_ok=True)


@contextmanager
def alone(store: Store) -> Iterator[None]:
    store.prepare()
    (store.folder / _FOLDER).mkdir(exist_ok=True)
    with locked(store.folder / _FOLDER):
        yield


def standing_at(session: Session, base: str, workspace: Workspace) -> Session:
    """Return the session with the present state as the one that it answers for changes to."""
    state = workspace.state
    files = uncommitted(workspace, state.head)
    watched = None
    if len(files) <= MOST_WATCHED_FILES:
        watched = Watched(time.time(), files)
    return replace(session, base=base, head=state.head, branch=state.branch, watched=watched)


def uncommitted(workspace: Workspace, commit: str) -> dict[str, str]:
    """Return the mode and blob of each file that differs from a commit; nothing for one gone."""
    entries = workspace.snapshot.entries
    return {path: entries.get(path, "") for path in workspace.changed_since(commit)}


def mark(workspace: Workspace) -> str:
    """Return an id of the state that stays the same for as long as its results hold."""
    if workspace.policy.state.survive_commit:
        return workspace.snapshot.content
    return workspace.snapshot.id


def _name(id: str) -> str:
    return f"{_FOLDER}/{hashlib.sha256(id.encode(errors='replace')).hexdigest()[:24]}"


def _read(store: Store, name: str) -> Session | None:
    data = store.recall(name)
    if not data:
        return None
    return decode(Session, json.loads(data))


def _oldest_first(folder: Path) -> list[Path]:
    files = folder.glob("[0-9a-f]*")
    return sorted(files, key=lambda path: path.stat().st_mtime_ns)
