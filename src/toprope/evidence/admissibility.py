"""Whether an execution counts for the gate that it names."""

from toprope.evidence.case import Case
from toprope.evidence.records import CONTRACT, Authority, Record


def objection(case: Case, record: Record) -> str:
    """The first rule that the record breaks, by name; empty where it is admissible."""
    if record.contract != CONTRACT:
        return f"verifier identity: it was made under the contract {record.contract}, not {CONTRACT}"
    permitted = case.policy.ci_steps if record.authority is Authority.CI else case.policy.gates.local
    if record.name not in permitted or record.authority not in (Authority.CI, Authority.LOCAL):
        return f"authority: the policy takes no {record.authority} result for this gate"
    if record.definition != case.policy.definition(record.name):
        return "definition: what ran is not the gate that the policy defines"
    return ""
