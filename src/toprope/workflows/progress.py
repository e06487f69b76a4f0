"""How a long workflow says what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with a label and None when something begins, and with the same label and its result when
# it ends. Calls may come from several threads.
Progress = Callable[[str, str | None], None]


def silent(label: str, result: str | None) -> None:
    """Progress for a caller that wants none."""


@contextmanager
def stage(progress: Progress, label: str) -> Iterator[None]:
    """Report something that has no result of its own."""
    progress(label, None)
    try:
        yield
    finally:
        progress(label, "")
