"""Notes the files that tests read, list, look for and write, and the variables that they read.

Audit events tell of most. Python has none for looking at a file or a variable, so the few functions
that do are wrapped. The letters of needs are those of incremental/observation.py.
"""

from __future__ import annotations

import os
import re
import sys
from os import stat as _stat
from stat import S_ISDIR

import toprope_origins as origins

TYPE_CHECKING = False  # importing typing would slow every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from toprope_trace import Tracer

_LOOKING_FUNCTIONS = ("stat", "lstat", "access", "readlink")
_TELL_OF_CONTENT = ("", "stat", "lstat", "getsize", "getmtime", "getctime", "cmp")
_OF_NO_INTEREST = re.compile(
    r"/(proc|sys|dev)(/|$)|.*\.pyc\b"
    r"|.*/(__pycache__|\.pytest_cache|pytest-cache-files-|\.hypothesis|\.coverage\b)"
)
_CREATES = os.O_TRUNC | os.O_EXCL
_ALL_VARIABLES = "V*"
# Tests replace these functions.
_getcwd, _fsdecode, _normpath, _realpath = (
    os.getcwd,
    os.fsdecode,
    os.path.normpath,
    os.path.realpath,
)


class Files:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._writers: dict[str, object] = {}  # the test that last wrote each path
        self._made: set[str] = set()  # files and folders
        self._passed_on: set[str] = set()  # what one test wrote and another read
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._on_open,
            "os.listdir": self._on_listing,
            "os.scandir": self._on_scanning,
            "os.link": self._on_linking,
            "os.symlink": self._on_linking,
            "os.mkdir": self._on_making,
            "os.remove": self._on_writing,
            "os.rename": self._on_renaming,
            "sqlite3.connect": self._on_database,
        }
        for name in _LOOKING_FUNCTIONS:
            _watch(name, self._on_looking)
        self._watch_variables()

    def lasting(self, need: str) -> list[str]:
        """Return what to keep of a need: nothing for a scratch file, and a link's target too."""
        kind, path = need[0], need[1:]
        if kind not in "FEL":
            return [need]
        needs = []
        for spelling in {path, _realpath(path)}:
            relative = origins.from_root(spelling)
            if relative != spelling or not self._is_scratch(spelling):
                needs.append(kind + relative)
        return needs

    def lasting_write(self, name: str) -> str:
        """Return the name under which later tests may find a write; empty if none can."""
        relative = origins.from_root(name)
        if name.startswith("/") and relative == name and name not in self._passed_on:
            return ""
        return relative

    def _is_scratch(self, path: str) -> bool:
        while path and path not in self._made:
            path = path.rpartition("/")[0]
        return bool(path)

    def _on_open(self, frame: FrameType, path: Any, mode: object, flags: int) -> None:
        if _removes_a_tree(frame):
            return
        if flags & (os.O_WRONLY | os.O_RDWR):
            if _is_folder(path):  # tempfile names the folder in which it makes a file
                return
            self._on_writing(frame, path)
        if flags & _CREATES:
            self._made.add(_absolute(path))
        elif not flags & os.O_WRONLY:
            self._need("F", _absolute(path), origins.caller(frame)[0], is_read=True)

    def _on_database(self, frame: FrameType, path: Any) -> None:
        name = _fsdecode(path)
        if ":memory:" not in name and "mode=memory" not in name:
            self._on_open(frame, re.sub(r"^file:(//)?|\?.*", "", name), None, os.O_RDWR)

    def _on_listing(self, frame: FrameType, path: Any) -> None:
        if _removes_a_tree(frame):
            return
        origin = origins.caller(frame)[0]
        if isinstance(path, int) and origin == origins.PROJECT:
            self._tracer.needs.add("Uall")  # what lies below is opened by descriptor too
        self._need("L", _absolute(path or "."), origin)

    def _on_scanning(self, frame: FrameType, path: Any) -> None:
        self._on_listing(frame, path)
        if origins.caller(frame) == (origins.PROJECT, "") and _is_inside(path or "."):
            self._tracer.needs.add("Uall")  # an entry tells its file's size with no event

    def _on_linking(self, frame: FrameType, target: Any, *rest: object) -> None:
        if _is_inside(target):  # the link may be gone before it is known where it led
            self._tracer.needs.add("Uall")

    def _on_looking(self, frame: FrameType, function: str, path: Any) -> None:
        if _removes_a_tree(frame):
            return
        origin, called = origins.caller(frame)
        kind = "F" if called in _TELL_OF_CONTENT and function != "access" else "E"
        self._need(kind, _absolute(path), origin)

    def _on_making(self, frame: FrameType, path: Any, *rest: object) -> None:
        if not _is_folder(path):
            self._made.add(_absolute(path))
            self._on_writing(frame, path)

    def _on_renaming(self, frame: FrameType, old: Any, new: Any, *rest: object) -> None:
        self._on_open(frame, old, None, os.O_RDWR)
        self._on_open(frame, new, None, os.O_WRONLY | os.O_TRUNC)

    def _on_writing(self, frame: FrameType, given: Any, *rest: object) -> None:
        path = _absolute(given)
        if not path or _removes_a_tree(frame):
            return
        if origins.caller(frame)[0] in (origins.RUNNER, origins.OWN):
            return
        self._writers[path] = self._tracer.writes
        self._tracer.writes.add(path)

    def _need(self, kind: str, path: str, origin: str, is_read: bool = False) -> None:
        tracer = self._tracer
        if not path or origin == origins.OWN:
            return
        if origin == origins.RUNNER and (not is_read or path.endswith(".py")):
            return
        is_outside = origins.from_root(path) == path
        if is_outside and self._writers.get(path, tracer.writes) is not tracer.writes:
            self._passed_on.add(path)
            tracer.needs.add(f"W{path}")
        if origin == origins.PROJECT:
            tracer.needs.add(kind + path)
        elif is_read or not is_outside:
            tracer.shared.add(kind + path)

    def _watch_variables(self) -> None:
        environment: Any = type(os.environ)
        get, iterate = environment.__getitem__, environment.__iter__
        tracer = self._tracer

        def get_watched(variables: Any, name: Any) -> Any:
            origin = origins.caller(sys._getframe(1))[0]
            is_wanted = origin in (origins.PROJECT, origins.LIBRARY) and isinstance(name, str)
            if is_wanted and _ALL_VARIABLES not in tracer.needs:
                needs = tracer.needs if origin == origins.PROJECT else tracer.shared
                needs.add(f"V{name}")
            return get(variables, name)

        def iterate_watched(variables: Any) -> Any:
            if origins.caller(sys._getframe(1))[0] in (origins.PROJECT, origins.LIBRARY):
                tracer.needs.add(_ALL_VARIABLES)
            return iterate(variables)

        environment.__getitem__ = get_watched
        environment.__iter__ = iterate_watched


