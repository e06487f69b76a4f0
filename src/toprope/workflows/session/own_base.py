"""Keeping the exam when a session's own commits pass behind the base, as they do when it pushes or merges them."""

from toprope.store.base import FROM_PIN
from toprope.workflows.session.memory import Session
from toprope.workflows.workspace import Workspace

_IDENTITY = "%at %s"  # author time and subject outlast a rebase


def own_base(workspace: Workspace, session: Session) -> str:
    """The parent of the first unexamined commit that was made here and is now behind the base; else nothing.

    Other people's commits may pass behind it freely. A branch's reflog says which were made here.
    """
    base = workspace.base
    if not session.base or base.commit == session.base or base.chosen_from == FROM_PIN:
        return ""

    def log(prefix: str, *arguments: str) -> list[tuple[str, str]]:
        text = workspace.git.maybe(
            "log", "--no-show-signature", f"--format={prefix}%x00{_IDENTITY}", *arguments, "--"
        )
        return [
            (line.partition("\0")[0], line.partition("\0")[2]) for line in (text or "").split("\n")
        ]

    branches = {
        f"refs/heads/{name}" for name in (session.branch, workspace.branches.current) if name
    }
    entries = (entry for branch in branches for entry in log("%gs", "--walk-reflogs", branch))
    made_here = {commit for action, commit in entries if action.startswith("commit")}
    made_here -= {commit for _, commit in log("", f"{session.base}..{session.head}")}
    passed = log("%P", "--reverse", "--topo-order", f"{session.base}..{base.commit}")
    return next(
        (parents.split()[0] for parents, commit in passed if parents and commit in made_here), ""
    )
