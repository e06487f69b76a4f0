"""Notices where a test's work goes out of sight: into a process, a server or native code."""

from __future__ import annotations

import os
import re
import resource
import sys
import weakref

import toprope_origins as origins

TYPE_CHECKING = False  # importing typing would slow every process
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import FrameType
    from typing import Any

    from toprope_trace import Tracer

_STARTS_A_PROCESS = "Astarts a process"
_USES_A_SERVER = "Atalks to a server"
_PROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty")
_ASK_ABOUT_THE_MACHINE = ("/platform.py", "/ctypes/util.py", "/uuid.py")
# Common packages whose native code is never given a path.
_OPENS_NO_FILE = re.compile(
    r"-packages/(yaml|markupsafe|pydantic_core|rpds|jiter|orjson|ujson|simplejson|msgpack|regex"
    r"|greenlet|multidict|yarl|propcache|frozenlist|aiohttp|charset_normalizer|wrapt|sqlalchemy)/"
)
_waitid = getattr(os, "waitid", None)  # macOS has it from Python 3.13 on


class Unseen:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._listening: weakref.WeakSet[Any] = weakref.WeakSet()
        self._connected: weakref.WeakSet[Any] = weakref.WeakSet()
        self._has_started_one = False
        self._is_watching = False  # from the first test on
        self._used_by_children = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.handlers: dict[str, Callable[..., None]] = {
            **dict.fromkeys(_PROCESS_EVENTS, self._on_process),
            "socket.bind": self._on_bind,
            "socket.connect": self._on_connect,
            "ctypes.dlopen": self._on_native_call,
            "ctypes.dlsym": self._on_native_call,
        }

    def at_edge_of_test(self) -> set[str]:
        """Return the needs that follow from what is open now, or has ended since the last call."""
        needs = set()
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        if self._has_children() or (self._is_watching and used != self._used_by_children):
            needs.add(_STARTS_A_PROCESS)
        self._used_by_children = used
        self._is_watching = True
        if any(each.fileno() >= 0 for each in list(self._connected)):
            needs.add(_USES_A_SERVER)
        return needs

    def _has_children(self) -> bool:
        if not _waitid:
            return self._has_started_one
        try:
            _waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True

    def _on_process(self, frame: FrameType, *rest: object) -> None:
        if self._tracer.in_test or _is_for_the_project(frame):
            self._has_started_one = True
            self._tracer.needs.add(_STARTS_A_PROCESS)

    def _on_bind(self, frame: FrameType, socket: Any, address: object) -> None:
        self._listening.add(socket)

    def _on_connect(self, frame: FrameType, socket: Any, address: Any) -> None:
        if not self._tracer.in_test and not _is_for_the_project(frame):
            return
        own = [each.getsockname() for each in list(self._listening) if each.fileno() >= 0]
        if _port_of(address) not in map(_port_of, own):
            self._tracer.needs.add(_USES_A_SERVER)
            self._connected.add(socket)

    def _on_native_call(self, frame: FrameType, *arguments: object) -> None:
        if type(arguments[0]).__name__ == "PyDLL":  # the interpreter's own functions
            return
        origin, called = origins.caller(frame)
        if origin == origins.PROJECT:
            self._tracer.shared.add("Uall")
            if isinstance(arguments[0], str) and "/" in arguments[0]:
                self._tracer.shared.add(f"F{os.path.abspath(arguments[0])}")
        elif origin == origins.LIBRARY and called != "<module>":
            self._tracer.shared.add("Udata")


def needs_of_extensions(files: Iterable[str]) -> set[str]:
    """Return what the native modules among these files may have read, which leaves no event."""
    needs = set()
    for file in files:
        origin = origins.origin_of(file)
        if file.endswith(".so") and origin == origins.PROJECT:
            needs.add("Uall")
        elif file.endswith(".so") and origin == origins.LIBRARY and not _OPENS_NO_FILE.search(file):
            needs.add("Udata")
    if "_cffi_backend" in sys.modules:
        needs.add("Udata")
    return needs


def _port_of(address: Any) -> object:
    return address[1] if isinstance(address, tuple) else address


def _is_for_the_project(frame: FrameType | None) -> bool:
    """Return False if the runner acts for itself, or a library as it is imported."""
    while frame:
        code = frame.f_code
        if origins.origin_of(code.co_filename) == origins.PROJECT:
            return True
        if code.co_name == "<module>" or code.co_filename.endswith(_ASK_ABOUT_THE_MACHINE):
            return False
        frame = frame.f_back
    return False
