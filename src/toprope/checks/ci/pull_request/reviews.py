"""Whose review of a pull request on GitHub counts as a person's answer."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from toprope.checks.ci.pull_request.answers import (
    NO_LONE_MAINTAINER,
    NO_WRITE_ACCESS,
    NOT_A_PERSON,
    TOO_EARLY,
    Answers,
    Approval,
    ChangeRequest,
    moment,
    shaped,
)
from toprope.checks.ci.pull_request.description import commands, visible
from toprope.checks.ci.pull_request.event import Event, User
from toprope.checks.ci.pull_request.timeline import Timeline, read_timeline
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
    submitted_at: str | None = None


@dataclass(frozen=True)
class _Access:
    permission: str


def read_reviews(github: GitHub, event: Event, lone_maintainer: bool) -> Answers:
    pull = event.pull_request
    listed = github.pages(f"/repos/{event.repository}/pulls/{pull.number}/reviews")
    reviews = [(one.user, one) for one in shaped(tuple[Review, ...], listed) if one.user]
    rules = _Rules(github, event, lone_maintainer)
    approvals, requests = [], []
    latest = {user: review for user, review in reviews if review.state in _STANDS}
    for user, review in latest.items():
        if review.state == "APPROVED" and user.login != pull.user.login:
            approvals.append(Approval(user.login, objection=rules.objection(user, review)))
        elif review.state == "CHANGES_REQUESTED" and rules.may_request_changes(user):
            words = visible(review.body).strip()
            requests.append(ChangeRequest(user.login, words, review.commit_id == pull.head.sha))
    # Nobody can approve their own pull request, so the author names items in a review comment.
    for user, review in reviews:
        named = tuple(" ".join(commands(review.body, "approve")).split())
        if named and review.state == "COMMENTED" and user.login == pull.user.login:
            approvals.append(Approval(user.login, named, rules.objection(user, review)))
    doubt = ""
    if any(not approval.objection for approval in approvals):
        doubt = rules.timeline.doubt
    return Answers(tuple(approvals), tuple(requests), doubt)


class _Rules:
    """The conditions for a review to count. GitHub is asked only what a review turns on."""

    def __init__(self, github: GitHub, event: Event, lone_maintainer: bool) -> None:
        self._github = github
        self._event = event
        self._lone_maintainer = lone_maintainer

    @cached_property
    def timeline(self) -> Timeline:
        return read_timeline(self._github, self._event)

    def objection(self, user: User, review: Review) -> str:
        """Return why an approval does not count; empty if it does."""
        pull = self._event.pull_request
        if user.type != "User":
            return NOT_A_PERSON
        if user.login == pull.user.login and not self._lone_maintainer:
            return f"is the author, {NO_LONE_MAINTAINER}"
        if review.commit_id != pull.head.sha:
            return "reviewed another commit than this head"
        # After a rebase or "Update branch", GitHub can move an old review to the new head.
        if moment(review.submitted_at or "") <= self.timeline.changed_at:
            return TOO_EARLY
        if user.login in self.timeline.requesters and not self._lone_maintainer:
            return f"asked for this bot's pull request or is assigned to it, {NO_LONE_MAINTAINER}"
        return self._lack_of_access(user)

    def may_request_changes(self, user: User) -> bool:
        """Return True for a person who has write access, or whose access is not known."""
        return user.type == "User" and self._lack_of_access(user) != NO_WRITE_ACCESS

    def _lack_of_access(self, user: User) -> str:
        path = f"/repos/{self._event.repository}/collaborators/{quote(user.login)}/permission"
        try:
            if shaped(_Access, self._github.get(path)).permission in _MAY_WRITE:
                return ""
        except GitHubFailed as error:
            if error.status != 404:
                return f"may lack write access: {error.message}"
        return NO_WRITE_ACCESS
