"""What the hooks remember of a session between its events. It is sealed, so an edited file counts as none."""

import hashlib
import json
from dataclasses import dataclass

from toprope.evidence.codec import canonical, decode
from toprope.evidence.records import Authority, Kind
from toprope.evidence.store import Store
from toprope.workflows.workspace import Workspace

WORKER = "worker"


@dataclass(frozen=True)
class Session:
    began: str = ""  # the starting state
    let_through: str = ""  # the state at the last stop that was let through
    base: str = ""  # at the later of those two moments
    branch: str = ""
    model: str = ""
    rounds: int = 0  # how often the agent was sent back since it was last let through
    sent_back_for: str = ""  # digest of the state and reasons of the last round
    sent_back_at: float = 0.0
    said_once: tuple[str, ...] = ()  # what never sends it back a second time


def recall(store: Store, id: str) -> Session | None:
    data = store.recall(_name(id))
    return decode(Session, json.loads(data)) if data else None


def remember(store: Store, id: str, session: Session) -> bool:
    """Whether it could be kept."""
    store.remember(_name(id), canonical(session).encode())
    return recall(store, id) == session


def latest(store: Store) -> Session | None:
    """The session that was heard of last."""
    files = sorted((store.folder / "sessions").glob("[0-9a-f]*"), key=lambda path: path.stat().st_mtime_ns)
    data = store.recall(f"sessions/{files[-1].name}") if files else None
    return decode(Session, json.loads(data)) if data else None


def note_worker(workspace: Workspace, session: Session, model: str) -> str:
    """Record the model that does the work, so that a reviewer can be another. Returns the one now known."""
    if model and model != session.model:
        workspace.record(Kind.EVENT, WORKER, Authority.AGENT, source=model)
    return model or session.model


def mark(workspace: Workspace) -> str:
    """What must be the same for nothing to have changed."""
    return workspace.snapshot.content if workspace.policy.state.survive_commit else workspace.snapshot.id


def _name(id: str) -> str:
    return f"sessions/{hashlib.sha256(id.encode(errors='replace')).hexdigest()[:24]}"
