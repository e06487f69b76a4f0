"""Every judgment rung was attested for this state."""

from toprope.core.context import RuleContext, Statements
from toprope.core.details import Note
from toprope.core.records import Kind, Status
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Reason, Row, RowKind


def rungs_attested(context: RuleContext) -> Statements:
    volunteered = (record.name for record in context.current(Kind.ATTESTATION))
    for name in dict.fromkeys([*context.policy.judgment_rungs, *volunteered]):
        required = (
            name in context.policy.judgment_rungs
            and context.state.run_context is not RunContext.PULL_REQUEST
        )
        attest = f'toprope attest --rung {name} --note "what you checked"'
        if current := context.current(Kind.ATTESTATION, name):
            record = current[-1]
            status = record.status or Status.FAIL
            if status is not Status.PASS:
                message = f"judged as failing: {record.read(Note).text}"
                yield Reason(Code.RUNG_MISSING, name, message, f"repair it, then: {attest}")
            if (
                name not in context.policy.gate_names
            ):  # a gate's own row says that an attestation is not enough
                yield Row(
                    name,
                    status,
                    required,
                    RowKind.ATTESTATION,
                    record.source,
                    record.id,
                    context.carried_over(record),
                )
        elif earlier := context.all(Kind.ATTESTATION, name):
            yield Row(
                name,
                Status.STALE,
                required,
                RowKind.ATTESTATION,
                earlier[-1].source,
                earlier[-1].id,
            )
            if required:
                yield Reason(Code.STALE, name, "the state changed since it was attested", attest)
        else:
            yield Row(
                name,
                Status.MISSING,
                required,
                note="" if required else "attested where the agent works",
            )
            if required:
                yield Reason(Code.RUNG_MISSING, name, "not attested for this state", attest)
