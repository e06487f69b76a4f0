"""The Ladder's `compose` and `check`. READY needs `decide`'s verdict, and no fault in any file or row besides."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from toprope.compat.baseline import PENDING, definition_changes, governing_baseline
from toprope.compat.checkout import Checkout
from toprope.compat.formats import (
    COMPOSITE,
    STALE,
    Evidence,
    Json,
    load,
    load_all,
    refuse_shadow,
    timestamp,
    verdict_of,
)
from toprope.compat.predicates import unqualified
from toprope.compat.reading import Entry, Reader
from toprope.compat.run import run_gates
from toprope.compat.table import Line, lines_of
from toprope.evidence.admissibility import DOUBT, Rule, objection
from toprope.evidence.case import Case
from toprope.evidence.decide import decide
from toprope.evidence.policy.ci import EVIDENCE_2, EVIDENCE_3, RUNTIME
from toprope.evidence.policy.model import Gates
from toprope.evidence.records import Authority, Kind, Record, Status
from toprope.evidence.rules.gates import standing
from toprope.evidence.verdict import Code, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.values import dataclass, replace
from toprope.workflows.own_files import keep_out
from toprope.workflows.progress import Progress
from toprope.workflows.status import status
from toprope.workflows.verify import exclusive

UNSEEN_CHANGE = "the files changed in a way that the state id does not show, or the record was edited"
UNCONFIRMED = "toprope did not make this record, and the gate did not give that result here"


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
        state = {"head": self.head, "state_id": self.state_id, "current_state_id": self.current_state_id}
        return {
            "schema": f"{COMPOSITE}/{3 if self.v3 else 2}",
            "recorded_at": timestamp(),
            "state": state | {"match": self.match},
            "sources": [{"authority": file.authority, "path": file.path.name} for file in self.files],
            "rows": [{key: value for key, value in vars(line).items() if value} for line in self.lines],
            "findings": [*self.faults, *self.decisions],
            **({"governance": PENDING if self.definition_changed else "NONE"} if self.v3 else {}),
            "verdict": self.verdict,
        }


def compose(checkout: Checkout, paths: Sequence[Path], progress: Progress) -> Composite:
    files = _composable(checkout, paths)
    v3, policy = files[0].v3, checkout.policy
    changes = definition_changes(checkout, governing_baseline(checkout, files[0].path)) if v3 else []
    reader, entries = _confirmed(checkout, files, progress)
    case = reader.case(v3, _with_ledger(reader.ledger_case, [entry.record for entry in entries]))
    verdict = decide(case.exam, case.state, case.records)
    faulted = [(entry, _fault(case, entry)) for entry in entries]
    lines = lines_of(faulted, v3)
    required = [name for name in policy.required_gates if name in policy.gate_names]
    by_name = [*_row_findings(faulted), *_lacking(lines, required, policy.judgment_rungs, v3)]
    faults = [*_file_findings(checkout, files), *(f"{name}: {finding}" for name, finding in by_name)]
    said = {name for name, _ in by_name}
    faults += [_spoken(r) for r in verdict.reasons if r.code is not Code.POLICY_CHANGED and r.subject not in said]
    moved = [entry.file.path.name for entry in entries if entry.moved]
    exam_edited = any(reason.code is Code.POLICY_CHANGED for reason in verdict.reasons + verdict.approved)
    composite = Composite(
        files,
        checkout.position.head,
        checkout.position.worktree_state,
        match=all(file.is_at(checkout.position) for file in files) and not moved,
        lines=lines,
        required=required,
        faults=list(dict.fromkeys([*faults, *(f"{name}: {STALE}: {UNSEEN_CHANGE}" for name in moved)])),
        decisions=_decisions(verdict, changes),
        definition_changed=bool(changes) or exam_edited,
        notes=list(dict.fromkeys(_notes(entries))),
    )
    if composite.ready:
        status(checkout.workspace)  # notes the READY, so that a pin may move past this state
    return composite


def check(checkout: Checkout, path: Path) -> tuple[Evidence, str, str]:
    """The record, its verdict now, and why that is not the stored one."""
    refuse_shadow(file := load(path))
    keep_out(checkout.workspace, path)
    now = checkout.target_state(checkout.position)
    if not file.is_at(checkout.position):
        return file, STALE, f"the repository is now {checkout.position.worktree_state}, or its index differs"
    if RUNTIME in file.target_state and file.target_state[RUNTIME] != now.get(RUNTIME):
        return file, STALE, "the runtime facts changed"
    for entry in Reader(checkout).entries(file) if checkout.policy_file else ():
        if entry.moved:
            return file, STALE, UNSEEN_CHANGE
        if file.verdict is Status.PASS and (doubt := entry.record.detail.get(DOUBT)):
            return file, Status.BLOCKED, f"{entry.row.name}: {doubt}"
    by_rows = verdict_of((row.status for row in file.gates), file.drift)
    if file.verdict is Status.PASS and by_rows is not Status.PASS:
        return file, by_rows, "the stored verdict is PASS, which its rows do not bear out"
    return file, str(file.verdict), ""


def _composable(checkout: Checkout, paths: Sequence[Path]) -> list[Evidence]:
    checkout.policy  # noqa: B018 - without one there is nothing to compose against
    if not checkout.activation and checkout.adopted:
        message = f"the policy adopts {EVIDENCE_3} and {checkout.activation_path} is not there"
        raise Refusal(f"{message}; completion is never reported under {EVIDENCE_2}", "toprope activate RECORD...")
    files, contract = load_all(paths), EVIDENCE_3 if checkout.activation else EVIDENCE_2
    for file in files:
        refuse_shadow(file)
        if file.schema != contract:
            message = f"{file.path} is a {file.schema} record, and this checkout is under {contract}"
            raise Refusal(message, "write it again with toprope run, attest or import-ci")
    if contract == EVIDENCE_2 and len({file.position.worktree_state for file in files}) > 1:
        listed = "".join(f"\n  {file.path.name}: {file.position.worktree_state}" for file in files)
        raise Refusal(f"the records describe different states:{listed}", "write the older ones again")
    for path in paths:
        keep_out(checkout.workspace, path)
    return files


def _confirmed(checkout: Checkout, files: Sequence[Evidence], progress: Progress) -> tuple[Reader, list[Entry]]:
    """The Ladder's own record cannot be told from one written by hand, so the gates that it says passed are run."""
    reader = Reader(checkout)
    entries, gates = reader.entries(*files), checkout.policy.gates.local
    claimed = {entry.row.name for entry in entries if entry.unconfirmed and entry.row.status is Status.PASS}
    if due := {name: gate for name, gate in gates.items() if name in claimed and not reader.has_run(name)}:
        with exclusive(checkout.workspace, progress):
            run_gates(checkout, replace(checkout.policy, gates=Gates(due)), progress)
        reader = Reader(checkout)
        entries = reader.entries(*files)
    return reader, entries


