"""Deciding in a workflow of the default branch, and giving the verdict as a commit's status.

A status can be set again when a review comes or goes. A job's own check cannot.
"""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from toprope.checks.ci.payloads import Run
from toprope.checks.ci.pull_request.event import Event, read_trigger
from toprope.checks.ci.pull_request.runs import (
    download_result,
    events_behind,
    runs_of_change,
    set_status,
)
from toprope.checks.ci.pull_request.target import base_of_tested
from toprope.core.decide import verdict_from
from toprope.core.diff import unified_diff
from toprope.core.records import Claim
from toprope.core.verdict import Code, Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.github import GitHub
from toprope.workflows.history.report import Report
from toprope.workflows.import_ci import import_run
from toprope.workflows.progress import Progress
from toprope.workflows.pull_request.check import decide_from
from toprope.workflows.pull_request.hosts import on_github, patient_github
from toprope.workflows.pull_request.result import LARGEST_RESULT, Result, parse_result
from toprope.workflows.status import reason_for

_STATES = {
    Outcome.READY: "success",
    Outcome.NOT_READY: "failure",
    Outcome.BLOCKED: "error",
    Outcome.NEEDS_HUMAN: "failure",
}


@dataclass(frozen=True)
class Names:
    artifact: str
    status: str = ""

    def status_of(self, event: Event) -> str:
        """Return the status's name. With the target in it, a pass never holds for another."""
        return self.status or f"toprope/{event.pull_request.base.ref}"


def decide_and_post(
    folder: Path, names: Names, claim: Claim | None, progress: Progress
) -> Report | None:
    """Decide on the pull requests that the ended run was for, and return the worst report.

    Returns None if their head has moved on, or if the change's job is still running.
    """
    github = patient_github()
    git = Git.around(folder)
    repository, trigger = read_trigger()
    events = events_behind(github, git, repository, trigger)
    for event in events:  # if this job dies, an earlier pass must not stand
        set_status(github, event, names.status_of(event), "pending", "Waiting for the verdict")

    reports = {}
    for event in events:
        try:
            found = _find_result(github, event, trigger, names.artifact)
            if found:
                reports[event] = _decide(github, git, event, *found, claim, progress)
        except Refusal as refusal:
            reports[event] = Report(verdict_from([reason_for(refusal)]), in_review=True)

    # Two pull requests with one head and one target share a status, so a pass is set first.
    worst = None
    for event in sorted(reports, key=lambda event: reports[event].verdict.verdict.exit_code):
        worst = reports[event]
        state = _STATES[worst.verdict.verdict]
        set_status(github, event, names.status_of(event), state, _gist(worst.verdict))
    return worst


def _find_result(
    github: GitHub, event: Event, trigger: Run, artifact: str
) -> tuple[Run, Result] | None:
    """Return the newest result for this head and target; None while one is being made."""
    target = event.pull_request.base.ref
    runs = runs_of_change(github, event, trigger.path)
    for run in runs:
        data = download_result(github, event.repository, run, artifact, LARGEST_RESULT + 1)
        if not data:
            continue
        result = parse_result(data)
        if result.target == target:
            return run, result
    if not all(run.finished for run in runs):
        return None
    message = f"no run of {trigger.path} has left a result for this head and the target {target}"
    if not runs:
        raise Refusal(message, "resolve any merge conflict; otherwise close and reopen this")
    fix = f"mend its job if that failed, or run it again if the result expired: {runs[-1].html_url}"
    raise Refusal(message, fix)


def _decide(
    github: GitHub,
    git: Git,
    event: Event,
    run: Run,
    result: Result,
    claim: Claim | None,
    progress: Progress,
) -> Report:
    base = base_of_tested(git, event, result.commit)
    run_commit = result.commit
    if result.commit == event.pull_request.head.sha:
        run_commit = "the trial merge"  # which a CI gate's job has by default, and is not the head
    host = on_github(github, event)
    host = replace(
        host,
        find_base=lambda git: base,
        import_ci=partial(import_run, run_id=run.id or 0, commit=run_commit),
        run=replace(host.run, reasons=_workflow_edits(git, event, run, base, result.commit)),
    )
    return decide_from(result, git, host, result.commit, claim, progress)


def _workflow_edits(git: Git, event: Event, run: Run, base: str, commit: str) -> tuple[Reason, ...]:
    """Return an item for each of the check's two workflows that the change edits."""
    own = os.environ.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{event.repository}/")
    reasons = []
    for path in filter(None, (run.path, own.partition("@")[0])):
        old, new = (
            (git.file(side, path) or b"").decode(errors="replace") for side in (base, commit)
        )
        if old != new:
            message = "the change edits this workflow, which is part of the check"
            edit = unified_diff(path, old, new)
            reason = Reason(Code.POLICY_CHANGED, path, message, edit=edit, path=path)
            reasons.append(reason.about(old, new))
    return tuple(reasons)


def _gist(verdict: Verdict) -> str:
    headline = verdict.verdict.replace("_", " ").upper()
    if not verdict.reasons:
        return headline
    return f"{headline}: {verdict.reasons[0].summary}"
