"""Whether a record counts: the rules that its definition, origin, target and artifacts must meet.

This one list of rules judges the ledger's records and the Verification Ladder's files alike. A rule
returns None where it does not apply, an empty text where it holds, and otherwise what is wrong.
"""

from collections.abc import Callable
from enum import StrEnum

from toprope.core.advice import attest_command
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
    if record.contract != CONTRACT:
        return f"it was made under another verifier contract, {record.contract}"
    return ""


def _kind(context: RuleContext, record: Record) -> str:
    if record.name in context.policy.judgment_rungs:
        if record.kind is not Kind.ATTESTATION:
            return "a judgment rung takes an attestation, not an execution"
        return ""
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
    others = " or ".join(permitted) or "none"
    return f"the policy takes no {record.authority} result for this gate, only {others}"


def _definition(context: RuleContext, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION:
        return None
    if record.definition != context.policy.definition(record.name):
        return "what ran is not the gate as the policy now defines it"
    declared = declaration(context.policy, record.name).invocations.get(record.authority)
    ran = invocations(context.policy, record.name).get(record.authority)
    if declared != ran:
        return f"{ran!r} ran, and [shadow] declares {declared!r}"
    return ""


def _provenance(context: RuleContext, record: Record) -> str | None:
    if record.authority is not Authority.CI:
        return None
    # Imported here to spare the start-up of `status`.
    from toprope.core.provenance import broken_link, source_of

    source = source_of(record)
    if source.saved and context.state.run_context is not RunContext.LOCAL:
        return "it was read from saved JSON, which never counts in CI"
    return broken_link(source, context.policy, record.target.head)


def _step(context: RuleContext, record: Record) -> str | None:
    if record.authority is not Authority.CI or record.name not in context.policy.ci_steps:
        return None
    # Imported here to spare the start-up of `status`.
    from toprope.core.provenance import source_of, status_of

    step = context.policy.ci_steps[record.name]
    conclusion = source_of(record).conclusion(step)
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
    if record.target.runtime != context.state.runtime:
        return f"it is STALE: the runtime facts in {facts} changed"
    return ""


def _artifacts(context: RuleContext, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION or record.status is not Status.PASS:
        return None
    if declaration(context.policy, record.name).evidence_mode != JUDGED_EXECUTION:
        return None
    fault = _fault_in_artifacts(context, record)
    if not fault and not _is_attested(context, record):
        return UNATTESTED
    return fault


def _fault_in_artifacts(context: RuleContext, record: Record) -> str:
    declared = declaration(context.policy, record.name)
    if not declared.artifacts:
        return "the gate declares no artifact that could be judged"
    made = {artifact.path: artifact.sha256 for artifact in record.artifacts}
    for path in declared.artifacts:
        if not made.get(path):
            return f"this execution did not write the artifact {path}"
        if made[path] != context.state.artifacts.get(path):
            return f"the artifact {path} was altered or removed after the execution"
    return ""


def _is_attested(context: RuleContext, execution: Record) -> bool:
    """Return True if the latest attestation of this execution is an admissible pass."""
    for attestation in reversed(context.current(Kind.ATTESTATION, execution.name)):
        if _refers_to(attestation, execution):
            return attestation.status is Status.PASS and not objection(context, attestation)
    return False


def _refers_to(attestation: Record, execution: Record) -> bool:
    seen = {artifact.sha256 for artifact in attestation.artifacts}
    made = {artifact.sha256 for artifact in execution.artifacts}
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
    """Return the first rule that the record breaks, and how; empty if it is admissible."""
    for rule, judge in RULES.items():
        fault = judge(context, record)
        if fault:
            return f"{rule}: {fault}"
    return ""


def awaits_attestation(context: RuleContext, record: Record) -> bool:
    """Return True if the first objection to the record is that nobody attested its artifacts."""
    for rule, judge in RULES.items():
        if judge(context, record):
            return rule is Rule.ARTIFACTS and not _fault_in_artifacts(context, record)
    return False


def attestations_admissible(context: RuleContext) -> Statements:
    for name in context.policy.judgment_rungs:
        attestations = context.current(Kind.ATTESTATION, name)
        if not attestations:
            continue
        fault = objection(context, attestations[-1])
        if fault:
            reason = Reason(Code.INADMISSIBLE, name, f"the attestation breaks the rule of {fault}")
            yield reason.advised(attest_command(name))
