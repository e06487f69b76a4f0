"""Where a pull request lives: on GitHub, on GitLab, or only as a branch and its target."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from toprope.checks.ci.pull_request import gitlab
from toprope.checks.ci.pull_request.answers import Answers
from toprope.checks.ci.pull_request.description import visible
from toprope.checks.ci.pull_request.event import Event, read_event
from toprope.checks.ci.pull_request.reviews import read_reviews
from toprope.checks.ci.pull_request.target import base_for, fork_point
from toprope.core.rules.pull_request import PullRequestRun
from toprope.core.verdict import Notice, NoticeCode
from toprope.system.git import Git
from toprope.system.github import GitHub, GitHubFailed
from toprope.system.gitlab import TOKEN_VARIABLE, GitLab
from toprope.workflows.import_ci import LONGEST_RATE_LIMIT_SECONDS, import_own_run
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class Host:
    target: str
    find_base: Callable[[Git], str]  # of the commit that is checked out
    description: str = ""  # with the title, and without what a reader does not see
    read_answers: Callable[[bool], Answers] | None = None  # takes the policy's `lone_maintainer`
    import_ci: Callable[[Workspace], object] | None = None
    run: PullRequestRun = PullRequestRun()  # as far as it is known before anything runs
    repository: str = ""
    branch: str = ""


def find_host(target: str | None, task: str, use_token: bool = True) -> Host:
    """Return this job's host. With a `target`, nothing is asked of GitHub."""
    if not target:
        github = patient_github()
        host = on_github(github, read_event(github if use_token else None))
    else:
        host = Host(target, partial(fork_point, target=target))
        if any(name.startswith("CI_MERGE_REQUEST_") for name in os.environ):
            host = _on_gitlab(host)
    if not use_token:
        host = replace(host, read_answers=None, import_ci=None)
    return replace(host, description=task or host.description)


def patient_github() -> GitHub:
    """Return a client that waits for a rate limit, as that is cheaper than another run."""
    return GitHub(LONGEST_RATE_LIMIT_SECONDS)


def on_github(github: GitHub, event: Event) -> Host:
    pull = event.pull_request
    return Host(
        target=pull.base.ref,
        find_base=partial(base_for, event=event),
        description=f"{pull.title}\n\n{visible(pull.body)}",
        read_answers=partial(read_reviews, github, event),
        import_ci=import_own_run,
        run=PullRequestRun(on_github=True),
        repository=event.repository,
        branch=pull.head.ref,
    )


def _on_gitlab(host: Host) -> Host:
    title, body = gitlab.variable("TITLE"), gitlab.variable("DESCRIPTION")
    problem = ""
    if os.environ.get(TOKEN_VARIABLE):
        try:
            request = gitlab.read_merge_request(GitLab())
            title, body = request.title, request.description or ""
        except GitHubFailed as error:
            problem = f"the description is as it was when the pipeline began: {error.message}"
    elif gitlab.variable("DESCRIPTION_IS_TRUNCATED") == "true":
        problem = f"only the start of the description was read, as there is no {TOKEN_VARIABLE}"
    run = PullRequestRun(on_gitlab=True)
    if problem:
        run = replace(run, notices=(Notice(NoticeCode.REVIEWS_UNREAD, problem),))
    description = f"{title}\n\n{visible(body)}"
    return replace(host, description=description, read_answers=gitlab.read_approvals, run=run)
