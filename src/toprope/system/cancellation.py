"""Cancelling work that Ctrl-C cannot reach, because it runs in a thread or in another process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_conditions: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("conditions", default=())


class Cancelled(KeyboardInterrupt):
    """The work was cancelled. Like Ctrl-C it escapes `except Exception`, so it is no result."""


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """End the commands that this block runs, and start no more, once `condition` holds."""
    token = _conditions.set((*_conditions.get(), condition))
    try:
        yield
    finally:
        _conditions.reset(token)


def stop_if_cancelled() -> None:
    for condition in _conditions.get():
        if condition():
            raise Cancelled
