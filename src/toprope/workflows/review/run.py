"""A review by a model: settle who may give it, run the gates, ask, test what it says, record."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.review.diff import patches, split
from toprope.checks.review.models import Budget, caller
from toprope.checks.review.new_tests import place_for
from toprope.checks.review.reviewer import Brief, grade, request_review
from toprope.checks.review.roles import ModelRoles
from toprope.checks.review.settings import Settings
from toprope.core.advice import command
from toprope.core.codec import encode
from toprope.core.decide import FOR_A_PERSON, verdict_from
from toprope.core.details import Execution, Start
from toprope.core.policy.model import REVIEW
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.reviews import Fault, Proof
from toprope.core.rules.gates import gate_status
from toprope.core.rules.review import objection
from toprope.core.verdict import (
    HOLLOW_WORK,
    Code,
    NoticeCode,
    Reason,
    Verdict,
    counted,
    join_truncated,
)
from toprope.system.errors import Refusal
from toprope.workflows.briefing import Briefing
from toprope.workflows.findings import add_finding, list_findings, resolve_finding
from toprope.workflows.pin import note_verdict
from toprope.workflows.progress import Progress, silent, stage
from toprope.workflows.review.repro_tests import probed
from toprope.workflows.verify import Request, verify
from toprope.workflows.workers import noted_workers
from toprope.workflows.workspace import Workspace

RED = (Code.GATE_FAILED, Code.DRIFT, Code.NO_TESTS_RAN)
# An escalation is the agent's own word, and so is not given to the reviewer as evidence.
_MEASURED = {
    *FOR_A_PERSON,
    *HOLLOW_WORK,
    Code.NO_WITNESS,
    Code.FLAKY,
    Code.UNCOVERED,
    Code.SPEC_FAILED,
} - {Code.ESCALATED}
CONTEXT_SHARE = 0.15  # of a part, for each of: docs, changed functions, and their tests


def review(
    workspace: Workspace,
    settings: Settings,
    task: str = "",
    progress: Progress = silent,
    may_run_code: bool = True,
) -> Verdict:
    """The verdict, with this review wanted whether or not the policy requires one.

    Unless it `may_run_code`, the gates are taken as they stand and no probe is run.
    """
    model_roles = ModelRoles.of(settings, workspace.policy.review)
    model_roles = model_roles.with_worker(
        *noted_workers(workspace, none_is_named=not model_roles.worker)
    )
    if objections := list(model_roles.objections()):
        return refused(workspace, objections)
    if not model_roles.verifier:
        raise Refusal(
            "no verifier is set", "toprope review --verifier PROVIDER/MODEL", "gate-blocked"
        )
    caller(model_roles.verifier)
    if may_run_code:
        verdict = verify(workspace, Request(), progress)
    else:
        verdict = workspace.verdict()
    if not is_red(verdict):
        with stage(progress, REVIEW):
            give_review(
                workspace, verdict, model_roles, Budget(settings), task, may_run_code=may_run_code
            )
        # Otherwise a pin could move past a state that failed its review.
        note_verdict(workspace, workspace.verdict())
    return workspace.verdict(replace(settings.demands, required=True))


def refused(workspace: Workspace, reasons: list[Reason]) -> Verdict:
    """The verdict of a run that was not begun."""
    state = workspace.state
    return replace(
        verdict_from(reasons),
        state=state.id,
        head=state.head,
        base=state.base,
        base_from=state.base_from,
    )


def is_red(verdict: Verdict) -> bool:
    return any(reason.code in RED for reason in verdict.reasons)


def give_review(
    workspace: Workspace,
    verdict: Verdict,
    model_roles: ModelRoles,
    budget: Budget,
    task: str,
    run: str = "",
    may_run_code: bool = True,
) -> Record:
    """Review the state that `verdict` is about.

    The record is about that state, even if files change meanwhile.
    """
    context = workspace.context()
    base = workspace.base.commit
    tree = workspace.git.tree(base) if base else {}
    diffs = list(patches(workspace.git, workspace.snapshot, tree, workspace.changed_since(base)))
    if workspace.take_snapshot().content != context.state.content:
        raise Refusal("files changed while the diff was read", command("review"), Code.DRIFT)
    task = task or "".join(record.read(Start).task for record in context.all(Kind.START)[-1:])
    briefing = Briefing(GitChange(workspace.git, workspace.snapshot, base), task)
    room = int(budget.settings.part_characters * CONTEXT_SHARE)
    parts = split(diffs, budget.settings.part_characters)
    brief = Brief(
        task,
        tuple(_evidence(workspace, verdict)),
        parts,
        place_for("probe", workspace.snapshot.entries),
        docs=briefing.docs(room),
        functions=briefing.changed_functions(room),
        tests=briefing.tests_of_change(room),
    )
    said, replies = request_review(brief, model_roles, budget)
    counts = not objection(said, model_roles.demands)
    if counts and may_run_code and context.policy.review.probes:
        said = replace(said, faults=probed(workspace, said.faults))
    corroborated = any(
        gate_status(context, name).status is Status.PASS for name in context.policy.gate_names
    )
    unseen = tuple(diff.path for diff in diffs if not diff.is_shown)
    status, said = grade(replace(said, unseen=unseen, run=run), model_roles, corroborated)
    if counts:
        said = replace(said, faults=tuple(_entered(workspace, said.faults)))
        if status is Status.PASS:
            _close_repaired(workspace)
    log = workspace.store.keep_log(replies) if replies.strip() else ""
    record = Record(
        Kind.MODEL,
        REVIEW,
        Authority.MODEL,
        context.state.target(),
        status,
        said.verifier[0],
        log=log,
    )
    record = workspace.ledger.append(replace(record, detail=encode(said)))
    workspace.refresh()
    return record


def _evidence(workspace: Workspace, verdict: Verdict) -> Iterator[str]:
    context = workspace.context()
    for name in context.policy.gate_names:
        now = gate_status(context, name)
        about = [f"gate {name}: {now.status}"]
        if now.record and now.status is Status.PASS:
            run = now.record.read(Execution)
            if run.command:
                about.append(f"`{run.command}`")
            if run.tests_run:
                about.append(f"{counted(run.tests_run, 'test')} ran")
        yield ", ".join(about)
    if verdict.witnesses:
        yield f"failed before the change and pass now: {join_truncated(verdict.witnesses, 20)}"
    for reason in (*verdict.reasons, *verdict.disclosed):
        if reason.code in _MEASURED:
            yield f"{reason.code}: {reason.subject}: {reason.message}"
    for notice in verdict.notices:
        if notice.code in (NoticeCode.NO_WITNESS, NoticeCode.NO_CROSSRUN):
            yield notice.message


def _entered(workspace: Workspace, faults: Iterable[Fault]) -> Iterator[Fault]:
    """Put each fault on the findings list, where a refuted one stands as resolved."""
    # Refuted faults go first, so that of two that are alike, the open one has the last word.
    for fault in sorted(faults, key=lambda fault: fault.proof is not Proof.REFUTED):
        id = add_finding(workspace, fault.summary, fault.path, fault.line, Authority.MODEL)
        if fault.proof is Proof.REFUTED:
            resolve_finding(
                workspace, id, "refuted by execution: its probe passes", Authority.MODEL
            )
        yield replace(fault, finding=id)


def _close_repaired(workspace: Workspace) -> None:
    """Resolve the findings that reviews raised on earlier content. Other people's stay open."""
    raised = {
        record.name
        for record in workspace.context().all(Kind.FINDING)
        if record.authority is Authority.MODEL
    }
    for id, finding in list_findings(workspace).items():
        if id in raised and finding.open and finding.raised_on != workspace.state.content:
            resolve_finding(workspace, id, "a later review passed the change", Authority.MODEL)
