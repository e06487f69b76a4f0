"""GitHub's run and job objects, from the API or from files that were saved from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from toprope.core.codec import Mismatch, decode
from toprope.core.provenance import Step
from toprope.system.errors import Refusal
from toprope.system.github import LARGEST_ANSWER, GitHub
from toprope.system.json_file import read_object

T = TypeVar("T")


@dataclass(frozen=True)
class Repository:
    full_name: str | None = None


@dataclass(frozen=True)
class Run:
    head_sha: str
    event: str
    id: int | None = None
    run_attempt: int | None = None
    path: str | None = None
    repository: Repository | None = None
    head_branch: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    created_at: str | None = None

    @property
    def finished(self) -> bool:
        return self.status in (None, "completed")


@dataclass(frozen=True)
class Job:
    name: str
    id: int | None = None
    run_id: int | None = None
    run_attempt: int | None = None
    head_sha: str | None = None
    status: str | None = None
    conclusion: str | None = None
    steps: tuple[Step, ...] | None = None


@dataclass(frozen=True)
class Jobs:
    items: Sequence[Job]
    whole: bool = True  # all of the run's jobs, not some that were picked
    saved: bool = False


class Actions:
    """One repository's Actions API."""

    def __init__(self, github: GitHub, repository: str) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
            raise Refusal(f"[ci] repository is {repository!r}, which is not of the form owner/name")
        self._github, self._runs = github, f"/repos/{repository}/actions/runs"

    def run(self, id: int) -> Run:
        return _shaped(Run, self._github.get(f"{self._runs}/{id}"), "GitHub's answer")

    def runs(self, head: str) -> list[Run]:
        listed = self._github.pages(self._runs, "workflow_runs", head_sha=head)
        return [_shaped(Run, run, "GitHub's answer") for run in listed]

    def jobs(self, run: Run) -> Jobs:
        # After a partial re-run, the default filter can leave out the jobs that were not run again.
        listed = self._github.pages(f"{self._runs}/{run.id}/jobs", "jobs", filter="all")
        return Jobs([_shaped(Job, job, "GitHub's answer") for job in listed])


def saved_run(path: Path) -> Run:
    return _shaped(Run, read_object(path, LARGEST_ANSWER), str(path))


def saved_jobs(paths: Sequence[Path]) -> Jobs:
    """Each file holds one job, or a page of the run's list of jobs."""
    jobs: list[Job] = []
    totals = []
    for path in paths:
        data = read_object(path, LARGEST_ANSWER)
        if isinstance(page := data.get("jobs"), list):
            totals.append(data.get("total_count"))
        jobs += [
            _shaped(Job, job, str(path)) for job in (page if isinstance(page, list) else [data])
        ]
    jobs = list(dict.fromkeys(jobs))
    for total in totals:
        if total != len(jobs):
            fix = "save every page (?filter=all&per_page=100&page=N), and give each with --job"
            raise Refusal(
                f"the saved list holds {len(jobs)} jobs, and its total_count is {total}", fix
            )
    return Jobs(jobs, whole=bool(totals), saved=True)


def _shaped(kind: type[T], data: object, origin: str) -> T:
    try:
        return decode(kind, data)
    except Mismatch as error:
        subject = "" if error.where else "it "
        raise Refusal(
            f"{origin} is not a GitHub Actions {kind.__name__.lower()}: {subject}{error}"
        ) from error
