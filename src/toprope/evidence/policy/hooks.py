"""The policy's `[hooks]` table."""

from toprope.values import dataclass


@dataclass(frozen=True)
class HookPolicy:
    budget_seconds: float = 300
    max_rounds: int = 3
