"""Verifying in the time that a hook has. An agent that ends a hook for being slow lets the stop through unnoticed."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toprope.core.details import Execution
from toprope.core.records import Authority, Kind, Record
from toprope.core.verdict import Verdict
from toprope.values import dataclass
from toprope.workflows.setup.agents import AGENTS
from toprope.workflows.setup.hooks import stop_handlers
from toprope.workflows.verify import Request, due, verify
from toprope.workflows.workspace import Workspace

CUT_OFF = "cut-off"
SHARE_OF_TIMEOUT = 0.8  # the rest is for ending the gate and answering
RUNS_LOOKED_AT = 20


@dataclass(frozen=True)
class CutOff:
    """A hook ran out of time during the gate that is the record's source."""

    seconds: float
    last_run: str = ""  # the id of the gate's latest execution at that time


class OutOfTime(KeyboardInterrupt):
    """Whatever ends its processes on Ctrl-C ends them on this."""


def budget_of(workspace: Workspace, agent: str) -> float:
    timeouts = [handler.timeout for handler in stop_handlers(AGENTS[agent], workspace.root)]
    timeout = min(timeouts, default=AGENTS[agent].default_timeout)
    return min(workspace.policy.hooks.budget_seconds, timeout * SHARE_OF_TIMEOUT)


def verify_within(workspace: Workspace, seconds: float) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict after running what fits, and the gates that did not fit."""
    wanted, fitting, left = due(workspace, Request()), [], seconds
    for name in wanted:
        if (expected := _expected_seconds(workspace, name)) < left:
            fitting.append(name)
            left -= 0 if workspace.policy.gates.local[name].parallel else expected
    too_slow = [name for name in wanted if name not in fitting]
    others = [name for name in workspace.policy.gates.local if name not in too_slow]
    running: dict[str, float] = {}

    def progress(label: str, result: str | None) -> None:
        if result is None:
            running[label] = time.monotonic()
        else:
            running.pop(label, None)

    try:
        with time_limit(seconds):
            return verify(workspace, Request(gates=others if too_slow else None), progress), tuple(
                too_slow
            )
    except OutOfTime:
        workspace.refresh()
    for name in running.keys() & wanted:
        run = _last_run(workspace, name)
        detail = CutOff(round(time.monotonic() - running[name], 3), run.id if run else "")
        workspace.record(Kind.EVENT, CUT_OFF, Authority.LOCAL, detail, source=name)
    return workspace.verdict(), tuple(due(workspace, Request()))


def _last_run(workspace: Workspace, name: str) -> Record | None:
    runs = workspace.ledger.records(Kind.EXECUTION, name, last=RUNS_LOOKED_AT)
    definition = workspace.policy.definition(name)
    return next(
        (
            r
            for r in reversed(runs)
            if r.authority is Authority.LOCAL and r.definition == definition
        ),
        None,
    )


def _expected_seconds(workspace: Workspace, name: str) -> float:
    run = _last_run(workspace, name)
    for record in reversed(workspace.ledger.records(Kind.EVENT, CUT_OFF, last=RUNS_LOOKED_AT)):
        if record.source == name and (cut := record.read(CutOff)).last_run == (
            run.id if run else ""
        ):
            return (
                2 * cut.seconds
            )  # nobody knows how much longer, so only a much larger budget is worth a try
    return run.read(Execution).seconds if run else 0.0


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def ring(number: int, frame: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
