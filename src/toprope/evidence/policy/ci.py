"""The policy's `[ci]` table, and the Verification Ladder's `evidence` and `[shadow]` keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from toprope.evidence.codec import Mismatch

EVIDENCE_CONTRACTS = ("verification.ladder.evidence/2", "verification.ladder.evidence/3")


@dataclass(frozen=True)
class Ci:
    repository: str = ""
    workflow: str = ""
    job: str = ""


@dataclass(frozen=True)
class Runtime:
    facts_file: str = ""


@dataclass(frozen=True)
class Shadow:
    ci: Ci = Ci()
    runtime: Runtime = Runtime()
    gates: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def declarations(self, name: str) -> Mapping[str, object]:
        return {block: gates[name] for block, gates in self.gates.items() if name in gates}


def ci_faults(evidence: str, shadow: Shadow) -> Iterator[Mismatch]:
    if evidence and evidence not in EVIDENCE_CONTRACTS:
        yield Mismatch(("evidence",), f"must be one of: {', '.join(EVIDENCE_CONTRACTS)}")
