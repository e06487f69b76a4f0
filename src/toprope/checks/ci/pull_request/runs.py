"""What a job that another run's end started asks of GitHub, and the status that it sets."""

import io
import os
import zipfile
import zlib
from dataclasses import dataclass

from toprope.checks.ci.payloads import Actions, Run
from toprope.checks.ci.pull_request.answers import shaped
from toprope.checks.ci.pull_request.event import QUEUE_BRANCH, Event, Queued, pull_request
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.github import GitHub, GitHubFailed

RESULT_FILE = "result.json"
LONGEST_STATUS = 140  # GitHub's limit for a description


@dataclass(frozen=True)
class _Artifact:
    id: int
    expired: bool = False


def events_behind(github: GitHub, git: Git, repository: str, trigger: Run) -> list[Event]:
    """Return the open pull requests whose head, or place in the merge queue, a run was for."""
    branch = QUEUE_BRANCH.search(trigger.head_branch or "")
    if trigger.event == "merge_group" and branch:
        pull = pull_request(github, repository, int(branch["number"]))
        return [Event(repository, pull, Queued(branch[0], trigger.head_sha, branch["base"]))]
    # A run lists no pull request that comes from a fork.
    events = []
    for line in git.text("ls-remote", "origin", "refs/pull/*/head").splitlines():
        commit, ref = line.split()
        if commit != trigger.head_sha:
            continue
        pull = pull_request(github, repository, int(ref.split("/")[2]))
        if pull.state == "open" and pull.head.sha == commit:
            events.append(Event(repository, pull))
    return events


def runs_of_change(github: GitHub, event: Event, workflow: str | None) -> list[Run]:
    """Return the runs of a workflow that may have run the change's code, newest first."""
    started_by = "merge_group" if event.queued else "pull_request"
    runs = Actions(github, event.repository).runs(event.head)
    fitting = [run for run in runs if run.path == workflow and run.event == started_by]
    return sorted(fitting, key=lambda run: run.id or 0, reverse=True)


def download_result(github: GitHub, repository: str, run: Run, name: str, most: int) -> bytes:
    """Return at most so many bytes of the result in a run's artifact; empty if it has none."""
    actions = f"/repos/{repository}/actions"
    listed = github.pages(f"{actions}/runs/{run.id}/artifacts", "artifacts", name=name)
    ids = [one.id for one in shaped(tuple[_Artifact, ...], listed) if not one.expired]
    if not ids:
        return b""
    packed = github.download(f"{actions}/artifacts/{max(ids)}/zip")
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive, archive.open(RESULT_FILE) as file:
            return file.read(most)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError) as error:
        message = f"the artifact {name} of run {run.id} holds no readable {RESULT_FILE}"
        raise Refusal(message, f"run it again: {run.html_url}") from error


def set_status(github: GitHub, event: Event, name: str, state: str, description: str) -> None:
    """Set a status of the event's head, with a link to this run."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    status = {
        "context": name,
        "state": state,
        # GitHub refuses a description with characters beyond the Basic Multilingual Plane.
        "description": description.encode("ascii", "replace").decode()[:LONGEST_STATUS],
        "target_url": f"{server}/{event.repository}/actions/runs/{os.environ.get('GITHUB_RUN_ID')}",
    }
    try:
        github.send("POST", f"/repos/{event.repository}/statuses/{event.head}", status)
    except GitHubFailed as error:
        if error.status not in (403, 404):
            raise
        raise Refusal(error.message, "give the job the permission statuses: write") from error
