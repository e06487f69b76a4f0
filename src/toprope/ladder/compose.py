"""The Ladder's `compose`. READY needs `decide`'s verdict, and no fault in any file or row besides."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from toprope.core.context import RuleContext
from toprope.core.decide import decide
from toprope.core.policy.ci import EVIDENCE_2, EVIDENCE_3
from toprope.core.policy.model import Gates
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.gates import gate_status
from toprope.core.verdict import Code
from toprope.ladder import findings
from toprope.ladder.baseline import PENDING, definition_changes, governing_baseline
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import (
    COMPOSITE,
    STALE,
    Evidence,
    Json,
    load_all,
    refuse_shadow,
    timestamp,
)
from toprope.ladder.run import run_gates
from toprope.ladder.table import Line, lines_of
from toprope.ladder.to_records import UNSEEN_CHANGE, Entry, Reader
from toprope.system.errors import Refusal
from toprope.values import dataclass, replace
from toprope.workflows.own_files import keep_out
from toprope.workflows.progress import Progress
from toprope.workflows.status import status
from toprope.workflows.verify import exclusive


@dataclass(frozen=True)
class Composite:
    files: Sequence[Evidence]
    head: str
    current_state_id: str
    match: bool
    lines: Sequence[Line]
    required: Sequence[str]
    faults: Sequence[str]  # in the evidence
    decisions: Sequence[str]  # changes of the exam that no person has approved
    definition_changed: bool
    notes: Sequence[str]

    @property
    def v3(self) -> bool:
        return self.files[0].v3

    @property
    def state_id(self) -> str | None:
        ids = {file.position.worktree_state for file in self.files}
        return ids.pop() if len(ids) == 1 else None

    @property
    def ready(self) -> bool:
        return self.match and not self.faults and not self.decisions

    @property
    def verdict(self) -> str:
        return "COMPLETE" if self.ready else "INCOMPLETE" if self.match else STALE

    def as_json(self) -> Json:
        state = {
            "head": self.head,
            "state_id": self.state_id,
            "current_state_id": self.current_state_id,
        }
        return {
            "schema": f"{COMPOSITE}/{3 if self.v3 else 2}",
            "recorded_at": timestamp(),
            "state": state | {"match": self.match},
            "sources": [
                {"authority": file.authority, "path": file.path.name} for file in self.files
            ],
            "rows": [
                {key: value for key, value in vars(line).items() if value} for line in self.lines
            ],
            "findings": [*self.faults, *self.decisions],
            **({"governance": PENDING if self.definition_changed else "NONE"} if self.v3 else {}),
            "verdict": self.verdict,
        }


def compose(checkout: Checkout, paths: Sequence[Path], progress: Progress) -> Composite:
    files = _composable(checkout, paths)
    v3, policy = files[0].v3, checkout.policy
    changes = (
        definition_changes(checkout, governing_baseline(checkout, files[0].path)) if v3 else []
    )
    reader, entries = _confirmed(checkout, files, progress)
    context = reader.context(
        v3, _with_ledger(reader.ledger_context, [entry.record for entry in entries])
    )
    verdict = decide(context.policies, context.state, context.records)
    faulted = [(entry, findings.fault_of(context, entry)) for entry in entries]
    lines = lines_of(faulted, v3)
    required = [name for name in policy.required_gates if name in policy.gate_names]
    by_name = [
        *findings.of_rows(faulted),
        *findings.lacking(lines, required, policy.judgment_rungs, v3),
    ]
    faults = [
        *findings.of_files(checkout, files),
        *(f"{name}: {finding}" for name, finding in by_name),
    ]
    said = {name for name, _ in by_name}
    others = (
        one
        for one in verdict.reasons
        if one.code is not Code.POLICY_CHANGED and one.subject not in said
    )
    faults += map(findings.clean_note, others)
    moved = [entry.file.path.name for entry in entries if entry.moved]
    exam_edited = any(
        reason.code is Code.POLICY_CHANGED for reason in verdict.reasons + verdict.approved
    )
    composite = Composite(
        files,
        checkout.position.head,
        checkout.position.worktree_state,
        match=all(file.is_at(checkout.position) for file in files) and not moved,
        lines=lines,
        required=required,
        faults=list(
            dict.fromkeys([*faults, *(f"{name}: {STALE}: {UNSEEN_CHANGE}" for name in moved)])
        ),
        decisions=findings.decisions(verdict, changes),
        definition_changed=bool(changes) or exam_edited,
        notes=list(dict.fromkeys(_notes(entries))),
    )
    if composite.ready:
        status(checkout.workspace)  # notes the READY, so that a pin may move past this state
    return composite


def _composable(checkout: Checkout, paths: Sequence[Path]) -> list[Evidence]:
    checkout.policy  # noqa: B018 - without one there is nothing to compose against
    if not checkout.activation and checkout.adopted:
        message = f"the policy adopts {EVIDENCE_3} and {checkout.activation_path} is not there"
        raise Refusal(
            f"{message}; completion is never reported under {EVIDENCE_2}",
            "toprope activate RECORD...",
        )
    files, contract = load_all(paths), EVIDENCE_3 if checkout.activation else EVIDENCE_2
    for file in files:
        refuse_shadow(file)
        if file.schema != contract:
            message = (
                f"{file.path} is a {file.schema} record, and this checkout is under {contract}"
            )
            raise Refusal(message, "write it again with toprope run, attest or import-ci")
    if contract == EVIDENCE_2 and len({file.position.worktree_state for file in files}) > 1:
        listed = "".join(f"\n  {file.path.name}: {file.position.worktree_state}" for file in files)
        raise Refusal(
            f"the records describe different states:{listed}", "write the older ones again"
        )
    for path in paths:
        keep_out(checkout.workspace, path)
    return files


def _confirmed(
    checkout: Checkout, files: Sequence[Evidence], progress: Progress
) -> tuple[Reader, list[Entry]]:
    """The Ladder's own record cannot be told from one written by hand, so the gates that it says passed are run."""
    reader = Reader(checkout)
    entries, gates = reader.entries(*files), checkout.policy.gates.local
    claimed = {
        entry.row.name for entry in entries if entry.unconfirmed and entry.row.status is Status.PASS
    }
    if due := {
        name: gate for name, gate in gates.items() if name in claimed and not reader.has_run(name)
    }:
        with exclusive(checkout.workspace, progress):
            run_gates(checkout, replace(checkout.policy, gates=Gates(due)), progress)
        reader = Reader(checkout)
        entries = reader.entries(*files)
    return reader, entries


