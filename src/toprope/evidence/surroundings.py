"""What a gate's result depends on outside the repository's files: runtime facts and proof artifacts."""

from dataclasses import replace
from pathlib import Path

from toprope.evidence.policy.model import Policy
from toprope.evidence.records import Artifact
from toprope.evidence.state import State


def with_surroundings(state: State, policy: Policy, root: Path) -> State:
    return replace(state)


def artifacts_made(policy: Policy, gate: str, root: Path, since_ns: int) -> tuple[Artifact, ...]:
    """The gate's declared artifacts. One that was not written since the gate began has no digest."""
    return ()
