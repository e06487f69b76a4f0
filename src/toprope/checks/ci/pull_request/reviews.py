"""Whose review of a pull request counts as a person's answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from toprope.checks.ci.pull_request.event import Event, User, commands
from toprope.core.codec import Mismatch, decode
from toprope.system.github import GitHub, GitHubFailed

# A mere comment leaves a reviewer's earlier word standing.
_STANDS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_MAY_WRITE = ("write", "admin")  # GitHub reports maintain as write, and triage as read


@dataclass(frozen=True)
class Review:
    state: str
    user: User | None = None  # none once the account is deleted
    commit_id: str | None = None
    body: str | None = None


@dataclass(frozen=True)
class Answer:
    login: str
    items: tuple[str, ...] | None = None  # None: every item
    objection: str = ""  # why it does not count

    def clears(self, id: str) -> bool:
        return not self.objection and (self.items is None or id in self.items)


@dataclass(frozen=True)
class _Access:
    permission: str


def answers(github: GitHub, event: Event, lone_maintainer: bool) -> Iterator[Answer]:
    pull = event.pull_request
    try:
        listed = github.pages(f"/repos/{event.repository}/pulls/{pull.number}/reviews")
        reviews = [
            (review.user, review) for review in decode(tuple[Review, ...], listed) if review.user
        ]
        latest = {user: review for user, review in reviews if review.state in _STANDS}
        for user, review in latest.items():
            if review.state == "APPROVED" and user.login != pull.user.login:
                yield Answer(user.login, objection=_objection(github, event, user, review))
        # Nobody can approve their own pull request, so the author names items in a review comment.
        for user, review in reviews:
            named = tuple(" ".join(commands(review.body, "approve")).split())
            if named and review.state == "COMMENTED" and user.login == pull.user.login:
                if lone_maintainer:
                    objection = _objection(github, event, user, review)
                else:
                    objection = "is the author, and the base's policy has no lone_maintainer"
                yield Answer(user.login, named, objection)
    except Mismatch as error:
        raise GitHubFailed(f"GitHub's answer is not as documented: {error}") from error


def _objection(github: GitHub, event: Event, user: User, review: Review) -> str:
    if user.type != "User":
        return "is not a person"
    if review.commit_id != event.pull_request.head.sha:
        return "reviewed another commit than this head"
    try:
        access = decode(
            _Access,
            github.get(f"/repos/{event.repository}/collaborators/{quote(user.login)}/permission"),
        )
    except GitHubFailed as error:
        if error.status != 404:
            raise
        return "has no write access"
    return "" if access.permission in _MAY_WRITE else "has no write access"
