"""The base's policy, and what the change proposes instead."""

from collections.abc import Mapping, Sequence

from toprope.core.answers import approval_of
from toprope.core.policy.model import Policy
from toprope.core.policy.review import ReviewPolicy
from toprope.core.records import Record
from toprope.core.verdict import Notice, Reason
from toprope.values import dataclass, field


@dataclass(frozen=True)
class PolicyPair:
    inherited: Policy  # the base's; the work tree's where the base has none that is valid
    proposed: Policy  # the work tree's
    edit: Reason | None = None  # how the two differ
    # By gate or step of `[environment]`: the edits to its scripts, and what was not compared.
    script_edits: Mapping[str, tuple[Reason | Notice, ...]] = field(default_factory=dict)
    own: ReviewPolicy = ReviewPolicy()  # what the user demands of a review beyond the policy
    workflow_edits: tuple[Reason | Notice, ...] = ()  # those that weaken CI's test steps
    protected_edits: tuple[Reason, ...] = ()

    def effective(self, records: Sequence[Record]) -> Policy:
        """Return the policy in force: the proposed one only if a person approved this very edit."""
        if self.edit and approval_of(records, self.edit.id):
            return self.proposed
        return self.inherited


def environment_commands(policy: Policy) -> dict[str, str]:
    """Return the commands of `[environment]` by key. Their scripts are guarded like a gate's."""
    return {f"environment.{step}": command for step, command in policy.steps.items()}
