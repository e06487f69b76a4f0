"""Where jobs run: in processes on this machine, or on a Dask cluster.

Leaving the block of either ends the jobs that still run, with the commands that they started.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

from toprope.system.cancellation import Cancelled, cancelled_when, stop_if_cancelled
from toprope.system.errors import Refusal
from toprope.system.process import interrupts_held
from toprope.values import dataclass

CONNECT_SECONDS = 15
CLEAN_UP_SECONDS = 2

Function = Callable[[Any], Any]

_dismissed = threading.Event()  # in a local worker: the parent wants no more results


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Function, Any], Future[Any]]  # takes a function and its argument
    count: Callable[[], int]  # how many there are now
    share_disk: bool


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    context = get_context("spawn")
    workers_end, our_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, context, _start_worker, (workers_end,))

    def submit(function: Function, argument: Any) -> Future[Any]:
        # This may start a worker. It inherits the mask, so Ctrl-C cannot break into its imports.
        with interrupts_held():
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                return executor.submit(_run_locally, function, argument)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        yield Workers(submit, lambda: count, share_disk=True)
    finally:
        our_end.close()
        executor.shutdown(cancel_futures=True)
        workers_end.close()


def _start_worker(parent: Connection) -> None:
    # Ctrl-C is the parent's to act on. Gates would inherit SIG_IGN, but not a handler.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_end_with_parent, args=[parent], daemon=True).start()


def _end_with_parent(parent: Connection) -> None:
    """End this worker once the parent has closed its end of the pipe, or was killed."""
    parent.poll(None)
    _dismissed.set()
    time.sleep(CLEAN_UP_SECONDS)
    os._exit(1)


def _run_locally(function: Function, argument: Any) -> Any:
    return _run_unless(_dismissed.is_set, function, argument)


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    distributed = import_module("distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "start one with `dask scheduler`, and give its address as tcp://HOST:PORT"
        raise Refusal(f"cannot reach a Dask scheduler at {address}: {error}", fix) from error
    with client:
        executor = client.get_executor(pure=False)

        def submit(function: Function, argument: Any) -> Future[Any]:
            future: Future[Any] = executor.submit(_run_on_dask, function, argument)
            return future

        yield Workers(submit, lambda: len(client.nthreads()), share_disk=False)


def _run_on_dask(function: Function, argument: Any) -> Any:
    # When a client leaves, Dask marks its running tasks as cancelled but lets them run on.
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return _run_unless(lambda: task.state == "cancelled", function, argument)


def _run_unless(is_cancelled: Callable[[], bool], function: Function, argument: Any) -> Any:
    try:
        with cancelled_when(is_cancelled):
            stop_if_cancelled()
            return function(argument)
    except Cancelled:
        raise CancelledError from None  # a Dask worker would shut down on a KeyboardInterrupt
