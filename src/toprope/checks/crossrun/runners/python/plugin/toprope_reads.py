"""Notes which of the repository's files a corner reads or imports, so that its result can be kept.

The file that ../../reads.py reads stays empty if that cannot be told.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
from contextlib import suppress
from os.path import abspath, realpath
from typing import Any

import toprope_plugin as plugin

_STARTS_A_PROGRAM = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")
_WATCHED = frozenset(("open", "os.listdir", "os.scandir", *_STARTS_A_PROGRAM))
# These list folders only to find the modules and the tests that are asked for.
_FINDERS = (
    "_frozen_importlib",
    "importlib._bootstrap",
    "importlib.metadata",
    "importlib_metadata",
    "pkg_resources",
    "_pytest.",
    "unittest.loader",
)


def only_describes_the_machine(program: Any) -> bool:
    """Return True for a program that the standard library or numpy asks about this machine."""
    return os.path.basename(os.fsdecode(program)) in ("uname", "ldconfig", "lscpu", "sysctl")


def start() -> None:
    notes = _Notes()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WATCHED:
            notes.note(event, arguments[0] if arguments else None)

    sys.addaudithook(on_event)
    sys.meta_path.insert(0, notes)
    atexit.register(notes.end)


class _Notes:
    def __init__(self) -> None:
        self._file = os.path.join(plugin.REPORTS, f"python-{os.getpid()}.reads")
        open(self._file, "w").close()
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._sought: set[tuple[str, str]] = set()  # each module, with a folder to find it in
        self._is_whole = not sys.pycache_prefix

    def note(self, event: str, subject: Any) -> None:
        try:
            if event in _STARTS_A_PROGRAM:
                self._is_whole &= event == "subprocess.Popen" and only_describes_the_machine(
                    subject
                )
            elif isinstance(subject, int):  # it was noted when it was opened
                return
            elif event == "open":
                self._files.add(abspath(os.fsdecode(subject)))
            elif not sys._getframe(2).f_globals["__name__"].startswith(_FINDERS):
                self._folders.add(abspath(os.fsdecode(subject or ".")))
        except Exception:  # the test must not notice
            self._is_whole = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        try:
            for folder in sys.path if path is None else path:
                if "site-packages" not in str(folder):
                    self._sought.add((name, abspath(folder)))
        except Exception:
            self._is_whole = False

    def end(self) -> None:
        files = set(map(_source_of, list(self._files)))
        folders = set(self._folders)
        for name, folder in list(self._sought):
            place = os.path.join(folder, name.rpartition(".")[2])
            files.add(f"{place}.py")
            if name not in sys.modules:  # any file below would make it a namespace package
                folders.add(place)
        if self._is_whole:
            reads = {"files": _in_repository(files), "folders": _in_repository(folders)}
            # A daemon may outlive the folder.
            with suppress(OSError), open(self._file, "w") as file:
                json.dump(reads, file)


def _source_of(path: str) -> str:
    folder, is_bytecode, name = path.rpartition("/__pycache__/")
    if not is_bytecode:
        return path
    return f"{folder}/{name.partition('.')[0]}.py"


def _in_repository(paths: set[str]) -> list[str]:
    """Return those that lie in the repository, from its root, as spelled and without links."""
    found = set()
    for path in paths:
        if "site-packages" in path or path.startswith(os.path.dirname(os.__file__)):
            continue
        for spelling in (path, realpath(path)):
            for root in (plugin.ROOT, plugin.WORK_TREE):
                if (spelling + os.sep).startswith(root + os.sep):
                    found.add(spelling[len(root) + 1 :])
    return sorted(found)
