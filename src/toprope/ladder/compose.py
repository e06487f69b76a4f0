"""The Ladder's `compose`: `decide` judges the rows of its files, as records."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from toprope.core.context import RuleContext
from toprope.core.decide import decide
from toprope.core.policy.ci import EVIDENCE_2, EVIDENCE_3
from toprope.core.policy.model import Gates
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.gates import gate_status
from toprope.core.verdict import Outcome
from toprope.ladder import findings
from toprope.ladder.baseline import PENDING, definition_changes, governing_baseline
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import (
    COMPLETE,
    COMPOSITE,
    INCOMPLETE,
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
    verdict: str  # from `ladder_verdict`
    files: Sequence[Evidence]
    head: str
    current_state_id: str
    match: bool
    lines: Sequence[Line]
    required: Sequence[str]
    faults: Sequence[str]  # in the evidence
    decisions: Sequence[str]  # changes of the policy that no person has approved
    definition_changed: bool
    notes: Sequence[str]

    @property
    def v3(self) -> bool:
        return self.files[0].v3

    @property
    def state_id(self) -> str | None:
        ids = {file.position.worktree_state for file in self.files}
        if len(ids) > 1:
            return None
        return ids.pop()

    @property
    def governance(self) -> str:
        if self.definition_changed:
            return PENDING
        return "NONE"

    def as_json(self) -> Json:
        rows = []
        for line in self.lines:
            rows.append({key: value for key, value in vars(line).items() if value})
        data: Json = {
            "schema": f"{COMPOSITE}/{3 if self.v3 else 2}",
            "recorded_at": timestamp(),
            "state": {
                "head": self.head,
                "state_id": self.state_id,
                "current_state_id": self.current_state_id,
                "match": self.match,
            },
            "sources": [
                {"authority": file.authority, "path": file.path.name} for file in self.files
            ],
            "rows": rows,
            "findings": [*self.faults, *self.decisions],
        }
        if self.v3:
            data["governance"] = self.governance
        data["verdict"] = self.verdict
        return data


def ladder_verdict(outcome: Outcome, match: bool, file_faults: Sequence[str]) -> str:
    """Return the Ladder's word for `decide`'s outcome. Faults of the files can only lower it.

    They are no reasons, because they are about the files that were named and not about the work:
    a file for another state, a failed row that the policy does not require, an outdated baseline.
    The Ladder refuses such a set of files, while `status` may rightly say READY of the same work.
    """
    if not match:
        return STALE
    if outcome is Outcome.READY and not file_faults:
        return COMPLETE
    return INCOMPLETE


def compose(checkout: Checkout, paths: Sequence[Path], progress: Progress) -> Composite:
    files = _composable(checkout, paths)
    v3 = files[0].v3
    policy = checkout.policy
    changes = []
    if v3:
        changes = definition_changes(checkout, governing_baseline(checkout, files[0].path))

    reader, entries = _confirmed(checkout, files, progress)
    records = _with_ledger(reader.ledger_context, [entry.record for entry in entries])
    context = reader.context(v3, records)
    verdict = decide(context.policies, context.state, context.records)

    faulted = [(entry, findings.fault_of(context, entry)) for entry in entries]
    lines = lines_of(faulted, v3)
    required = [name for name in policy.required_gates if name in policy.gate_names]
    row_faults = list(findings.of_rows(faulted))
    row_faults += findings.lacking(lines, required, policy.judgment_rungs, v3)
    file_faults = list(findings.of_files(checkout, files))
    file_faults += [f"{name}: {fault}" for name, fault in row_faults]
    outdated = findings.outdated_baseline(verdict, changes)
    moved = [f"{one.file.path.name}: {STALE}: {UNSEEN_CHANGE}" for one in entries if one.moved]
    match = not moved and all(file.is_at(checkout.position) for file in files)

    word = ladder_verdict(verdict.verdict, match, [*file_faults, *outdated])
    if word == COMPLETE:
        status(checkout.workspace)  # notes the READY, so that a pin may move past this state
    reasons = findings.of_reasons(verdict, said={name for name, _ in row_faults})
    return Composite(
        verdict=word,
        files=files,
        head=checkout.position.head,
        current_state_id=checkout.position.worktree_state,
        match=match,
        lines=lines,
        required=required,
        faults=list(dict.fromkeys([*file_faults, *reasons, *moved])),
        decisions=[*findings.awaiting_approval(verdict), *outdated],
        definition_changed=bool(changes) or findings.edits_policy(verdict),
        notes=list(dict.fromkeys(_notes(entries))),
    )


def _composable(checkout: Checkout, paths: Sequence[Path]) -> list[Evidence]:
    checkout.policy  # noqa: B018 - without one there is nothing to compose against
    if not checkout.activation and checkout.adopted:
        message = f"the policy adopts {EVIDENCE_3} and {checkout.activation_path} is not there"
        raise Refusal(
            f"{message}; completion is never reported under {EVIDENCE_2}",
            "toprope activate RECORD...",
        )
    files = load_all(paths)
    contract = EVIDENCE_3 if checkout.activation else EVIDENCE_2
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
    """Return the files' rows, after running each gate that only a file says has passed.

    A record that the Ladder itself wrote cannot be told from one written by hand.
    """
    reader = Reader(checkout)
    entries = reader.entries(*files)
    claimed = {one.row.name for one in entries if one.unconfirmed and one.row.status is Status.PASS}
    due = {}
    for name, gate in checkout.policy.gates.local.items():
        if name in claimed and not reader.has_run(name):
            due[name] = gate
    if not due:
        return reader, entries
    with exclusive(checkout.workspace, progress):
        run_gates(checkout, replace(checkout.policy, gates=Gates(due)), progress)
    reader = Reader(checkout)
    return reader, reader.entries(*files)


def _with_ledger(ledger: RuleContext, from_files: list[Record]) -> list[Record]:
    """Return the files' records with all of the ledger's but its passes.

    So leaving a file out hides no failure, finding or cross-run.
    """
    records = [one for one in ledger.records if one.kind not in (Kind.EXECUTION, Kind.ATTESTATION)]
    records += from_files
    for record in _failures(ledger):
        records.append(replace(record, source=f"{record.source} (the ledger)"))
    return records


def _failures(ledger: RuleContext) -> Iterator[Record]:
    for name in ledger.policy.gate_names:
        now = gate_status(ledger, name)
        if now.record and now.status in (Status.FAIL, Status.DRIFT):
            yield now.record
    # That a gate cannot run here is what excuses a pass in CI from its cross-run.
    for name in ledger.policy.ci_steps:
        here = gate_status(ledger, name, Authority.LOCAL)
        if here.record and here.status is Status.BLOCKED:
            yield here.record
    latest = {record.name: record for record in ledger.current(Kind.ATTESTATION)}
    for record in latest.values():
        if record.status is Status.FAIL:
            yield record


def _notes(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        name = entry.file.path.name
        if entry.old and not entry.unconfirmed:
            yield (
                f"{name} is older than this ledger, so it is taken on trust;"
                " status does not count it"
            )
        elif entry.record.id and entry.record.detail.get("ci", {}).get("saved"):
            yield f"{name} was imported from a file"
