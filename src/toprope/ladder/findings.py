"""What `compose` holds against its records, in the Ladder's words."""

from collections.abc import Iterator, Sequence

from toprope.core.admissibility import DOUBT, Rule, objection
from toprope.core.context import RuleContext
from toprope.core.records import Kind, Status
from toprope.core.verdict import Code, Reason, Verdict
from toprope.ladder.baseline import PENDING
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import Evidence
from toprope.ladder.predicates import unqualified
from toprope.ladder.table import Line
from toprope.ladder.to_records import Entry

_UNCONFIRMED = "toprope did not make this record, and the gate did not give that result here"


def fault_of(context: RuleContext, entry: Entry) -> str:
    record, policy = entry.record, context.policy
    can_satisfy = record.name in policy.judgment_rungs or (
        record.name in policy.gate_names and record.kind is Kind.EXECUTION
    )
    if not entry.file.v3 and not can_satisfy:
        return ""  # evidence/2 lets other rows ride along
    fault, doubt = objection(context, record), str(record.detail.get(DOUBT, ""))
    if entry.unconfirmed and not fault:
        return f"{Rule.SEAL}: {_UNCONFIRMED}"
    return (
        f"{fault}; also, {doubt}"
        if doubt not in fault and entry.file.v3 and "record_id" in doubt
        else fault
    )


def of_rows(faulted: Sequence[tuple[Entry, str]]) -> Iterator[tuple[str, str]]:
    for entry, fault in faulted:
        if entry.row.status is not Status.PASS:
            yield entry.row.name, entry.row.status
        if fault:
            yield entry.row.name, f"inadmissible by the rule of {fault}"


def lacking(
    lines: Sequence[Line], gates: Sequence[str], rungs: Sequence[str], v3: bool
) -> Iterator[tuple[str, str]]:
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


def of_files(checkout: Checkout, files: Sequence[Evidence]) -> Iterator[str]:
    if needed := unqualified(checkout):
        yield f"authority.json: the policy needs {', '.join(needed)}, not listed there as qualified; activate again"
    for file in files:
        if file.drift:
            yield f"{file.path.name}: DRIFT - {', '.join(file.drift_paths) or 'the target'} changed while the gates ran"
        elif file.verdict is not Status.PASS:
            yield f"{file.path.name}: record verdict is {file.verdict}"
    if len({file.position.worktree_state for file in files}) > 1:
        yield "the records describe different states"


def decisions(verdict: Verdict, changes: Sequence[str]) -> list[str]:
    waiting = [
        f"{PENDING}: {clean_note(reason)}"
        for reason in verdict.reasons
        if reason.code is Code.POLICY_CHANGED
    ]
    if (
        waiting
        or not changes
        or any(reason.code is Code.POLICY_CHANGED for reason in verdict.approved)
    ):
        return waiting
    return [
        f"{PENDING}: since the baseline, {'; '.join(changes)}. The base has that too, so: toprope baseline"
    ]


def clean_note(reason: Reason) -> str:
    label = " ".join(filter(None, (reason.code, reason.id and f"[{reason.id}]")))
    return f"{reason.subject}: {label}: {reason.message}{f'. Next: {reason.next}' if reason.next else ''}"
