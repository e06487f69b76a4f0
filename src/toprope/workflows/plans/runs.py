"""Reading and writing runs. Every change takes one lock, so concurrent clients lose nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from toprope.core.plan import Event, Run, RunStatus
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.plans import ruling_run, runs_of
from toprope.system.errors import Refusal
from toprope.system.files import locked
from toprope.values import replace
from toprope.workflows.workspace import Workspace

EVENTS = "plan"  # the name of the records that tell what happened


class NotFound(Refusal):
    """No such run, step or runbook."""


class Conflict(Refusal):
    """It cannot be done while the run stands as it does."""


@contextmanager
def plans_locked(workspace: Workspace) -> Iterator[None]:
    workspace.require_policy()  # without one, nothing is to be written
    workspace.store.prepare()
    lock = workspace.store.folder / "plans.lock"
    lock.touch()
    with locked(lock):
        workspace.refresh()
        yield


def note(workspace: Workspace, event: Event, status: Status | None = None) -> Record:
    return workspace.record(Kind.EVENT, EVENTS, Authority.LOCAL, event, status)


def keep(workspace: Workspace, run: Run) -> Run:
    workspace.record(Kind.PLAN, run.id, Authority.LOCAL, run)
    return run


def advanced(run: Run) -> Run:
    """The run with the clock of its next step started, or completed if there is none."""
    if not (step := run.open_step):
        return replace(run, status=RunStatus.COMPLETED, ended_at=time.time(), heartbeat=None)
    now = run.standing(step)
    run = run if run.is_open else replace(run, status=RunStatus.ACTIVE, ended_at=None)
    return run if now.started_at else run.with_standing(step, replace(now, started_at=time.time()))


def by_the_clock(run: Run) -> Run:
    """The run as its heartbeat leaves it by now."""
    if not run.is_open or not run.heartbeat or time.time() < run.heartbeat.suspends_at:
        return run
    if time.time() < run.heartbeat.abandons_at:
        return replace(run, status=RunStatus.SUSPENDED)
    why = f"no heartbeat came for {2 * run.heartbeat.ttl_seconds} seconds"
    return replace(
        run, status=RunStatus.ABANDONED, why_abandoned=why, ended_at=run.heartbeat.abandons_at
    )


def settle(workspace: Workspace) -> Run | None:
    """Record the runs that have timed out, and return the run that the work is held to.

    The caller holds the lock.
    """
    runs = []
    for run in runs_of(workspace.context()):
        now = by_the_clock(run)
        runs.append(now)
        if now.status is not run.status:
            note(
                workspace,
                Event(
                    f"run.{'suspend' if now.is_open else 'abandon'}",
                    run.id,
                    reason=now.why_abandoned,
                ),
            )
            keep(workspace, now)
    return ruling_run(runs)


def all_runs(workspace: Workspace) -> list[Run]:
    """Every run in the ledger, on any branch, newest first."""
    latest = {
        record.name: record for record in workspace.ledger.standing() if record.kind is Kind.PLAN
    }
    return sorted(
        (by_the_clock(record.read(Run)) for record in latest.values()),
        key=lambda run: -run.started_at,
    )


def find_run(workspace: Workspace, run_id: str = "") -> Run:
    """The run whose id starts so; with no id, the one that this work is held to or last left."""
    ours = [by_the_clock(run) for run in runs_of(workspace.context())]
    if not run_id:
        if not ours:
            raise NotFound(
                "this work has no plan", "toprope plan declare FILE, or: toprope plan start RUNBOOK"
            )
        return ruling_run(ours) or ours[-1]
    found = [run for run in ours if run.id.startswith(run_id)]
    found = found or [run for run in all_runs(workspace) if run.id.startswith(run_id)]
    if len(found) != 1:
        raise NotFound(f"no single run has the id {run_id!r}", "toprope plan show")
    return found[0]


def own_run(workspace: Workspace, run_id: str = "") -> Run:
    """A run that may be changed from here."""
    run = find_run(workspace, run_id)
    ours = runs_of(workspace.context())
    if run.id not in [one.id for one in ours]:
        raise Conflict(
            f"run {run.id} belongs to another branch, or to earlier work", "switch to its branch"
        )
    if run.status is RunStatus.COMPLETED and run.id != (ruling_run(ours) or run).id:
        raise Conflict(
            f"run {run.id} is completed, and another has followed it", "toprope plan show"
        )
    return run
