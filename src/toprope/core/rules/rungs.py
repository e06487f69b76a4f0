"""Rule: every judgment rung was attested for this state."""

from toprope.core.advice import attest_command
from toprope.core.context import RuleContext, Statements
from toprope.core.details import Note
from toprope.core.records import Kind, Record, Status
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Reason, Row, RowKind


def rungs_attested(context: RuleContext) -> Statements:
    rungs = context.policy.judgment_rungs
    volunteered = [record.name for record in context.current(Kind.ATTESTATION)]
    for name in dict.fromkeys([*rungs, *volunteered]):
        required = name in rungs and context.state.run_context is not RunContext.PULL_REQUEST
        current = context.current(Kind.ATTESTATION, name)
        if current:
            yield from _attested(context, current[-1], required)
        else:
            yield from _not_attested(context, name, required)


def _attested(context: RuleContext, record: Record, required: bool) -> Statements:
    name = record.name
    status = record.status or Status.FAIL
    if status is not Status.PASS:
        reason = Reason(Code.RUNG_MISSING, name, f"judged as failing: {record.read(Note).text}")
        yield reason.advised(attest_command(name).after("repair it"))
    # A gate has a row of its own, which says that an attestation is not enough.
    if name not in context.policy.gate_names:
        note = context.carried_over(record)
        yield Row(name, status, required, RowKind.ATTESTATION, record.source, record.id, note)


def _not_attested(context: RuleContext, name: str, required: bool) -> Statements:
    earlier = context.latest(Kind.ATTESTATION, name)
    if earlier:
        yield Row(name, Status.STALE, required, RowKind.ATTESTATION, earlier.source, earlier.id)
        if required:
            reason = Reason(Code.STALE, name, "the state changed since it was attested")
            yield reason.advised(attest_command(name))
    elif required:
        yield Row(name, Status.MISSING, required)
        reason = Reason(Code.RUNG_MISSING, name, "not attested for this state")
        yield reason.advised(attest_command(name))
    else:
        yield Row(name, Status.MISSING, required, note="attested where the agent works")
