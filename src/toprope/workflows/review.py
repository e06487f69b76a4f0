"""A review by a model: settle who may give it, run the gates, ask, test what it says, record."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from toprope.checks.review.cast import Cast
from toprope.checks.review.diff import file_diffs, split
from toprope.checks.review.models import Budget, caller
from toprope.checks.review.new_tests import place_for
from toprope.checks.review.reviewer import Brief, hear, weigh
from toprope.evidence.codec import encode
from toprope.evidence.decide import FOR_A_PERSON, verdict_from
from toprope.evidence.details import Execution, Start
from toprope.evidence.policy.model import REVIEW
from toprope.evidence.records import Authority, Kind, Record, Status
from toprope.evidence.reviews import Fault, Proof
from toprope.evidence.rules.gates import standing
from toprope.evidence.rules.review import objection
from toprope.evidence.settings import Settings
from toprope.evidence.verdict import Code, Reason, Verdict, counted, some
from toprope.system.errors import Refusal
from toprope.workflows.findings import add_finding, list_findings, resolve_finding
from toprope.workflows.probes import probed
from toprope.workflows.progress import Progress, silent, stage
from toprope.workflows.status import note_verdict
from toprope.workflows.verify import Request, verify
from toprope.workflows.workers import noted_workers
from toprope.workflows.workspace import Workspace

RED = (Code.GATE_FAILED, Code.DRIFT, Code.NO_TESTS_RAN)
# An escalation is the agent's own word, and so is not given to the reviewer as evidence.
_MEASURED = {*FOR_A_PERSON, Code.NO_WITNESS, Code.FLAKY, Code.UNCOVERED} - {Code.ESCALATED}


def review(workspace: Workspace, settings: Settings, task: str = "", progress: Progress = silent) -> Verdict:
    """The verdict, with this review wanted whether or not the policy requires one."""
    cast = Cast.of(settings, workspace.policy.review)
    cast = cast.with_worker(*noted_workers(workspace, none_is_named=not cast.worker))
    if objections := list(cast.objections()):
        return refused(workspace, objections)
    if not cast.verifier:
        raise Refusal("no verifier is set", "toprope review --verifier PROVIDER/MODEL", "gate-blocked")
    caller(cast.verifier)
    verdict = verify(workspace, Request(), progress)
    if not is_red(verdict):
        with stage(progress, REVIEW):
            give_review(workspace, verdict, cast, Budget(settings), task)
        note_verdict(workspace, workspace.verdict())  # or a pin could move past a state that failed its review
    return workspace.verdict(replace(settings.demands, required=True))


def refused(workspace: Workspace, reasons: list[Reason]) -> Verdict:
    """The verdict of a run that was not begun."""
    state = workspace.state
    return replace(verdict_from(reasons), state=state.id, head=state.head, base=state.base, base_from=state.base_from)


def is_red(verdict: Verdict) -> bool:
    return any(reason.code in RED for reason in verdict.reasons)


def give_review(workspace: Workspace, verdict: Verdict, cast: Cast, budget: Budget, task: str, run: str = "") -> Record:
    """Review the state that `verdict` is about. The record is about that state, even if the tree moves meanwhile."""
    case, base = workspace.case(), workspace.base.commit
    tree = workspace.git.tree(base) if base else {}
    diffs = list(file_diffs(workspace.git, workspace.snapshot, tree, workspace.changed_since(base)))
    if workspace.look().content != case.state.content:
        raise Refusal("the tree moved while the diff was read", "toprope review", "drift")
    task = task or "".join(record.read(Start).task for record in case.all(Kind.START)[-1:])
    parts = split(diffs, budget.settings.part_characters)
    brief = Brief(task, tuple(_evidence(workspace, verdict)), parts, place_for("probe", workspace.snapshot.entries))
    said, replies = hear(brief, cast, budget)
    counts = not objection(said, cast.demands)
    if counts and case.policy.review.probes:
        said = replace(said, faults=probed(workspace, said.faults))
    corroborated = any(standing(case, name).status is Status.PASS for name in case.policy.gate_names)
    unseen = tuple(diff.path for diff in diffs if not diff.is_text)
    status, said = weigh(replace(said, unseen=unseen, run=run), cast, corroborated)
    if counts:
        said = replace(said, faults=tuple(_entered(workspace, said.faults)))
        if status is Status.PASS:
            _close_repaired(workspace)
    log = workspace.store.keep_log(replies) if replies.strip() else ""
    record = Record(Kind.MODEL, REVIEW, Authority.MODEL, case.state.target(), status, said.verifier[0], log=log)
    record = workspace.ledger.append(replace(record, detail=encode(said)))
    workspace.refresh()
    return record


def _evidence(workspace: Workspace, verdict: Verdict) -> Iterator[str]:
    case = workspace.case()
    for name in case.policy.gate_names:
        now = standing(case, name)
        run = now.record.read(Execution) if now.record and now.status is Status.PASS else Execution()
        about = [run.command and f"`{run.command}`", run.tests_run and f"{counted(run.tests_run, 'test')} ran"]
        yield ", ".join([f"gate {name}: {now.status}", *map(str, filter(None, about))])
    if verdict.witnesses:
        yield f"failed before the change and pass now: {some(verdict.witnesses, 20)}"
    for reason in verdict.reasons:
        if reason.code in _MEASURED:
            yield f"{reason.code}: {reason.subject}: {reason.message}"
    yield from (notice.message for notice in verdict.notices if notice.code in ("no-witness", "no-crossrun"))


def _entered(workspace: Workspace, faults: Iterable[Fault]) -> Iterator[Fault]:
    """Put each fault on the findings list, where a refuted one stands as resolved."""
    faults = sorted(faults, key=lambda fault: fault.proof is not Proof.REFUTED)  # of two alike, the open one rules
    for fault in faults:
        id = add_finding(workspace, fault.summary, fault.path, fault.line, Authority.MODEL)
        if fault.proof is Proof.REFUTED:
            resolve_finding(workspace, id, "refuted by execution: its probe passes", Authority.MODEL)
        yield replace(fault, finding=id)


def _close_repaired(workspace: Workspace) -> None:
    """A reviewer's finding is answered by a change that a review then passes. Other people's findings are not."""
    raised = {record.name for record in workspace.case().all(Kind.FINDING) if record.authority is Authority.MODEL}
    for id, finding in list_findings(workspace).items():
        if id in raised and finding.open and finding.raised_on != workspace.state.content:
            resolve_finding(workspace, id, "a later review passed the change", Authority.MODEL)
