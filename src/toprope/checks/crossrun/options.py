"""What is asked of a cross-run."""

from toprope.core.records import Claim
from toprope.values import dataclass


@dataclass(frozen=True)
class Options:
    """How much the cross-run does beyond what the change calls for."""

    full: bool = False
    cover: bool = False
    claim: Claim | None = None  # a fix or feature has its witness sought among all tests if need be
    afresh: bool = False  # nothing that is remembered of the base is used
