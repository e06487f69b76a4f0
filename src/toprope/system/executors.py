"""Where jobs run: in processes on this machine, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

from toprope.system.errors import Refusal
from toprope.values import dataclass

CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]  # how many there are now
    share_disk: bool


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    executor = ProcessPoolExecutor(count, get_context("spawn"), initializer=_end_with_parent)
    try:
        yield Workers(executor, lambda: count, share_disk=True)
    finally:
        executor.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for its next job for ever."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    from importlib import import_module

    distributed = import_module("distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "start one with `dask scheduler`, and give its address as tcp://HOST:PORT"
        raise Refusal(f"cannot reach a Dask scheduler at {address}: {error}", fix) from error
    with client:
        yield Workers(client.get_executor(pure=False), lambda: len(client.nthreads()), share_disk=False)
