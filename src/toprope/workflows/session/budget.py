"""Verifying in the time that a hook has.

An agent that ends a hook for being slow lets the stop through unnoticed.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toprope.checks.crossrun.options import Options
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
    """The time is up. As an interrupt, it ends running processes the way Ctrl-C does."""


def budget_of(workspace: Workspace, agent: str) -> float:
    timeouts = [handler.timeout for handler in stop_handlers(AGENTS[agent], workspace.root)]
    timeout = min(timeouts, default=AGENTS[agent].default_timeout)
    return min(workspace.policy.hooks.budget_seconds, timeout * SHARE_OF_TIMEOUT)


def verify_within(workspace: Workspace, seconds: float) -> tuple[Verdict, tuple[str, ...]]:
    """Return the verdict after running what fits, and the gates that did not fit."""
    wanted = due(workspace, Request())
    too_slow = _too_slow(workspace, wanted, seconds)
    request = Request()
    if too_slow:
        others = [name for name in workspace.policy.gates.local if name not in too_slow]
        request = Request(gates=others)
    running: dict[str, float] = {}

    def progress(label: str, result: str | None) -> None:
        if result is None:
            running[label] = time.monotonic()
        else:
            running.pop(label, None)

    try:
        with time_limit(seconds):
            return verify(workspace, request, progress), too_slow
    except OutOfTime:
        workspace.refresh()
    for name in running.keys() & wanted:
        detail = CutOff(round(time.monotonic() - running[name], 3))
        run = _last_run(workspace, name)
        if run:
            detail = CutOff(detail.seconds, run.id)
        workspace.record(Kind.EVENT, CUT_OFF, Authority.LOCAL, detail, source=name)
    return workspace.verdict(), tuple(due(workspace, Request()))


def _too_slow(workspace: Workspace, names: list[str], seconds: float) -> tuple[str, ...]:
    """Return the gates that are not expected to end in the time that the earlier ones leave."""
    too_slow = []
    for name in names:
        expected = _expected_seconds(workspace, name)
        if expected >= seconds:
            too_slow.append(name)
        elif not workspace.policy.gates.local[name].parallel:
            seconds -= expected
    return tuple(too_slow)


def _last_run(workspace: Workspace, name: str) -> Record | None:
    definition = workspace.policy.definition(name)
    for run in reversed(workspace.ledger.records(Kind.EXECUTION, name, last=RUNS_LOOKED_AT)):
        if run.authority is Authority.LOCAL and run.definition == definition:
            return run
    return None


def _expected_seconds(workspace: Workspace, name: str) -> float:
    run_id = ""
    seconds = 0.0
    runs_all = True
    run = _last_run(workspace, name)
    if run:
        run_id = run.id
        seconds = run.read(Execution).seconds
    if workspace.policy.gates.local[name].incremental:
        from toprope.workflows.incremental import IncrementalGate  # other gates do without it

        gate = IncrementalGate(workspace, workspace.policy, name, Options(), workspace.snapshot)
        runs_all = not gate.plan.carried and not gate.plan.is_only_prose
        seconds = max(seconds, gate.plan.seconds) if runs_all else gate.plan.seconds
    for record in reversed(workspace.ledger.records(Kind.EVENT, CUT_OFF, last=RUNS_LOOKED_AT)):
        cut_off = record.read(CutOff)
        has_same_tests = runs_all or record.target.content == workspace.state.content
        if record.source == name and cut_off.last_run == run_id and has_same_tests:
            # Nobody knows how much longer it takes, so only a much larger budget is worth a try.
            return 2 * cut_off.seconds
    return seconds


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
