"""The Ladder's thirteen predicates, and which of them a policy puts in play."""

from toprope.core.admissibility import Rule
from toprope.core.policy.ci import JUDGED_EXECUTION
from toprope.core.records import Authority
from toprope.ladder.checkout import Checkout

PREDICATES = {
    "outcome": "both contracts read the same status",
    "kind": "both read an execution as an execution, and a judgment as a judgment",
    "kind requirement": "a gate takes an execution, and a rung an attestation",
    "definition": "what ran is the gate that the policy defines",
    "authority": "only a permitted authority establishes a gate",
    "projection binding": "a row is whole, and speaks of its own record's target",
    "target projection": "each dimension that a gate targets is unchanged",
    "artifact chain": "an execution and its judgment refer to the same artifacts",
    "admissibility (aggregate)": "both contracts admit the execution, or both refuse it",
    "verifier contract": "records were made under one contract",
    "governance": "gates are compared with a baseline from before the change",
    "ci provenance": "repository, workflow, job, run, attempt and commit are one chain",
    "ci step": "a row's status is its step's conclusion",
}
# The predicates that are rules of admissibility under the Ladder's names.
BY_RULE = {
    Rule.KIND: "kind requirement",
    Rule.DEFINITION: "definition",
    Rule.AUTHORITY: "authority",
    Rule.TARGET: "target projection",
    Rule.ARTIFACTS: "artifact chain",
    Rule.VERIFIER: "verifier contract",
    Rule.PROVENANCE: "ci provenance",
    Rule.STEP: "ci step",
}


def out_of_scope(checkout: Checkout) -> dict[str, str]:
    gates, found = checkout.gates_3.values(), {}
    if not any(gate["evidence_mode"] == JUDGED_EXECUTION for gate in gates):
        found["artifact chain"] = f"the policy has no {JUDGED_EXECUTION} gate"
    if not checkout.policy.ci_steps and not any(
        Authority.CI in gate["permitted_authorities"] for gate in gates
    ):
        found |= dict.fromkeys(("ci provenance", "ci step"), "the policy has no CI gate")
    return found


def unqualified(checkout: Checkout) -> list[str]:
    """Return the predicates that the policy needs and the activation does not list."""
    if not checkout.activation:
        return []
    return sorted(
        PREDICATES.keys() - out_of_scope(checkout).keys() - set(checkout.activation.qualified)
    )
