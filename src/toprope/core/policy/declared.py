"""What a policy says about a gate's evidence, whichever of its tables says it."""

from toprope.core.policy.ci import EVIDENCE_3, Ci, Declaration
from toprope.core.policy.model import Policy
from toprope.core.records import Authority


def invocations(policy: Policy, name: str) -> dict[Authority, str]:
    """What is run for a gate, by who runs it. `[shadow]` describes gates and never causes a run."""
    local = (
        {Authority.LOCAL: policy.gates.local[name].command} if name in policy.gates.local else {}
    )
    return local | ({Authority.CI: policy.ci_steps[name]} if name in policy.ci_steps else {})


def declaration(policy: Policy, name: str) -> Declaration:
    """Under evidence/3, a gate's `[shadow]` entries replace all of its plain ones."""
    if policy.evidence == EVIDENCE_3 and policy.shadow.declarations(name):
        return policy.shadow.declaration(name)
    return Declaration(invocations=invocations(policy, name))


def trusted_ci(policy: Policy) -> Ci:
    return policy.shadow.ci if policy.ci == Ci() else policy.ci
