"""The pull request that a run of GitHub Actions is for."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from toprope.checks.ci.payloads import Run
from toprope.checks.ci.pull_request.answers import shaped
from toprope.core.codec import decode
from toprope.system.errors import Refusal
from toprope.system.files import MIB, read_text
from toprope.system.github import GitHub

LARGEST_EVENT = 25 * MIB  # GitHub's own limit
EVENTS = ("pull_request", "pull_request_review", "merge_group")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<target>.+)/pr-(?P<number>\d+)-(?P<base>\w+)$")


@dataclass(frozen=True)
class User:
    login: str = ""
    type: str = "User"


@dataclass(frozen=True)
class Branch:
    ref: str
    sha: str


@dataclass(frozen=True)
class PullRequest:
    number: int
    user: User
    head: Branch
    base: Branch
    body: str | None = None
    title: str = ""
    state: str = "open"
    assignees: tuple[User, ...] | None = None


@dataclass(frozen=True)
class _Commit:
    message: str = ""


@dataclass(frozen=True)
class Queued:
    """A pull request in the merge queue, on top of those ahead of it."""

    head_ref: str
    head_sha: str
    base_sha: str
    head_commit: _Commit = _Commit()


@dataclass(frozen=True)
class Event:
    repository: str
    pull_request: PullRequest
    queued: Queued | None = None

    @property
    def head(self) -> str:
        """The commit that a run, and a required check, belong to."""
        if self.queued:
            return self.queued.head_sha
        return self.pull_request.head.sha


@dataclass(frozen=True)
class _Payload:
    pull_request: PullRequest | None = None
    merge_group: Queued | None = None
    workflow_run: Run | None = None


def read_event(github: GitHub | None) -> Event:
    """Return this job's event. Without `github`, a queued pull request is known by its commit."""
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        message = (
            "toprope runs the change's code,"
            " and pull_request_target would hand it this repository's secrets"
        )
        raise Refusal(message, "start the workflow on pull_request")
    repository, payload = _read_payload(EVENTS)
    if payload.pull_request:
        return Event(repository, payload.pull_request)
    queued = payload.merge_group
    branch = QUEUE_BRANCH.search(queued.head_ref) if queued else None
    if not queued or not branch:
        raise Refusal("this job's event names no pull request", "run the job again")
    number = int(branch["number"])
    if github:
        return Event(repository, pull_request(github, repository, number), queued)
    head = Branch(queued.head_ref, queued.head_sha)
    base = Branch(branch["target"], queued.base_sha)
    unread = PullRequest(number, User(), head, base, queued.head_commit.message)
    return Event(repository, unread, queued)


def read_trigger() -> tuple[str, Run]:
    """Return the repository, and the run whose end started this job."""
    repository, payload = _read_payload(("workflow_run",))
    if not payload.workflow_run:
        raise Refusal("this job's event names no workflow run", "run the job again")
    return repository, payload.workflow_run


def pull_request(github: GitHub, repository: str, number: int) -> PullRequest:
    return shaped(PullRequest, github.get(f"/repos/{repository}/pulls/{number}"))


def _read_payload(events: tuple[str, ...]) -> tuple[str, _Payload]:
    name, path, repository = (
        os.environ.get(f"GITHUB_{key}", "") for key in ("EVENT_NAME", "EVENT_PATH", "REPOSITORY")
    )
    if not (name and path and repository):
        fix = "name the target branch: toprope pull-request --target main"
        raise Refusal("this is no run of GitHub Actions", fix)
    if name not in events:
        message = f"a {name} event has no pull request for this job"
        raise Refusal(message, f"run it only on {', '.join(events)}")
    try:
        return repository, decode(_Payload, json.loads(read_text(Path(path), LARGEST_EVENT)))
    except (ValueError, RecursionError) as error:
        message = f"the event in {path} cannot be read: {error}"
        raise Refusal(message, "run the job again") from error
