"""What is asked of a cross-run."""

from toprope.core.records import Claim
from toprope.values import dataclass


@dataclass(frozen=True)
class Options:
    """How much the cross-run does beyond what the change implies."""

    full: bool = False
    cover: bool = False
    claim: Claim | None = (
        None  # for a fix or feature, a witness is sought among all tests if need be
    )
    afresh: bool = False  # nothing that is remembered of the base is used