def _with_ledger(ledger: RuleContext, records: list[Record]) -> list[Record]:
    """Passes come from the files alone. Leaving a file out hides no failure, finding or cross-run."""
    gates = (gate_status(ledger, name) for name in ledger.policy.gate_names)
    failed = [
        now.record for now in gates if now.record and now.status in (Status.FAIL, Status.DRIFT)
    ]
    # That a gate cannot run here is what excuses a pass in CI from its cross-run.
    here = (gate_status(ledger, name, Authority.LOCAL) for name in ledger.policy.ci_steps)
    failed += [now.record for now in here if now.record and now.status is Status.BLOCKED]
    judged = {record.name: record for record in ledger.current(Kind.ATTESTATION)}
    failed += [record for record in judged.values() if record.status is Status.FAIL]
    others = [
        record for record in ledger.records if record.kind not in (Kind.EXECUTION, Kind.ATTESTATION)
    ]
    return [
        *others,
        *records,
        *(replace(record, source=f"{record.source} (the ledger)") for record in failed),
    ]


def _notes(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if entry.old and not entry.unconfirmed:
            yield f"{entry.file.path.name} is older than this ledger, so it is taken on trust; status does not count it"
        elif entry.record.id and entry.record.detail.get("ci", {}).get("saved"):
            yield f"{entry.file.path.name} was imported from a file"
