"""The policy's `[review]` table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReviewPolicy:
    required: bool = False
    require_independent_verifier: bool = False
    require_independent_witness: bool = False
