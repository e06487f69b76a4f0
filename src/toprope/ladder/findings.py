"""What `compose` holds against its records, in the Ladder's words."""

from collections.abc import Collection, Iterator, Sequence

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
    """Return why a row is inadmissible; empty if it is not."""
    record = entry.record
    policy = context.policy
    can_satisfy = record.name in policy.judgment_rungs or (
        record.name in policy.gate_names and record.kind is Kind.EXECUTION
    )
    if not entry.file.v3 and not can_satisfy:
        return ""  # evidence/2 lets other rows ride along
    fault = objection(context, record)
    if entry.unconfirmed and not fault:
        return f"{Rule.SEAL}: {_UNCONFIRMED}"
    doubt = str(record.detail.get(DOUBT, ""))
    if entry.file.v3 and "record_id" in doubt and doubt not in fault:
        return f"{fault}; also, {doubt}"
    return fault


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
    needed = ", ".join(unqualified(checkout))
    if needed:
        yield (
            f"authority.json: the policy needs {needed}, not listed there as qualified;"
            " activate again"
        )
    for file in files:
        if file.drift:
            moved = ", ".join(file.drift_paths) or "the target"
            yield f"{file.path.name}: DRIFT - {moved} changed while the gates ran"
        elif file.verdict is not Status.PASS:
            yield f"{file.path.name}: record verdict is {file.verdict}"
    if len({file.position.worktree_state for file in files}) > 1:
        yield "the records describe different states"


def of_reasons(verdict: Verdict, said: Collection[str]) -> Iterator[str]:
    """Yield the verdict's reasons, less policy edits and those whose subject is in `said`."""
    for reason in verdict.reasons:
        if reason.code is not Code.POLICY_CHANGED and reason.subject not in said:
            yield _described(reason)


def awaiting_approval(verdict: Verdict) -> Iterator[str]:
    for reason in verdict.reasons:
        if reason.code is Code.POLICY_CHANGED:
            yield f"{PENDING}: {_described(reason)}"


def edits_policy(verdict: Verdict) -> bool:
    """Return True if the change edits the policy, with or without a person's approval."""
    return any(one.code is Code.POLICY_CHANGED for one in (*verdict.reasons, *verdict.approved))


def outdated_baseline(verdict: Verdict, changes: Sequence[str]) -> list[str]:
    """Return the finding that the baseline is older than the base's policy, if it is."""
    if not changes or edits_policy(verdict):
        return []
    since = f"since the baseline, {'; '.join(changes)}"
    return [f"{PENDING}: {since}. The base has that too, so: toprope baseline"]


def _described(reason: Reason) -> str:
    text = f"{reason.subject}: {reason.code}"
    if reason.id:
        text += f" [{reason.id}]"
    text += f": {reason.message}"
    if reason.next:
        text += f". Next: {reason.next}"
    return text