def _with_ledger(ledger: Case, records: list[Record]) -> list[Record]:
    """Passes come from the files alone. Leaving a file out hides no failure, finding or cross-run."""
    gates = (standing(ledger, name) for name in ledger.policy.gate_names)
    failed = [now.record for now in gates if now.record and now.status in (Status.FAIL, Status.DRIFT)]
    # That a gate cannot run here is what excuses a pass in CI from its cross-run.
    here = (standing(ledger, name, Authority.LOCAL) for name in ledger.policy.ci_steps)
    failed += [now.record for now in here if now.record and now.status is Status.BLOCKED]
    judged = {record.name: record for record in ledger.current(Kind.ATTESTATION)}
    failed += [record for record in judged.values() if record.status is Status.FAIL]
    others = [record for record in ledger.records if record.kind not in (Kind.EXECUTION, Kind.ATTESTATION)]
    return [*others, *records, *(replace(record, source=f"{record.source} (the ledger)") for record in failed)]


def _fault(case: Case, entry: Entry) -> str:
    record, policy = entry.record, case.policy
    can_satisfy = record.name in policy.judgment_rungs or (
        record.name in policy.gate_names and record.kind is Kind.EXECUTION
    )
    if not entry.file.v3 and not can_satisfy:
        return ""  # evidence/2 lets other rows ride along
    fault, doubt = objection(case, record), str(record.detail.get(DOUBT, ""))
    if entry.unconfirmed and not fault:
        return f"{Rule.SEAL}: {UNCONFIRMED}"
    return f"{fault}; also, {doubt}" if doubt not in fault and entry.file.v3 and "record_id" in doubt else fault


def _row_findings(faulted: Sequence[tuple[Entry, str]]) -> Iterator[tuple[str, str]]:
    for entry, fault in faulted:
        if entry.row.status is not Status.PASS:
            yield entry.row.name, entry.row.status
        if fault:
            yield entry.row.name, f"inadmissible by the rule of {fault}"


def _lacking(lines: Sequence[Line], gates: Sequence[str], rungs: Sequence[str], v3: bool) -> Iterator[tuple[str, str]]:
    found = {line.gate: line for line in lines}
    for name in gates:
        if v3 and not (name in found and found[name].executed):
            yield name, "no admissible execution evidence"
        elif name not in found:
            yield name, "no evidence"
        elif found[name].kind is not Kind.EXECUTION:
            yield name, "attested, never executed"
        elif found[name].status is not Status.PASS:
            yield name, found[name].status
    for name in rungs:
        if name not in found or found[name].status is not Status.PASS:
            yield name, "not attested for this state"


def _file_findings(checkout: Checkout, files: Sequence[Evidence]) -> Iterator[str]:
    if needed := unqualified(checkout):
        yield f"authority.json: the policy needs {', '.join(needed)}, not listed there as qualified; activate again"
    for file in files:
        if file.drift:
            yield f"{file.path.name}: DRIFT - {', '.join(file.drift_paths) or 'the target'} changed while the gates ran"
        elif file.verdict is not Status.PASS:
            yield f"{file.path.name}: record verdict is {file.verdict}"
    if len({file.position.worktree_state for file in files}) > 1:
        yield "the records describe different states"


def _decisions(verdict: Verdict, changes: Sequence[str]) -> list[str]:
    waiting = [f"{PENDING}: {_spoken(reason)}" for reason in verdict.reasons if reason.code is Code.POLICY_CHANGED]
    if waiting or not changes or any(reason.code is Code.POLICY_CHANGED for reason in verdict.approved):
        return waiting
    return [f"{PENDING}: since the baseline, {'; '.join(changes)}. The base has that too, so: toprope baseline"]


def _spoken(reason: Reason) -> str:
    label = " ".join(filter(None, (reason.code, reason.id and f"[{reason.id}]")))
    return f"{reason.subject}: {label}: {reason.message}{f'. Next: {reason.next}' if reason.next else ''}"


def _notes(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if entry.old and not entry.unconfirmed:
            yield f"{entry.file.path.name} is older than this ledger, so it is taken on trust; status does not count it"
        elif entry.record.id and entry.record.detail.get("ci", {}).get("saved"):
            yield f"{entry.file.path.name} was imported from a file"
