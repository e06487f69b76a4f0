"""Beginning a piece of work: pinning its base, task and claim."""

from toprope.core.codec import encode
from toprope.core.details import Claiming, Given, Start
from toprope.core.records import Authority, Claim, Kind, Record, Status, Target
from toprope.core.rules.claims import Claimed, claim_records, claimed_in, claimed_of
from toprope.core.verdict import Outcome
from toprope.store.base import FROM_MERGE, FROM_PIN
from toprope.store.snapshot import content_id
from toprope.values import replace
from toprope.workflows.judgment import clean_note
from toprope.workflows.progress import Progress, silent
from toprope.workflows.workspace import Workspace

MOST_COMMITS_TRIED = 50


def start(
    workspace: Workspace, task: str = "", claim: Claim | None = None, progress: Progress = silent
) -> Record:
    """Pin, then run the gates to learn which of them fail already."""
    from toprope.workflows.verify import Request, verify

    pinned = pin(workspace, task, claim)
    if workspace.changed_since(workspace.base.commit):
        return pinned  # what fails now may be this work's own doing
    rows = verify(workspace, Request(), progress).rows
    failing = tuple(
        row.name
        for row in rows
        if row.status is Status.FAIL and row.name in workspace.policy.gates.local
    )
    return _write(
        workspace, pinned.target, replace(pinned.read(Start), failing=failing), Authority.AGENT
    )


def pin(workspace: Workspace, task: str = "", claim: Claim | None = None) -> Record:
    """Pin this branch's base, as far forward as it has earned. Runs nothing.

    The task and claim that are not given anew stay until the base has taken their work in.
    """
    base = workspace.base.commit
    if workspace.base.chosen_from == FROM_PIN:
        base = _last_ready(workspace, base, workspace.state.head) or base
    records = claim_records(workspace.context())
    detail = _carried(
        workspace, [record for record in records if _goes_on(workspace, record, base)], base
    )
    if task.strip():
        detail = replace(detail, task=clean_note(task, ""))
    earlier = Claimed(detail.claim, detail.lowered_from)
    claimed = earlier.then(claim)
    if _begins_new_task(workspace, earlier, claim):
        claimed = Claimed(claim)
    detail = replace(detail, claim=claimed.claim, lowered_from=claimed.lowered_from)
    old = workspace.start
    if old and records == [old] and old.target.base == base and old.read(Start) == detail:
        return old
    return _write(workspace, replace(workspace.state.target(), base=base), detail, Authority.AGENT)


def make_claim(workspace: Workspace, claim: Claim) -> None:
    """Say what the work is, without pinning anything."""
    earlier = claimed_of(workspace.context())
    if claim is not earlier.claim:
        detail = Claiming(_begins_new_task(workspace, earlier, claim))
        workspace.record(Kind.CLAIM, claim.value, Authority.AGENT, detail)


def follow_base(workspace: Workspace) -> None:
    """After a push or a rebase: a claim goes on with unfinished work, and is not held against the next piece."""
    base = workspace.base
    if not base.chosen_from.startswith(FROM_MERGE):
        return
    said = [record for record in workspace.own_claims if record.kind is Kind.CLAIM or record.detail]
    if workspace.branches.current == workspace.branches.default:
        # Here a claim without a start ends with its base, or it would pass from one task to the next.
        said = [
            record
            for record in said
            if record.kind is Kind.START or record.target.base == base.commit
        ]
    if any(record.target.base != base.commit for record in said):
        detail = _carried(workspace, said, base.commit)
        _write(
            workspace, replace(workspace.state.target(), base=base.commit), detail, Authority.AGENT
        )


def move_pin(workspace: Workspace) -> Record:
    """A person's decision that all up to HEAD is accepted. It works even where the old pin is lost."""
    head = workspace.git.commit("HEAD") or ""
    return _write(
        workspace, Target("", "", head, workspace.branches.current, head), Start(), Authority.PERSON
    )


def _write(workspace: Workspace, target: Target, detail: Start, authority: Authority) -> Record:
    record = workspace.ledger.append(
        Record(Kind.START, "start", authority, target, source=authority, detail=encode(detail))
    )
    workspace.refresh()
    return record


def _goes_on(workspace: Workspace, record: Record, base: str) -> bool:
    """Whether a start or a claim may speak of the work that `base` now examines."""
    if record.target.base == base:
        return True
    if record.kind is Kind.CLAIM and record.target.branch == workspace.branches.default:
        return False
    return bool(base and workspace.changed_since(base))


def _carried(workspace: Workspace, records: list[Record], base: str) -> Start:
    """What is left of an earlier start, and of the claims since, when the base is `base`."""
    unfinished = []
    for record in records:
        if record.target.base == base or not _last_ready(workspace, record.target.base, base):
            unfinished.append(record)
    detail = Start()
    if unfinished and unfinished[0].kind is Kind.START:
        detail = unfinished[0].read(Start)
        if unfinished[0].target.base != base:
            detail = replace(detail, failing=())
    claimed = claimed_in(unfinished)
    return replace(detail, claim=claimed.claim, lowered_from=claimed.lowered_from)


def _begins_new_task(workspace: Workspace, earlier: Claimed, claim: Claim | None) -> bool:
    """Whether a lower claim is for the next task: the earlier claim was met, and that work committed."""
    if earlier.lowered_from or not earlier.then(claim).lowered_from:
        return False
    base, head = workspace.base.commit, workspace.state.head
    if _last_ready(workspace, base, head, earlier.claim):
        return True
    if workspace.changed_since(base):
        return False
    # Back on the base, after the work was finished on another branch.
    for last in workspace.ledger.records(Kind.VERDICT, last=1):
        return (last.name, last.target.base, last.read(Given).claim) == (
            Outcome.READY,
            base,
            earlier.claim,
        )
    return False


def _last_ready(
    workspace: Workspace, base: str, tip: str, claim: Claim | None = None
) -> str | None:
    """The newest commit between `base` and `tip` whose content was READY against `base`, under `claim` if given."""
    git = workspace.git
    for commit in (
        git.maybe("rev-list", f"--max-count={MOST_COMMITS_TRIED}", f"{base}..{tip}") or ""
    ).split():
        # Converted line ends make a work tree's content differ from its commit's.
        is_work_tree = commit == workspace.state.head and not workspace.changed_since(commit)
        content = (
            workspace.state.content
            if is_work_tree
            else content_id(sorted(git.tree(commit).items()))
        )
        verdicts = [
            r
            for r in workspace.ledger.records(Kind.VERDICT, content=content)
            if r.target.base == base
        ]
        if (
            verdicts
            and verdicts[-1].name == Outcome.READY
            and claim in (None, verdicts[-1].read(Given).claim)
        ):
            return commit
    return None
