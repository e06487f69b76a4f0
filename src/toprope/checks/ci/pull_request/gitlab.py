"""The merge request that a pipeline of GitLab is for, and who approved it."""

import os
from dataclasses import dataclass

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
from toprope.system.github import GitHubFailed
from toprope.system.gitlab import TOKEN_VARIABLE, GitLab

_DEVELOPER = 30  # the lowest access level that may push


@dataclass(frozen=True)
class _User:
    id: int
    username: str
    bot: bool = False  # only the users API tells


@dataclass(frozen=True)
class MergeRequest:
    author: _User
    target_branch: str
    title: str = ""
    description: str | None = None


@dataclass(frozen=True)
class _Version:
    """GitLab makes one for each push and each change of target."""

    id: int
    head_commit_sha: str
    created_at: str


@dataclass(frozen=True)
class _Approver:
    user: _User
    approved_at: str | None = None


@dataclass(frozen=True)
class _Approvals:
    approved_by: tuple[_Approver, ...] = ()


@dataclass(frozen=True)
class _Reviewer:
    user: _User
    state: str = ""


@dataclass(frozen=True)
class _Member:
    access_level: int


def variable(name: str) -> str:
    return os.environ.get(f"CI_MERGE_REQUEST_{name}", "")


def read_merge_request(gitlab: GitLab) -> MergeRequest:
    """Return the merge request as it is now. The variables are as it was when the run began."""
    return shaped(MergeRequest, gitlab.get(_path()))


def read_approvals(lone_maintainer: bool) -> Answers:
    if not os.environ.get(TOKEN_VARIABLE):
        raise GitHubFailed(f"this job has no {TOKEN_VARIABLE}")
    gitlab = GitLab()
    request = read_merge_request(gitlab)
    versions = shaped(tuple[_Version, ...], gitlab.pages(f"{_path()}/versions"))
    latest = max(versions, key=lambda version: version.id, default=None)
    # In a pipeline of merged results, the pipeline's own commit is a trial merge.
    head = variable("SOURCE_BRANCH_SHA") or os.environ.get("CI_COMMIT_SHA")
    is_same_target = request.target_branch == variable("TARGET_BRANCH_NAME")
    if not latest or latest.head_commit_sha != head or not is_same_target:
        raise GitHubFailed("the merge request has another head or target than this pipeline")

    approvals = []
    for approver in shaped(_Approvals, gitlab.get(f"{_path()}/approvals")).approved_by:
        if approver.user.id == request.author.id and not lone_maintainer:
            objection = f"is the author, {NO_LONE_MAINTAINER}"
        elif not approver.approved_at:
            objection = "may have approved before the last push: this GitLab does not say when"
        elif moment(approver.approved_at) <= moment(latest.created_at):
            objection = TOO_EARLY
        else:
            objection = _lack_of_standing(gitlab, approver.user)
        approvals.append(Approval(approver.user.username, objection=objection))
    requests = []
    for reviewer in shaped(tuple[_Reviewer, ...], gitlab.pages(f"{_path()}/reviewers")):
        if reviewer.state != "requested_changes":
            continue
        if _lack_of_standing(gitlab, reviewer.user) not in (NO_WRITE_ACCESS, NOT_A_PERSON):
            requests.append(ChangeRequest(reviewer.user.username))
    return Answers(tuple(approvals), tuple(requests))


def _path() -> str:
    return f"/projects/{variable('PROJECT_ID')}/merge_requests/{variable('IID')}"


def _lack_of_standing(gitlab: GitLab, user: _User) -> str:
    """Return why this user's word does not count; empty if it does."""
    try:
        if shaped(_User, gitlab.get(f"/users/{user.id}")).bot:
            return NOT_A_PERSON
        member = gitlab.get(f"/projects/{variable('PROJECT_ID')}/members/all/{user.id}")
        if shaped(_Member, member).access_level >= _DEVELOPER:
            return ""
    except GitHubFailed as error:
        if error.status != 404:
            return f"may lack write access: {error.message}"
    return NO_WRITE_ACCESS
