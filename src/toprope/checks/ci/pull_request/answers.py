"""What reviewers have said about a pull request, on any service."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from toprope.core.codec import Mismatch, decode
from toprope.system.github import GitHubFailed

T = TypeVar("T")

NO_WRITE_ACCESS = "has no write access"
NOT_A_PERSON = "is not a person"
TOO_EARLY = "approved before the last push or change of target"
NO_LONE_MAINTAINER = "and the base's policy has no lone_maintainer"


@dataclass(frozen=True)
class Approval:
    login: str
    items: tuple[str, ...] | None = None  # None: every item
    objection: str = ""  # why it does not count

    def clears(self, id: str) -> bool:
        return not self.objection and (self.items is None or id in self.items)


@dataclass(frozen=True)
class ChangeRequest:
    login: str
    words: str = ""
    is_of_head: bool = False  # known to be about this very commit


@dataclass(frozen=True)
class Answers:
    approvals: tuple[Approval, ...] = ()
    requests: tuple[ChangeRequest, ...] = ()  # while one stands, no approval counts
    doubt: str = ""  # what could not be checked about the approvals


def shaped(kind: type[T], answer: object) -> T:
    """Return an answer of the API as a `kind`."""
    try:
        return decode(kind, answer)
    except Mismatch as error:
        raise GitHubFailed(f"the answer is not as documented: {error}") from error


def moment(text: str) -> float:
    """Return one of the API's times as seconds since the epoch."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError as error:
        raise GitHubFailed(f"the answer is not as documented: {text!r} is no time") from error
