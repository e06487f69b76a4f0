"""The policy's `[plans]` table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlanPolicy:
    required: bool = False
