"""Live progress on a terminal. Piped, it prints nothing: an agent pays for each line."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from toprope.reports.lines import one_entry
from toprope.system.output import printable
from toprope.workflows.progress import Progress, silent

_TICK_SECONDS = 0.1
_ERASE_LINE = "\r\x1b[K"


class _StatusLine:
    def __init__(self) -> None:
        self._running: dict[str, float] = {}
        self._lock = threading.Lock()

    def report(self, label: str, result: str | None) -> None:
        with self._lock:
            if result is None:
                self._running[label] = time.monotonic()
                return
            seconds = time.monotonic() - self._running.pop(label, time.monotonic())
            if result:
                sys.stderr.write(
                    f"{_ERASE_LINE}{one_entry(f'{label}: {result}')} ({seconds:.1f} s)\n"
                )

    def draw_until(self, done: threading.Event) -> None:
        while not done.wait(_TICK_SECONDS):
            with self._lock:
                now = time.monotonic()
                text = ", ".join(
                    f"{label} {now - began:.0f} s" for label, began in self._running.items()
                )
                spinner = "|/-\\"[int(now / _TICK_SECONDS) % 4] if text else ""
                width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
                sys.stderr.write(
                    _ERASE_LINE + printable(f"{spinner} {text}").replace("\n", " ")[:width]
                )
                sys.stderr.flush()


@contextmanager
def live_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield silent
        return
    line, done = _StatusLine(), threading.Event()
    painter = threading.Thread(target=line.draw_until, args=[done], daemon=True)
    painter.start()
    try:
        yield line.report
    finally:
        done.set()
        painter.join()
        sys.stderr.write(_ERASE_LINE)
        sys.stderr.flush()