def _absolute(given: Any) -> str:
    """Return a path as a need names it; empty for a descriptor, or one that needs no watching."""
    if isinstance(given, int):
        return ""
    path = _fsdecode(given)
    if not path.startswith("/"):
        path = f"{_getcwd()}/{path}"
    path = _normpath(path)
    if origins.is_installed(path) or _OF_NO_INTEREST.match(path) or "\0" in path:
        return ""
    return path


def _is_inside(given: Any) -> bool:
    path = _absolute(given)
    return origins.from_root(path) != path


def _is_folder(path: Any) -> bool:
    try:
        return S_ISDIR(_stat(path).st_mode)
    except OSError:
        return False


def _removes_a_tree(frame: FrameType) -> bool:
    """Return True for shutil.rmtree, whose paths are from a descriptor that no event names."""
    return frame.f_code.co_name.startswith("_rmtree")


class _Watched:
    """A function of `os` that tells of each call. Like the original, it binds to no object."""

    def __init__(self, function: Any, tell: Callable[[FrameType, str, Any], None]) -> None:
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__ = "os"
        self._tell = tell

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        try:  # noqa: SIM105
            self._tell(sys._getframe(1), self.__name__, args[0] if args else keywords["path"])
        except Exception:  # a bad argument is for the function itself to refuse
            pass
        return self.__wrapped__(*args, **keywords)

    def __reduce__(self) -> str:
        return str(self.__name__)


def _watch(name: str, tell: Callable[[FrameType, str, Any], None]) -> None:
    function = getattr(os, name)
    watched = _Watched(function, tell)
    setattr(os, name, watched)
    for able in (
        os.supports_fd,
        os.supports_dir_fd,
        os.supports_follow_symlinks,
        os.supports_effective_ids,
    ):
        if function in able:
            able.add(watched)
