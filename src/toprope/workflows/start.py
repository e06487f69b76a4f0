"""Beginning a piece of work: pinning its base, task and claim."""

from toprope.evidence.base import FROM_PIN
from toprope.evidence.codec import encode
from toprope.evidence.details import Start
from toprope.evidence.records import Authority, Claim, Kind, Record, Status, Target
from toprope.evidence.snapshot import content_id
from toprope.evidence.verdict import Outcome
from toprope.values import replace
from toprope.workflows.progress import Progress, silent
from toprope.workflows.workspace import Workspace

MOST_COMMITS_TRIED = 50


def start(workspace: Workspace, task: str = "", claim: Claim | None = None, progress: Progress = silent) -> Record:
    """Pin, then run the gates to learn which of them fail already."""
    from toprope.workflows.verify import Request, verify

    pinned = pin(workspace, task, claim)
    if workspace.changed_since(workspace.base.commit):
        return pinned  # what fails now may be this work's own doing
    rows = verify(workspace, Request(), progress).rows
    failing = tuple(row.name for row in rows if row.status is Status.FAIL and row.name in workspace.policy.gates.local)
    return _write(workspace, pinned.target, replace(pinned.read(Start), failing=failing), Authority.AGENT)


def pin(workspace: Workspace, task: str = "", claim: Claim | None = None) -> Record:
    """Pin this branch's base, as far forward as it has earned. Runs nothing.

    While the base stays, so do the task and claim that are not given anew.
    """
    base = _earned(workspace) if workspace.base.chosen_from == FROM_PIN else workspace.base.commit
    starts = workspace.case().all(Kind.START)
    kept = starts[-1].read(Start) if starts and starts[-1].target.base == base else Start()
    detail = replace(kept, task=task or kept.task, claim=claim or kept.claim)
    if workspace.start and workspace.start.target.base == base and workspace.start.read(Start) == detail:
        return workspace.start
    return _write(workspace, replace(workspace.state.target(), base=base), detail, Authority.AGENT)


def move_pin(workspace: Workspace) -> Record:
    """A person's decision that all up to HEAD is accepted. It works even where the old pin is lost."""
    head = workspace.git.commit("HEAD") or ""
    return _write(workspace, Target("", "", head, workspace.branches.current, head), Start(), Authority.PERSON)


def _write(workspace: Workspace, target: Target, detail: Start, authority: Authority) -> Record:
    record = workspace.ledger.append(
        Record(Kind.START, "start", authority, target, source=authority, detail=encode(detail))
    )
    workspace.refresh()
    return record


def _earned(workspace: Workspace) -> str:
    """The newest commit since the pin whose content was READY against the pin; else the pin."""
    git, base = workspace.git, workspace.base.commit
    for commit in git.text("rev-list", f"--max-count={MOST_COMMITS_TRIED}", "--first-parent", f"{base}..HEAD").split():
        # Converted line ends make a work tree's content differ from its commit's.
        is_work_tree = commit == workspace.state.head and not workspace.changed_since(commit)
        content = workspace.state.content if is_work_tree else content_id(sorted(git.tree(commit).items()))
        verdicts = [r for r in workspace.ledger.records(Kind.VERDICT, content=content) if r.target.base == base]
        if verdicts and verdicts[-1].name == Outcome.READY:
            return commit
    return base
