"""The stop hook's own base, for a session whose commits have passed behind the usual one."""

from toprope.core.state import BaseKind
from toprope.system.git import Git
from toprope.workflows.session.memory import Session
from toprope.workflows.workspace import Workspace

_IDENTITY = "%at %s"  # author time and subject outlast a rebase


def own_base(workspace: Workspace, session: Session) -> str:
    """Return the parent of the session's first unexamined commit that is now behind the base.

    It is empty if there is no such commit. Other people's commits may pass behind the base freely.
    """
    base = workspace.base
    if not session.base or base.commit == session.base or base.kind is BaseKind.PIN:
        return ""
    unexamined = _made_here(workspace, session)
    passed = f"{session.base}..{base.commit}"
    for parents, identity in _log(workspace.git, "%P", "--reverse", "--topo-order", passed):
        if parents and identity in unexamined:
            return parents.split()[0]
    return ""


def _made_here(workspace: Workspace, session: Session) -> set[str]:
    """Return the commits that the reflogs say were made here, less those the session has seen."""
    identities = set()
    for branch in {session.branch, workspace.branches.current} - {""}:
        reflog = _log(workspace.git, "%gs", "--walk-reflogs", f"refs/heads/{branch}")
        identities |= {identity for action, identity in reflog if action.startswith("commit")}
    for _, identity in _log(workspace.git, "", f"{session.base}..{session.head}"):
        identities.discard(identity)
    return identities


def _log(git: Git, field: str, *arguments: str) -> list[tuple[str, str]]:
    """Return a `git log` field and the identity of each commit."""
    pretty = f"--format={field}%x00{_IDENTITY}"
    text = git.maybe("log", "--no-show-signature", pretty, *arguments, "--") or ""
    entries = []
    for line in text.split("\n"):
        value, _, identity = line.partition("\0")
        entries.append((value, identity))
    return entries
