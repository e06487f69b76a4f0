"""What the plugins share: the config of this run, and the file of events that toprope reads."""

from __future__ import annotations

import gc
import json
import os
import re
import sys
import time
from typing import Any

REPORTS = os.environ["TOPROPE_REPORTS"]
with open(os.path.join(REPORTS, "python-config.json")) as _file:
    CONFIG = json.load(_file)
ROOT: str = CONFIG["root"]
WORK_TREE: str = CONFIG["work_tree"]
# Set while a runner is being recorded. A runner that one of its tests starts is not recorded.
INSIDE = "TOPROPE_INSIDE"
# A run goes on after a failure in a corner, and in the gate while a test is disputed.
GOES_ON: bool = CONFIG["in_corner"] or "TOPROPE_GO_ON" in os.environ
_HERE = os.path.dirname(__file__)

# Tests replace such functions, and some leave them replaced while their result is reported.
_write = os.write
_dumps = json.dumps
_realpath = os.path.realpath


def in_repository(path: object) -> str | None:
    """Return a path from the root, or None for one outside it or in an environment."""
    for spelling in (os.path.abspath, _realpath):
        full = spelling(str(path)) + os.sep
        for root in (ROOT, WORK_TREE):
            if full.startswith(root + os.sep) and "site-packages" not in full:
                return full[len(root) + 1 : -1]
    return None


def is_wanted(file: str, name: str | None = None) -> bool:
    """Return True if a file, or a test in it, is to run.

    A test counts by its last name, so that it also runs in the classes that inherit it.
    """
    selection = CONFIG["selection"]
    if selection is None:
        return True
    place = file
    while place and place not in selection:
        place = place.rpartition("/")[0]
    if place not in selection:
        return False
    if name is None or not selection[place]:
        return True
    if isinstance(selection[place], list):  # made into a set at its first use
        selection[place] = {_last_name(each) for each in selection[place]}
    return _last_name(name) in selection[place]


def _last_name(name: str) -> str:
    """Return a test's name without its classes, or the number that parts it from a namesake."""
    return re.sub(r" #\d+$", "", name.rpartition("::")[2])


def is_outermost() -> bool:
    """Return True if a runner that starts here is the gate's own, and not one of a test's."""
    if INSIDE in os.environ:
        return False
    folder = os.getcwd() + os.sep
    if ROOT != WORK_TREE and folder.startswith(WORK_TREE + os.sep):
        os._exit(1)  # a script led this corner back to the work tree, where it must not run
    return in_repository(folder) is not None


def tracer() -> Any:
    """Return the tracer of an incremental gate; None in any other run."""
    return getattr(sys.modules.get("toprope_trace"), "tracer", None)


class Events:
    """The file in which one run of a runner is reported."""

    def __init__(self, runner: str, argv: list[str]) -> None:
        path = os.path.join(REPORTS, f"{runner}-{time.monotonic_ns():020}-{os.getpid()}.jsonl")
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._pid = os.getpid()
        folder = in_repository(os.getcwd()) or "."
        self._emit({"argv": argv, "folder": folder, "env": dict(os.environ)})
        os.environ[INSIDE] = "runner"

    def result(self, ordinal: int = 1, retried: bool = False, **fields: str) -> None:
        """Report a test. `ordinal` counts the tests that have the same file, name and params."""
        texts = {key: value.replace(ROOT, WORK_TREE) for key, value in fields.items()}
        self._emit({"result": {**texts, "retried": retried}, "ordinal": ordinal})

    def end(self, problem: str = "", plugins: list[str] | None = None) -> None:
        self._emit({"problem": problem or _stray_import(), "plugins": plugins or []})
        os.environ.pop(INSIDE, None)
        if CONFIG["in_copy"] and hasattr(gc, "freeze"):
            gc.freeze()  # the next corner waits while this one ends, which is mostly collecting

    def _emit(self, event: dict[str, Any]) -> None:
        if os.getpid() == self._pid:  # a test may have forked
            _write(self._file, _dumps(event).encode() + b"\n")


def _stray_import() -> str:
    """Say if a copy imported a file of the work tree that differs from its own."""
    if ROOT == WORK_TREE:
        return ""
    for module in list(sys.modules.values()):
        if type(module) is not type(sys):  # looking into a lazy module would load it
            continue
        path = vars(module).get("__file__")
        if not isinstance(path, str) or not path.startswith(WORK_TREE + os.sep):
            continue
        if not in_repository(path) or os.path.dirname(path) == _HERE:
            continue
        if _content(path) != _content(ROOT + path[len(WORK_TREE) :]):
            return f"it imported the work tree's {in_repository(path)} in place of its own"
    return ""


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
