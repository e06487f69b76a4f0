"""A verdict with what stands behind it, read from the ledger for a person. Nothing runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from toprope.core.answers import heading
from toprope.core.decide import is_for_a_person
from toprope.core.details import Coverage, CrossRun, Execution, Note, Start
from toprope.core.plan import Run
from toprope.core.records import Kind, Record
from toprope.core.reviews import Review
from toprope.core.rules.crossrun import coverages, crossruns
from toprope.core.rules.plans import ruling_run, runs_of
from toprope.core.verdict import Code, Reason, Row, Verdict
from toprope.store.policy.parse import POLICY_FILE, PYPROJECT
from toprope.values import replace
from toprope.workflows.history.diff import FileDiff, diff_of
from toprope.workflows.history.replay import account
from toprope.workflows.history.timeline import Round, timeline
from toprope.workflows.judgment import answered
from toprope.workflows.status import verdict_or_blocked
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class Backing:
    """A row of the verdict, and what its record says."""

    row: Row
    is_gate: bool = False
    run: Execution | None = None
    said: str = ""  # the words of whoever judged
    log: str | None = None
    step: str = ""  # for a step of the plan: what it is to do


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    repository: str = ""
    branch: str = ""
    task: str = ""
    rows: Sequence[Backing] = ()
    plan: str = ""  # its name
    crossruns: Mapping[str, CrossRun] = field(default_factory=dict)  # by gate
    coverage: Coverage | None = None
    files: Sequence[FileDiff] = ()
    rounds: Sequence[Round] = ()
    existing: frozenset[str] = frozenset()  # the work tree's paths
    sent_back: Sequence[Reason] = ()  # the rejected items, in the words that a person was asked in
    in_review: bool = (
        False  # a pull request's: an item's `next` says how it is cleared, not `toprope approve`
    )

    @property
    def decisions(self) -> list[Reason]:
        return [reason for reason in self.verdict.reasons if is_for_a_person(reason)]

    @property
    def obstacles(self) -> list[Reason]:
        """The reasons that no approval can clear."""
        return [reason for reason in self.verdict.reasons if not is_for_a_person(reason)]

    @property
    def questioned(self) -> set[str]:
        """The tests that are undecided or rejected. A witness among them proves nothing."""
        items = (*self.decisions, *self.sent_back)
        return {test for reason in items for test in reason.tests + reason.new_versions}

    @property
    def policy_file(self) -> str:
        return (
            PYPROJECT
            if PYPROJECT in self.existing and POLICY_FILE not in self.existing
            else POLICY_FILE
        )

    def place(self, reason: Reason) -> str:
        """The file of the work tree that a reason is about, if there is one."""
        named = (reason.path, reason.subject, *(test.partition("::")[0] for test in reason.tests))
        return next((path for path in named if path in self.existing), "")


def report(
    open_workspace: Callable[[], Workspace],
    decide: Callable[[Workspace], Verdict] = Workspace.verdict,
) -> Report:
    """Return the report on the verdict that `decide` gives.

    Where there is nothing to decide on, the report holds only the verdict that says why.
    """
    made: list[Report] = []

    def workflow() -> Verdict:
        workspace = open_workspace()
        made.append(_gather(workspace, decide(workspace)))
        return made[0].verdict

    verdict = verdict_or_blocked(workflow)
    return made[0] if made else Report(verdict)


def _gather(workspace: Workspace, verdict: Verdict) -> Report:
    context = workspace.context()
    records = {record.id: record for record in context.records}
    starts, coverage, plan = (
        context.all(Kind.START),
        next(iter(coverages(context)), None),
        ruling_run(runs_of(context)),
    )
    unrun = {lines.path: lines.numbers for lines in coverage.uncovered} if coverage else {}
    raised = (*verdict.disclosed, *verdict.reasons)
    return Report(
        verdict,
        workspace.root.name,
        workspace.state.branch,
        starts[-1].read(Start).task if starts else "",
        [
            _step(row, plan) or _backing(workspace, row, records.get(row.record))
            for row in verdict.rows
        ],
        plan.runbook.name if plan else "",
        {
            gate: run for gate, run in crossruns(context).items() if run.corners
        },  # a linter's has none
        coverage,
        diff_of(workspace, unrun, first=[reason.path or reason.subject for reason in raised]),
        timeline(workspace, verdict, context),
        frozenset(workspace.snapshot.entries),
        [_as_asked(workspace, each) for each in verdict.reasons if each.code is Code.REJECTED],
    )


def _as_asked(workspace: Workspace, rejected: Reason) -> Reason:
    """Return a rejected item with the code and message that it had before."""
    text = answered(workspace, rejected).text
    reason = replace(rejected, code=Code(text.partition(":")[0]))
    return replace(reason, message=text.removeprefix(heading(reason)))


def _step(row: Row, plan: Run | None) -> Backing | None:
    for step in plan.steps if plan else ():
        if plan and row.name == f"step {step.step_id}":
            return Backing(
                row, said=plan.standing(step).message, step=step.description.strip() or step.step_id
            )
    return None


def _backing(workspace: Workspace, row: Row, record: Record | None) -> Backing:
    is_gate = row.name in workspace.policy.gate_names
    if record is None:
        return Backing(row, is_gate)
    return Backing(
        row,
        is_gate,
        record.read(Execution) if record.kind is Kind.EXECUTION else None,
        _said(record),
        workspace.store.read_log(record.log) if record.log else None,
    )


def _said(record: Record) -> str:
    if record.kind is Kind.MODEL:
        return "\n".join(account(record.read(Review)))
    return record.read(Note).text if record.kind is Kind.ATTESTATION else ""
