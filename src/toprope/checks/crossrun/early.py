"""Corners that start while the gate runs, each in a copy of its own.

A held run starts up and then waits. Its tests run when a judge asks for them, as they would in a
run that is started then, so no two runs' tests overlap.
"""

import json
import math
import time
from collections.abc import Callable, Container, Set
from contextlib import suppress
from contextvars import copy_context
from threading import Thread

from toprope.checks.crossrun.results import Report, Selection
from toprope.checks.crossrun.runners.conventions import HELD, RELEASED
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.system.cancellation import Cancelled, cancelled_when
from toprope.system.files import write_atomically
from toprope.system.process import Finished, interrupts_held

# After that a start-up is little beside the gate, and not worth the memory that it takes.
LONGEST_HOLD_SECONDS = 60
_POLL_SECONDS = 0.05


class EarlyRun:
    def __init__(
        self, plan: object, launch: Launch, read: Callable[[Finished], Report], is_held: bool
    ) -> None:
        """It can stand for any run whose `plan` is equal. `read` makes its report."""
        self.plan = plan
        self.launch = launch
        self.is_held = is_held
        self._read = read
        self._finished: Finished | None = None
        self._deadline = math.inf
        self._thread = Thread(target=copy_context().run, args=[self._run])

    def start(self) -> None:
        if self.is_held:
            (self.launch.reports / HELD).touch()
            self._deadline = time.monotonic() + LONGEST_HOLD_SECONDS
        self._thread.start()

    def finish(self, selection: Selection | None, timeout: float) -> Report | None:
        """Let the tests run, and return their report. None if the run must be made anew."""
        self._deadline = time.monotonic() + timeout
        tests = json.dumps(selection, default=sorted).encode()
        write_atomically(self.launch.reports / RELEASED, tests, durable=False)
        self.wait()
        if not self._finished and self._is_overdue():
            return self._read(Finished(None, timeout, ""))
        if not self._finished:
            return None
        report = self._read(self._finished)
        if report.problem:  # which the waiting may have caused, as under `timeout 60 pytest`
            return None
        return report

    def cancel(self) -> None:
        self._deadline = 0

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(_POLL_SECONDS)  # an endless wait would not wake for Ctrl-C

    def _run(self) -> None:
        timeout = self.launch.gate.timeout_seconds
        if self.is_held:
            timeout += LONGEST_HOLD_SECONDS
        with suppress(Cancelled, OSError), cancelled_when(self._is_overdue):
            self._finished = self.launch.run(timeout)

    def _is_overdue(self) -> bool:
        return time.monotonic() > self._deadline


class EarlyRuns:
    """One gate's early runs. Those that are left when its block ends are ended."""

    def __init__(self) -> None:
        self.started: list[EarlyRun] = []
        self.known_products: Set[str] = frozenset()  # the ignored files when they were started
        self._unused: list[EarlyRun] = []

    def __enter__(self) -> "EarlyRuns":
        return self

    def __exit__(self, *error: object) -> None:
        with interrupts_held():
            self.discard()
            for run in self.started:
                run.wait()

    def start(self, run: EarlyRun) -> None:
        self.started.append(run)
        self._unused.append(run)
        run.start()

    def wait_for_the_unheld(self) -> None:
        for run in self.started:
            if not run.is_held:
                run.wait()

    def take(self, plans: Container[object]) -> EarlyRun | None:
        for run in self._unused:
            if run.plan in plans:
                self._unused.remove(run)
                return run
        return None

    def discard(self) -> None:
        self._unused = []
        for run in self.started:
            run.cancel()
