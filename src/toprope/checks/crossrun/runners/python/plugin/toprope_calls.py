"""Tells which code has run, without the trace function that coverage tools and debuggers need."""

from __future__ import annotations

import sys
import threading

TYPE_CHECKING = False  # importing typing would slow every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_UNCLAIMED_TOOL_IDS = (3, 4)


def start() -> Monitor | Profiler:
    if hasattr(sys, "monitoring"):
        return Monitor(vars(sys)["monitoring"])
    return Profiler()


class Monitor:
    """From Python 3.12 on. Each function reports once, and then runs at full speed."""

    def __init__(self, monitoring: Any) -> None:
        self._monitoring = monitoring
        self._ran: list[CodeType] = []
        self._tool = next(each for each in _UNCLAIMED_TOOL_IDS if not monitoring.get_tool(each))
        self._events = monitoring.events.PY_START | monitoring.events.PY_RESUME
        monitoring.use_tool_id(self._tool, "toprope")
        monitoring.register_callback(self._tool, monitoring.events.PY_START, self._on_start)
        monitoring.register_callback(self._tool, monitoring.events.PY_RESUME, self._on_start)
        monitoring.set_events(self._tool, self._events)

    def take(self) -> tuple[list[CodeType], bool]:
        """Return the code that ran since the last call, and whether that is all of it."""
        ran, self._ran = self._ran, []
        is_whole = self._monitoring.get_tool(self._tool) == "toprope"
        is_whole = is_whole and self._monitoring.get_events(self._tool) == self._events
        self._monitoring.restart_events()
        return ran + _running_in_other_threads(), is_whole

    def stop(self) -> None:
        self._monitoring.set_events(self._tool, 0)

    def _on_start(self, code: CodeType, offset: int) -> object:
        self._ran.append(code)
        return self._monitoring.DISABLE


class Profiler:
    """Before Python 3.12. The profiler behind cProfile is written in C, and sees every call."""

    def __init__(self) -> None:
        from cProfile import Profile

        class Recorder(Profile):
            was_replaced = False

            def __call__(self, *event: object) -> None:
                """Stand in as a profile function, where a test puts back the one that it found."""
                self.was_replaced = True

        self._make: Callable[[], Any] = lambda: Recorder(subcalls=False, builtins=False)
        self._own = self._make()
        self._of_threads: list[tuple[threading.Thread, Any]] = []
        self._thread_hook = self._on_new_thread
        threading.setprofile(self._thread_hook)
        self._own.enable()

    def take(self) -> tuple[list[CodeType], bool]:
        """Return the code that ran since the last call, and whether that is all of it."""
        is_whole = not self._own.was_replaced and sys.getprofile() is self._own
        is_whole = is_whole and vars(threading)["_profile_hook"] is self._thread_hook
        self._own.disable()
        self._own.was_replaced = False
        ran = _running_in_other_threads()
        for entry in [(threading.main_thread(), self._own), *self._of_threads]:
            thread, recorder = entry
            has_ended = not thread.is_alive()
            ran += [each.code for each in recorder.getstats() if not isinstance(each.code, str)]
            recorder.clear()
            if has_ended and recorder is not self._own:
                recorder.disable()  # or its end would switch off this thread's profiler
                self._of_threads.remove(entry)
        self._own.enable()
        return ran, is_whole

    def stop(self) -> None:
        self._own.disable()

    def _on_new_thread(self, frame: FrameType, *event: object) -> None:
        recorder = self._make()
        self._of_threads.append((threading.current_thread(), recorder))
        recorder.enable()


def _running_in_other_threads() -> list[CodeType]:
    """Return the functions that other threads are in, such as a server's loop."""
    running = []
    frames: dict[int, FrameType | None] = dict(sys._current_frames())
    del frames[threading.get_ident()]
    for frame in frames.values():
        while frame:
            running.append(frame.f_code)
            frame = frame.f_back
    return running
