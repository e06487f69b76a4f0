"""Beginning a piece of work: pinning its base, task and claim."""

from toprope.evidence.base import FROM_MERGE, FROM_PIN
from toprope.evidence.codec import encode
from toprope.evidence.details import Start
from toprope.evidence.records import Authority, Claim, Kind, Record, Status, Target
from toprope.evidence.snapshot import content_id
from toprope.evidence.verdict import Outcome
from toprope.values import replace
from toprope.workflows.judgment import spoken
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

    The task and claim that are not given anew stay until the base has taken their work in.
    """
    base = workspace.base.commit
    if workspace.base.chosen_from == FROM_PIN:
        base = _last_ready(workspace, base, workspace.state.head) or base
    kept = Start()
    for old in workspace.case().all(Kind.START)[-1:]:
        if old.target.base == base or (base and workspace.changed_since(base)):
            kept = _carried(workspace, old, base)
    detail = replace(kept, task=spoken(task, "") if task.strip() else kept.task, claim=claim or kept.claim)
    if workspace.start and workspace.start.target.base == base and workspace.start.read(Start) == detail:
        return workspace.start
    return _write(workspace, replace(workspace.state.target(), base=base), detail, Authority.AGENT)


def follow_base(workspace: Workspace) -> None:
    """After a push or a rebase: a claim goes on with unfinished work, and is not held against the next piece."""
    old, base = workspace.start, workspace.base
    if old and old.detail and old.target.base != base.commit and base.chosen_from.startswith(FROM_MERGE):
        detail = _carried(workspace, old, base.commit)
        _write(workspace, replace(workspace.state.target(), base=base.commit), detail, Authority.AGENT)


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


def _carried(workspace: Workspace, old: Record, base: str) -> Start:
    """What is left of an earlier start when the base is `base`."""
    if old.target.base == base:
        return old.read(Start)
    return Start() if _last_ready(workspace, old.target.base, base) else replace(old.read(Start), failing=())


def _last_ready(workspace: Workspace, base: str, tip: str) -> str | None:
    """The newest commit between `base` and `tip` whose content was READY against `base`."""
    git = workspace.git
    for commit in (git.maybe("rev-list", f"--max-count={MOST_COMMITS_TRIED}", f"{base}..{tip}") or "").split():
        # Converted line ends make a work tree's content differ from its commit's.
        is_work_tree = commit == workspace.state.head and not workspace.changed_since(commit)
        content = workspace.state.content if is_work_tree else content_id(sorted(git.tree(commit).items()))
        verdicts = [r for r in workspace.ledger.records(Kind.VERDICT, content=content) if r.target.base == base]
        if verdicts and verdicts[-1].name == Outcome.READY:
            return commit
    return None
