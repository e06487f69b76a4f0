"""Taking GitHub Actions runs into the ledger."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from toprope.checks.ci.payloads import Actions, Jobs, Run, saved_jobs, saved_run
from toprope.checks.ci.results import Reading, read_run, source_for
from toprope.core.codec import encode
from toprope.core.details import Execution
from toprope.core.policy.declared import trusted_ci
from toprope.core.provenance import is_workflow, undeclared, wrong_run
from toprope.core.records import Authority, Kind, Record, Status, Target
from toprope.core.state import RunContext
from toprope.core.verdict import join_truncated
from toprope.store.snapshot import content_id, state_id
from toprope.system.errors import Refusal
from toprope.system.github import GitHub
from toprope.workflows.execute import runners_of
from toprope.workflows.own_files import keep_out
from toprope.workflows.workspace import Workspace

MOST_RUNS = 10
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0
LONGEST_RATE_LIMIT_SECONDS = 120
APPEARS_WITHIN_SECONDS = 120  # a run that is not listed by then was never started


@dataclass(frozen=True)
class Wait:
    seconds: float = 0
    tell: Callable[[str], None] = lambda news: None  # called whenever what is waited for changes


NO_WAIT = Wait()


def import_saved(
    workspace: Workspace, run_file: Path, job_files: Sequence[Path], head: str = ""
) -> Reading:
    """Record a run from saved API objects. It must have tested `head`, by default HEAD."""
    run, jobs = saved_run(run_file), saved_jobs(job_files)
    for path in (run_file, *job_files):
        keep_out(workspace, path)
    target = _target(workspace, head)
    reading = _read(workspace, run, jobs, target.head)
    _record(workspace, target, [reading])
    if workspace.run_context is not RunContext.LOCAL:
        raise Refusal("saved JSON never counts in CI", "toprope import-ci, with GITHUB_TOKEN set")
    return reading


def import_from_api(
    workspace: Workspace, run_id: int | None = None, head: str = "", wait: Wait = NO_WAIT
) -> list[Reading]:
    """Record the runs that tested HEAD, or the one with this id.

    Returns the newest for each event and branch.
    """
    actions, target = _actions(workspace, wait), _target(workspace, head)
    if not head and (changed := workspace.changed_since(target.head)):
        fix = "commit and push, then: toprope import-ci --wait"
        raise Refusal(
            f"CI has not seen this state: {join_truncated(changed)} changed since the last commit",
            fix,
        )
    clock = _Clock(wait)
    earlier: dict[Run, Reading] = {}
    while True:
        listed = [actions.run(run_id)] if run_id else actions.runs(target.head)
        runs = listed if run_id else _eligible(workspace, listed, target.head)
        if not runs and clock.pause(f"no run of {target.head[:12]} yet", APPEARS_WITHIN_SECONDS):
            continue
        if not runs:
            raise _no_run(workspace, listed, target.head)
        # A finished run that is listed as before has the same jobs. Spare the rate limit.
        readings = [
            earlier.get(run) or _read(workspace, run, actions.jobs(run), target.head)
            for run in runs
        ]
        earlier = {reading.run: reading for reading in readings if reading.run.finished}
        newest = list(
            {(reading.run.event, reading.run.head_branch): reading for reading in readings}.values()
        )
        if not clock.pause(_awaited(newest)):
            _record(workspace, target, readings)
            return newest


def import_own_run(
    workspace: Workspace, gates: Collection[str] | None = None, wait: Wait = NO_WAIT
) -> list[Record]:
    """Inside GitHub Actions: record what the run that this job is part of has established so far.

    Whatever its event, it counts where the policy's job checked out the commit that is HEAD here.
    """
    run_id, commit = os.environ.get("GITHUB_RUN_ID", ""), os.environ.get("GITHUB_SHA", "")
    if not run_id.isdecimal() or not commit:
        raise Refusal(
            "GITHUB_RUN_ID and GITHUB_SHA do not name a run, so this is not a job of GitHub Actions"
        )
    return import_run(workspace, int(run_id), commit, gates, wait)


def import_run(
    workspace: Workspace,
    run_id: int,
    commit: str,
    gates: Collection[str] | None = None,
    wait: Wait = NO_WAIT,
) -> list[Record]:
    """Record what a run has established so far. `commit` is its GITHUB_SHA."""
    actions, target, clock = _actions(workspace, wait), _target(workspace, ""), _Clock(wait)
    if workspace.git.commit(commit) and workspace.git.tree(commit) == workspace.git.tree(
        target.head
    ):
        commit = target.head  # a merge that added nothing
    while True:
        run = actions.run(run_id)
        reading = _read(workspace, run, actions.jobs(run), target.head, commit)
        reading = replace(
            reading,
            results={g: r for g, r in reading.results.items() if gates is None or g in gates},
        )
        if not clock.pause(_awaited([reading])):
            return _record(workspace, target, [reading])


def label(reading: Reading) -> str:
    attempt = "" if reading.run.run_attempt in (None, 1) else f", attempt {reading.run.run_attempt}"
    return f"ci run {reading.run.id}{attempt}{', from a file' if reading.source.saved else ''}"


class _Clock:
    def __init__(self, wait: Wait) -> None:
        self._wait = wait
        self._began = time.monotonic()
        self._pause = FIRST_PAUSE_SECONDS
        self._told = ""

    def pause(self, awaited: str, at_most: float = float("inf")) -> bool:
        """Sleep and return True, unless nothing is awaited or the time is up."""
        left = min(self._wait.seconds, at_most) - (time.monotonic() - self._began)
        if not awaited or left <= 0:
            return False
        if awaited != self._told:
            self._wait.tell(awaited)
        time.sleep(min(self._pause, left))
        self._pause, self._told = min(self._pause * 1.5, LONGEST_PAUSE_SECONDS), awaited
        return True


def _awaited(readings: Sequence[Reading]) -> str:
    pending = (
        (one, result) for one in readings for result in one.results.values() if result.pending
    )
    return "; ".join(f"{label(one)}: {result.problem or 'not started'}" for one, result in pending)


def _actions(workspace: Workspace, wait: Wait) -> Actions:
    if not workspace.policy.ci_steps:
        raise Refusal("the policy has no [ci_steps], so no gate takes a result from CI")
    if missing := undeclared(workspace.policy):
        raise Refusal(
            missing,
            'add to the policy: [ci] repository = "owner/name", workflow = "PATH", job = "NAME"',
        )
    if wait.seconds:
        github = GitHub(min(wait.seconds, LONGEST_RATE_LIMIT_SECONDS), wait.tell)
    else:
        github = GitHub()
    return Actions(github, trusted_ci(workspace.policy).repository)


def _eligible(workspace: Workspace, runs: Sequence[Run], head: str) -> list[Run]:
    policy = workspace.policy
    ours = (
        run
        for run in runs
        if is_workflow(run.path, policy) and not wrong_run(source_for(run, policy), policy, head)
    )
    return sorted(ours, key=lambda run: run.id or 0)[-MOST_RUNS:]


def _no_run(workspace: Workspace, runs: Sequence[Run], head: str) -> Refusal:
    policy, ci = workspace.policy, trusted_ci(workspace.policy)
    near = [
        wrong_run(source_for(run, policy), policy, head)
        for run in runs
        if is_workflow(run.path, policy)
    ]
    message = f"{ci.repository} has no run of {ci.workflow} that tested {head[:12]}"
    fix = "push this commit"
    if near:
        message += f": {near[0]}"
        fix = "have the workflow run on such an event"
    return Refusal(message, f"{fix}, then: toprope import-ci --wait")


def _read(workspace: Workspace, run: Run, jobs: Jobs, head: str, event_commit: str = "") -> Reading:
    return read_run(
        workspace.policy, run, jobs, head, cache(partial(workspace.git.file, head)), event_commit
    )


def _target(workspace: Workspace, head: str) -> Target:
    """A commit with a clean tree, which is all that CI can speak of."""
    here = workspace.state.target()
    if not (head := (head and workspace.git.commit(head)) or head or here.head):
        raise Refusal("this repository has no commit that CI could have tested")
    if head == here.head and not workspace.changed_since(head):
        return replace(here, runtime="")
    content = ""
    if workspace.git.commit(head):
        content = content_id(sorted(workspace.git.tree(head).items()))
    return Target(state_id(head, content), content, head, here.branch, here.base)


def _record(workspace: Workspace, target: Target, readings: Sequence[Reading]) -> list[Record]:
    records = []
    for reading in readings:
        for gate, result in reading.results.items():
            failure = f"{result.problem}\n{reading.run.html_url or ''}".strip()
            run = Execution(
                workspace.policy.ci_steps[gate],
                problem=result.problem if result.status is Status.BLOCKED else "",
                excerpt=failure if result.status is Status.FAIL else "",
                runner=runners_of(workspace, gate) if gate in workspace.policy.gates.local else "",
            )
            detail = encode(run) | {"ci": encode(reading.source)}
            definition = workspace.policy.definition(gate)
            record = Record(
                Kind.EXECUTION,
                gate,
                Authority.CI,
                target,
                result.status,
                label(reading),
                definition,
            )
            records.append(replace(record, detail=detail))
    return workspace.ledger.extend(records)
