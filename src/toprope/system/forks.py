"""Work on another core.

Threads cannot do that for Python code, and multiprocessing takes too long to import.
"""

import marshal
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar, cast

T = TypeVar("T")
Item = TypeVar("Item")


def spare_cores() -> int:
    """Return how many forks can run beside this process."""
    if threading.active_count() != 1:
        return 0  # in the fork, a lock that another thread holds would never be released
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) - 1
    return (os.cpu_count() or 1) - 1


class Forked(Generic[T]):
    """A job in a forked process. Its result must be one that `marshal` can carry.

    If the process fails in any way, `result` does the job itself.
    """

    def __init__(self, job: Callable[[], T]) -> None:
        self._job, self._pid = job, -1
        self._pipe, into = os.pipe()
        with suppress(OSError):
            self._pid = os.fork()
        if self._pid == 0:
            try:
                # Close inherited files: whoever reads our output would wait for this process too,
                # and a lock would outlive its holder.
                os.dup2(into, 3)
                os.closerange(4, 1024)
                for stream in range(3):
                    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
                with open(3, "wb") as pipe:
                    pipe.write(marshal.dumps(job(), 2))  # type: ignore[arg-type]
            finally:
                os._exit(0)
        os.close(into)

    def result(self) -> T:
        with open(self._pipe, "rb") as pipe:
            data = pipe.read()
        if self._pid > 0:
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)
        try:
            return cast(T, marshal.loads(data))
        except (EOFError, ValueError):
            return self._job()


def shared_among_cores(
    job: Callable[[Sequence[Item]], T], items: Sequence[Item], worth_a_fork: int
) -> list[T]:
    """Return the job's result for each share of the items, in their order."""
    parts = 1 + min(spare_cores(), len(items) // worth_a_fork)
    own, *others = (
        items[len(items) * part // parts : len(items) * (part + 1) // parts]
        for part in range(parts)
    )
    forks = [Forked(partial(job, share)) for share in others]
    return [job(own), *(fork.result() for fork in forks)]
