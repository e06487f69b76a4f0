"""Whose turn it is to answer a reason."""

from enum import Enum, auto

from toprope.core.decide import FOR_A_PERSON, verdict_from
from toprope.core.verdict import Outcome, Reason


class Actor(Enum):
    AGENT = auto()
    PERSON = auto()
    NOBODY = auto()  # something could not run, and no edit or approval answers that


def actor_for(reason: Reason) -> Actor:
    """Return who must act on a reason.

    An item for a person is the agent's, to undo or explain, until it has an explanation.
    """
    if reason.code in FOR_A_PERSON:
        if reason.explanation:
            return Actor.PERSON
        return Actor.AGENT
    if verdict_from([reason]).verdict is Outcome.NOT_READY:
        return Actor.AGENT
    return Actor.NOBODY
