"""What GitHub recorded of a pull request's past: when it last changed, and who asked for it."""

from dataclasses import dataclass

from toprope.checks.ci.payloads import Actions
from toprope.checks.ci.pull_request.answers import moment, shaped
from toprope.checks.ci.pull_request.event import Event, PullRequest, User
from toprope.system.github import GitHub, GitHubFailed

# After each of these, a reviewer has not seen what would be merged.
_CHANGES = ("head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded")
# Nobody asks these for a change, so their assignees are reviewers like any other.
_DEPENDENCY_BOTS = ("dependabot[bot]", "renovate[bot]")


@dataclass(frozen=True)
class Timeline:
    changed_at: float  # the last push or change of target
    requesters: frozenset[str]  # the people behind a bot's pull request
    doubt: str = ""


@dataclass(frozen=True)
class _Entry:
    event: str = ""
    created_at: str | None = None
    actor: User | None = None


@dataclass(frozen=True)
class _Signature:
    date: str


@dataclass(frozen=True)
class _Commit:
    committer: _Signature


def read_timeline(github: GitHub, event: Event) -> Timeline:
    pull = event.pull_request
    listed = github.pages(f"/repos/{event.repository}/issues/{pull.number}/timeline")
    entries = shaped(tuple[_Entry, ...], listed)
    pushed_at, doubt = _pushed_at(github, event)
    times = [moment(entry.created_at or "") for entry in entries if entry.event in _CHANGES]
    return Timeline(max([pushed_at, *times]), _requesters(pull, entries), doubt)


def _pushed_at(github: GitHub, event: Event) -> tuple[float, str]:
    """Return when the head came to its branch, and why that may be too early.

    The timeline does not date an ordinary push, but the first run that it started does.
    """
    head = event.pull_request.head
    cause = "no run was started by it"
    try:
        times = []
        for run in Actions(github, event.repository).runs(head.sha):
            if run.event in ("push", "pull_request") and run.head_branch == head.ref:
                times.append(moment(run.created_at or ""))
        if times:
            return min(times), ""
    except GitHubFailed as error:
        if error.status not in (403, 404):
            raise
        cause = "the job lacks the permission actions: read"
    commit = shaped(_Commit, github.get(f"/repos/{event.repository}/git/commits/{head.sha}"))
    doubt = f"the last push was dated by its commit, which is the author's word, since {cause}"
    return moment(commit.committer.date), doubt


def _requesters(pull: PullRequest, entries: tuple[_Entry, ...]) -> frozenset[str]:
    if pull.user.type == "User" or pull.user.login in _DEPENDENCY_BOTS:
        return frozenset()
    # Later entries of this kind include reviews that somebody asked of Copilot.
    starters = [entry.actor for entry in entries if entry.event == "copilot_work_started"]
    people = [*starters[:1], *(pull.assignees or ())]
    return frozenset(person.login for person in people if person)
