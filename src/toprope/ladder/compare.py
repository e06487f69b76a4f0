"""`compare`: the same rules, applied to a record read as evidence/2 and as evidence/3."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from toprope.core.admissibility import RULES, UNATTESTED, Rule, objection
from toprope.core.context import RuleContext
from toprope.core.records import Kind, Record
from toprope.ladder.baseline import PENDING, definition_changes, governing_baseline
from toprope.ladder.checkout import Checkout
from toprope.ladder.formats import Evidence, Row, baseline_path, load, refuse_shadow, shadow_path
from toprope.ladder.predicates import BY_RULE
from toprope.ladder.to_records import Reader
from toprope.system.errors import Refusal
from toprope.values import dataclass


class Outcome(StrEnum):
    AGREE = "AGREE"
    DISAGREE = "DISAGREE"
    NOT_COMPARABLE = "NOT COMPARABLE"
    NOT_APPLICABLE = "N/A"


@dataclass(frozen=True)
class Finding:
    gate: str
    predicate: str
    outcome: Outcome
    why: str = ""


@dataclass(frozen=True)
class Pair:
    """A record and its shadow. An activated checkout's evidence/3 record is its own shadow."""

    record: Evidence
    shadow: Evidence


def pair(record: Evidence) -> Pair:
    """A record with its shadow, or a refusal that says why they are not of one run."""
    refuse_shadow(record)
    if record.v3:
        return Pair(record, record)
    shadow = load(shadow_path(record.path))
    if not (shadow.v3 and shadow.shadow):
        raise Refusal(f"{shadow.path} is not a shadow record")
    ours, theirs = _identity(record), _identity(shadow)
    if differing := [key for key in ours if ours[key] != theirs[key]]:
        raise Refusal(
            f"{shadow.path} describes another execution: it differs in {', '.join(differing)}"
        )
    return Pair(record, shadow)


def compare(
    checkout: Checkout, pairs: Sequence[Pair], judgments: Sequence[Evidence]
) -> list[Finding]:
    """`judgments` are the evidence/3 attestations that the artifact chain may use."""
    reader = Reader(checkout)
    rows = [(file, row) for file in judgments for row in file.gates if row.kind is Kind.ATTESTATION]
    context_2 = reader.context(False, [])
    context_3 = reader.context(True, [reader.as_written(*judged) for judged in rows])
    findings = []
    for one in pairs:
        findings.append(_governance(checkout, one.record))
        # An evidence/3 record has no second file, so it is compared with the ledger.
        firsts = [entry.record for entry in reader.entries(one.record)] if one.record.v3 else None
        for index, (row, row_3) in enumerate(zip(one.record.gates, one.shadow.gates, strict=True)):
            first = firsts[index] if firsts else reader.as_written(one.record, row)
            readings = (
                (context_3 if one.record.v3 else context_2, first),
                (context_3, reader.as_written(one.shadow, row_3)),
            )
            findings += _same_row(row, row_3)
            findings.append(
                _holds(row.name, "projection binding", reader.binding_fault(one.shadow, row_3))
            )
            findings += _by_rules(*readings, judged=bool(judgments))
    return findings


def _identity(record: Evidence) -> dict[str, object]:
    return {
        "head": record.position.head,
        "state id": record.position.worktree_state,
        "gate names": [row.name for row in record.gates],
        **{key: getattr(record, key) for key in ("recorded_at", "gate_set", "drift")},
    }


def _holds(gate: str, predicate: str, fault: str) -> Finding:
    return Finding(gate, predicate, Outcome.DISAGREE if fault else Outcome.AGREE, fault)


def _same_row(row: Row, row_3: Row) -> Iterator[Finding]:
    for predicate, old, new in (
        ("outcome", row.status, row_3.status),
        ("kind", row.kind, row_3.kind),
    ):
        yield _holds(
            row.name,
            predicate,
            "" if old is new else f"evidence/2 reads {old}, and evidence/3 {new}",
        )


def _by_rules(
    first: tuple[RuleContext, Record], second: tuple[RuleContext, Record], judged: bool
) -> Iterator[Finding]:
    context, record = second
    undeclared = record.name not in (*context.policy.gate_names, *context.policy.judgment_rungs)
    for rule, predicate in BY_RULE.items():
        # Evidence/2 has no judged executions, so it has no opinion of a gate's attestation.
        old = None
        if record.kind is Kind.EXECUTION:
            old = RULES[rule](*first)
        new = RULES[rule](*second)
        if new is None:
            yield Finding(record.name, predicate, Outcome.NOT_APPLICABLE)
        elif undeclared and rule in (Rule.DEFINITION, Rule.AUTHORITY):
            yield Finding(
                record.name, predicate, Outcome.NOT_COMPARABLE, "the policy declares no such gate"
            )
        elif new == UNATTESTED and not judged:
            yield Finding(
                record.name,
                predicate,
                Outcome.NOT_COMPARABLE,
                "no record of attestations was given",
            )
        else:
            yield _holds(record.name, predicate, new or old or "")
    if record.kind is not Kind.EXECUTION:
        yield Finding(record.name, "admissibility (aggregate)", Outcome.NOT_APPLICABLE)
        return
    old, new = (
        "" if fault.endswith(UNATTESTED) else fault
        for fault in (objection(*first), objection(*second))
    )
    yield _holds(record.name, "admissibility (aggregate)", "" if old and new else old or new)


def _governance(checkout: Checkout, record: Evidence) -> Finding:
    if not baseline_path(record.path.parent).exists():
        return Finding("-", "governance", Outcome.NOT_APPLICABLE, "there is no baseline")
    try:
        changes = definition_changes(checkout, governing_baseline(checkout, record.path))
    except Refusal as error:
        return Finding("-", "governance", Outcome.NOT_COMPARABLE, error.message)
    return Finding(
        "-", "governance", Outcome.AGREE, f"{PENDING}: {'; '.join(changes)}" if changes else ""
    )
