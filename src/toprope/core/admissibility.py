"""Whether a result counts: its definition, authority, provenance, target, artifacts and verifier must all agree.

This one list of rules judges the ledger's records and the Verification Ladder's files alike. A rule answers None
where it does not apply, an empty text where it holds, and otherwise what is wrong.
"""

from collections.abc import Callable
from enum import StrEnum

from toprope.core.context import RuleContext, Statements
from toprope.core.policy.ci import JUDGED_EXECUTION, RUNTIME
from toprope.core.policy.declared import declaration, invocations
from toprope.core.records import CONTRACT, Authority, Kind, Record, Status
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Reason

# Keys in the detail of a record that was read from one of the Ladder's files.
ROW = "row"  # an execution's record_id, or the one that an attestation refers to
DOUBT = "doubt"  # why the ledger does not vouch for it

UNATTESTED = "no attestation refers to this execution and its artifacts"


class Rule(StrEnum):
    VERIFIER = "verifier identity"
    KIND = "kind"
    AUTHORITY = "permitted authority"
    DEFINITION = "definition"
    PROVENANCE = "execution provenance"
    STEP = "ci step"
    TARGET = "target state"
    ARTIFACTS = "proof artifacts"
    SEAL = "seal"


def _verifier(context: RuleContext, record: Record) -> str:
    return (
        ""
        if record.contract == CONTRACT
        else f"it was made under another verifier contract, {record.contract}"
    )


def _kind(context: RuleContext, record: Record) -> str:
    if record.name in context.policy.judgment_rungs:
        return (
            ""
            if record.kind is Kind.ATTESTATION
            else "a judgment rung takes an attestation, not an execution"
        )
    declared = declaration(context.policy, record.name)
    if not declared.invocations:
        return "the policy declares no such gate or rung"
    if record.kind is Kind.ATTESTATION and declared.evidence_mode != JUDGED_EXECUTION:
        return "a gate takes an execution, not an attestation"
    return ""


def _authority(context: RuleContext, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION:
        return None
    permitted = declaration(context.policy, record.name).invocations
    if record.authority in permitted:
        return ""
    return f"the policy takes no {record.authority} result for this gate, only {' or '.join(permitted) or 'none'}"


def _definition(context: RuleContext, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION:
        return None
    if record.definition != context.policy.definition(record.name):
        return "what ran is not the gate as the policy now defines it"
    declared = declaration(context.policy, record.name).invocations.get(record.authority)
    if declared != (ran := invocations(context.policy, record.name).get(record.authority)):
        return f"{ran!r} ran, and [shadow] declares {declared!r}"
    return ""


def _provenance(context: RuleContext, record: Record) -> str | None:
    if record.authority is not Authority.CI:
        return None
    from toprope.core.provenance import broken_link, source_of

    if (source := source_of(record)).saved and context.state.run_context is not RunContext.LOCAL:
        return "it was read from saved JSON, which never counts in CI"
    return broken_link(source, context.policy, record.target.head)


def _step(context: RuleContext, record: Record) -> str | None:
    if record.authority is not Authority.CI or record.name not in context.policy.ci_steps:
        return None
    from toprope.core.provenance import source_of, status_of

    conclusion = source_of(record).conclusion(step := context.policy.ci_steps[record.name])
    if status_of(conclusion) is record.status:
        return ""
    return f"it says {record.status}, and the step {step!r} is {conclusion or 'absent'}"


def _target(context: RuleContext, record: Record) -> str:
    if not context.speaks_of_state(record):
        return "it is STALE: it speaks of another state of the repository"
    if RUNTIME not in declaration(context.policy, record.name).target:
        return ""
    facts = context.policy.shadow.runtime.facts_file or "[shadow.runtime] facts_file"
    if not record.target.runtime:
        return f"the gate targets the runtime, and {facts} held no facts when it ran"
    if not context.state.runtime:
        return f"it is BLOCKED: the runtime facts in {facts} cannot be read now"
    return (
        ""
        if record.target.runtime == context.state.runtime
        else f"it is STALE: the runtime facts in {facts} changed"
    )


def _artifacts(context: RuleContext, record: Record) -> str | None:
    declared = declaration(context.policy, record.name)
    if declared.evidence_mode != JUDGED_EXECUTION or (record.kind, record.status) != (
        Kind.EXECUTION,
        Status.PASS,
    ):
        return None
    if not declared.artifacts:
        return "the gate declares no artifact that could be judged"
    made = {artifact.path: artifact.sha256 for artifact in record.artifacts}
    for path in declared.artifacts:
        if not made.get(path):
            return f"this execution did not write the artifact {path}"
        if made[path] != context.state.artifacts.get(path):
            return f"the artifact {path} was altered or removed after the execution"
    judgments = [
        one for one in context.current(Kind.ATTESTATION, record.name) if _judges(one, record)
    ]
    return (
        ""
        if judgments
        and judgments[-1].status is Status.PASS
        and not objection(context, judgments[-1])
        else UNATTESTED
    )


def _judges(attestation: Record, execution: Record) -> bool:
    seen, made = (
        {artifact.sha256 for artifact in record.artifacts} for record in (attestation, execution)
    )
    return seen == made and attestation.detail.get(ROW) == execution.detail.get(ROW)


def _seal(context: RuleContext, record: Record) -> str:
    return str(record.detail.get(DOUBT, ""))


RULES: dict[Rule, Callable[[RuleContext, Record], str | None]] = {
    Rule.VERIFIER: _verifier,
    Rule.KIND: _kind,
    Rule.AUTHORITY: _authority,
    Rule.DEFINITION: _definition,
    Rule.PROVENANCE: _provenance,
    Rule.STEP: _step,
    Rule.TARGET: _target,
    Rule.ARTIFACTS: _artifacts,
    Rule.SEAL: _seal,
}


def objection(context: RuleContext, record: Record) -> str:
    """The first rule that the record breaks, by name; empty where it is admissible."""
    return next(
        (f"{rule}: {fault}" for rule, judge in RULES.items() if (fault := judge(context, record))),
        "",
    )


def attestations_admissible(context: RuleContext) -> Statements:
    for name in context.policy.judgment_rungs:
        for record in context.current(Kind.ATTESTATION, name)[-1:]:
            if fault := objection(context, record):
                again = f'toprope attest --rung {name} --note "what you checked"'
                yield Reason(
                    Code.INADMISSIBLE, name, f"the attestation breaks the rule of {fault}", again
                )
