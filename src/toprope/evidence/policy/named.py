"""Files that define a gate although its command does not name them."""

from toprope.evidence.commands.expand import Script
from toprope.evidence.policy.model import Policy
from toprope.evidence.policy.parse import Reader


def named_files(policy: Policy, gate: str, read: Reader) -> dict[str, Script]:
    """By label. An edit to one of them is `policy-changed`."""
    workflow = policy.ci.workflow or policy.shadow.ci.workflow
    paths = [workflow] if workflow and gate in policy.ci_steps else []
    return {path: Script.whole(path, read) for path in paths}
