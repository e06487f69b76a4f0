"""What a policy says about a gate's evidence, whichever of its tables says it."""

from toprope.core.policy.ci import EVIDENCE_3, Ci, Declaration
from toprope.core.policy.model import Policy
from toprope.core.records import Authority


def invocations(policy: Policy, name: str) -> dict[Authority, str]:
    """Return what is run for a gate, by who runs it. `[shadow]` never causes a run."""
    found = {}
    if name in policy.gates.local:
        found[Authority.LOCAL] = policy.gates.local[name].command
    if name in policy.ci_steps:
        found[Authority.CI] = policy.ci_steps[name]
    return found


def declaration(policy: Policy, name: str) -> Declaration:
    """Return what is asked of a gate. Under evidence/3, `[shadow]` replaces its plain entries."""
    if policy.evidence == EVIDENCE_3 and policy.shadow.declarations(name):
        return policy.shadow.declaration(name)
    return Declaration(invocations=invocations(policy, name))


def trusted_ci(policy: Policy) -> Ci:
    if policy.ci == Ci():
        return policy.shadow.ci
    return policy.ci
