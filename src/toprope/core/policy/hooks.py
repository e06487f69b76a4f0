"""The policy's `[hooks]` table."""

from collections.abc import Iterator

from toprope.core.codec import Mismatch
from toprope.values import dataclass


@dataclass(frozen=True)
class HookPolicy:
    budget_seconds: float = 300  # for running gates at one stop
    max_rounds: int = 3  # how often in a row the agent is sent back; with 0 the person is only told

    def faults(self) -> Iterator[Mismatch]:
        if not self.budget_seconds > 0:
            yield Mismatch(("hooks", "budget_seconds"), "must be above 0")
        if self.max_rounds < 0:
            yield Mismatch(("hooks", "max_rounds"), "must be 0 or more")
