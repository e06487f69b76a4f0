"""Whether a result counts: its definition, authority, provenance, target, artifacts and verifier must all agree.

This one list of rules judges the ledger's records and the Verification Ladder's files alike. A rule answers None
where it does not apply, an empty text where it holds, and otherwise what is wrong.
"""

from collections.abc import Callable
from enum import StrEnum

from toprope.evidence.case import Case, Statements
from toprope.evidence.policy.ci import JUDGED_EXECUTION, RUNTIME
from toprope.evidence.policy.declared import declaration, invocations
from toprope.evidence.records import CONTRACT, Authority, Kind, Record, Status
from toprope.evidence.state import Venue
from toprope.evidence.verdict import Code, Reason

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


def _verifier(case: Case, record: Record) -> str:
    return "" if record.contract == CONTRACT else f"it was made under another verifier contract, {record.contract}"


def _kind(case: Case, record: Record) -> str:
    if record.name in case.policy.judgment_rungs:
        return "" if record.kind is Kind.ATTESTATION else "a judgment rung takes an attestation, not an execution"
    declared = declaration(case.policy, record.name)
    if not declared.invocations:
        return "the policy declares no such gate or rung"
    if record.kind is Kind.ATTESTATION and declared.evidence_mode != JUDGED_EXECUTION:
        return "a gate takes an execution, not an attestation"
    return ""


def _authority(case: Case, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION:
        return None
    permitted = declaration(case.policy, record.name).invocations
    if record.authority in permitted:
        return ""
    return f"the policy takes no {record.authority} result for this gate, only {' or '.join(permitted) or 'none'}"


def _definition(case: Case, record: Record) -> str | None:
    if record.kind is not Kind.EXECUTION:
        return None
    if record.definition != case.policy.definition(record.name):
        return "what ran is not the gate as the policy now defines it"
    declared = declaration(case.policy, record.name).invocations.get(record.authority)
    if declared != (ran := invocations(case.policy, record.name).get(record.authority)):
        return f"{ran!r} ran, and [shadow] declares {declared!r}"
    return ""


def _provenance(case: Case, record: Record) -> str | None:
    if record.authority is not Authority.CI:
        return None
    from toprope.evidence.provenance import broken_link, source_of

    if (source := source_of(record)).saved and case.state.venue is not Venue.LOCAL:
        return "it was read from saved JSON, which never counts in CI"
    return broken_link(source, case.policy, record.target.head)


def _step(case: Case, record: Record) -> str | None:
    if record.authority is not Authority.CI or record.name not in case.policy.ci_steps:
        return None
    from toprope.evidence.provenance import source_of, status_of

    conclusion = source_of(record).conclusion(step := case.policy.ci_steps[record.name])
    if status_of(conclusion) is record.status:
        return ""
    return f"it says {record.status}, and the step {step!r} is {conclusion or 'absent'}"


def _target(case: Case, record: Record) -> str:
    if not case.speaks_of_state(record):
        return "it is STALE: it speaks of another state of the repository"
    if RUNTIME not in declaration(case.policy, record.name).target:
        return ""
    facts = case.policy.shadow.runtime.facts_file or "[shadow.runtime] facts_file"
    if not record.target.runtime:
        return f"the gate targets the runtime, and {facts} held no facts when it ran"
    if not case.state.runtime:
        return f"it is BLOCKED: the runtime facts in {facts} cannot be read now"
    return "" if record.target.runtime == case.state.runtime else f"it is STALE: the runtime facts in {facts} changed"


def _artifacts(case: Case, record: Record) -> str | None:
    declared = declaration(case.policy, record.name)
    if declared.evidence_mode != JUDGED_EXECUTION or (record.kind, record.status) != (Kind.EXECUTION, Status.PASS):
        return None
    if not declared.artifacts:
        return "the gate declares no artifact that could be judged"
    made = {artifact.path: artifact.sha256 for artifact in record.artifacts}
    for path in declared.artifacts:
        if not made.get(path):
            return f"this execution did not write the artifact {path}"
        if made[path] != case.state.artifacts.get(path):
            return f"the artifact {path} was altered or removed after the execution"
    judgments = [one for one in case.current(Kind.ATTESTATION, record.name) if _judges(one, record)]
    return (
        "" if judgments and judgments[-1].status is Status.PASS and not objection(case, judgments[-1]) else UNATTESTED
    )


def _judges(attestation: Record, execution: Record) -> bool:
    seen, made = ({artifact.sha256 for artifact in record.artifacts} for record in (attestation, execution))
    return seen == made and attestation.detail.get(ROW) == execution.detail.get(ROW)


def _seal(case: Case, record: Record) -> str:
    return str(record.detail.get(DOUBT, ""))


RULES: dict[Rule, Callable[[Case, Record], str | None]] = {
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


def objection(case: Case, record: Record) -> str:
    """The first rule that the record breaks, by name; empty where it is admissible."""
    return next((f"{rule}: {fault}" for rule, judge in RULES.items() if (fault := judge(case, record))), "")


def attestations_admissible(case: Case) -> Statements:
    for name in case.policy.judgment_rungs:
        for record in case.current(Kind.ATTESTATION, name)[-1:]:
            if fault := objection(case, record):
                again = f'toprope attest --rung {name} --note "what you checked"'
                yield Reason(Code.INADMISSIBLE, name, f"the attestation breaks the rule of {fault}", again)
