"""The plugin's orders, and the file of events in which it answers."""

from __future__ import annotations

import json
import linecache
import os
import re
import sys
import time
from typing import Any

FOLDER = os.environ["TOPROPE_REPORTS"]
with open(os.path.join(FOLDER, "python-config.json")) as _file:
    CONFIG = json.load(_file)
ROOT: str = CONFIG["root"]
WORK_TREE: str = CONFIG["work_tree"]
# Set while a runner is being recorded. A runner that one of its tests starts is no part of the suite.
INSIDE = "TOPROPE_INSIDE"
LONGEST_MESSAGE = 600
MOST_LINES = 12
_HERE = os.path.dirname(__file__)

# Tests replace such things, and some leave them replaced while their result is reported.
_write, _dumps, _realpath = os.write, json.dumps, os.path.realpath
_NAME_ERRORS = (ImportError, NameError, AttributeError, TypeError)
_NO_SUCH_NAME = (
    r"cannot import name '(\w+)' from '([\w.]+)'",
    r"No module named '([\w.]+)'",
    r"name '(\w+)' is not defined",
    r"^(?!'NoneType').* (?:has no|does not have the) attribute '(\w+)'",
    r"got an unexpected keyword argument '(\w+)'",
    r"(\w+)\(\) takes .* positional arguments? but",
)


def in_repository(path: object) -> str | None:
    """A path from the root; None for what lies outside it or in an environment."""
    for spelling in (os.path.abspath, _realpath):
        full = spelling(str(path)) + os.sep
        for root in (ROOT, WORK_TREE):
            if full.startswith(root + os.sep) and "site-packages" not in full:
                return full[len(root) + 1 : -1]
    return None


def is_wanted(file: str, name: str | None = None) -> bool:
    """Whether a file, or a test in it, is to run. A test counts by its last name, so inherited ones run too."""
    if CONFIG["selection"] is None:
        return True
    while file not in CONFIG["selection"] and file:
        file = file.rpartition("/")[0]
    names = CONFIG["selection"].get(file)
    if names is None or name is None or not names:
        return names is not None
    if isinstance(names, list):
        names = CONFIG["selection"][file] = {_last_name(each) for each in names}
    return _last_name(name) in names


def _last_name(name: str) -> str:
    """A test's name without its classes, and without the number that parts it from a namesake."""
    return re.sub(r" #\d+$", "", name.rpartition("::")[2])


def failure(error: BaseException, traceback: Any, file: str) -> dict[str, str]:
    """What a test expected, what it got, and the name that it missed, if that is all that went wrong."""
    frames = []
    while traceback:
        path = traceback.tb_frame.f_code.co_filename
        frames += (
            [(path, traceback.tb_lineno)] if os.path.isabs(path) and in_repository(path) else []
        )
        traceback = traceback.tb_next
    own = [frame for frame in frames if in_repository(frame[0]) == file or _is_test_code(frame[0])]
    try:
        said = str(error)
    except Exception:
        said = ""
    statements = [_statement(*frame) for frame in own] or [""]
    expected = next(
        (each for each in reversed(statements) if re.match(r"(self\.)?assert", each)), statements[0]
    )
    missing = ""
    if own and own[-1] == frames[-1]:
        # A test may catch the error and fail in its own words.
        cause = (
            error.__context__
            if error.__context__ and not isinstance(error, _NAME_ERRORS)
            else error
        )
        missing = missing_name(str(cause)) if isinstance(cause, _NAME_ERRORS) else ""
    said = re.sub(r"\n +\+ +(where|and) .*", "", said)
    message = said if said.startswith("assert") else f"{type(error).__name__}: {said}"
    return {
        "message": message[:LONGEST_MESSAGE],
        "expected": expected[:LONGEST_MESSAGE],
        "missing": missing,
    }


def _statement(path: str, line: int) -> str:
    """The statement that begins on a line, as one line."""
    text = ""
    for number in range(line, line + MOST_LINES):
        text = f"{text} {linecache.getline(path, number).strip()}".strip()
        if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
            break
    return text


def missing_name(message: str) -> str:
    for pattern in _NO_SUCH_NAME:
        found = re.search(pattern, message, re.MULTILINE)
        if found:
            return ".".join(reversed(found.groups()))
    return ""


def _is_test_code(path: str) -> bool:
    return bool(re.search(CONFIG["test_path"], in_repository(path) or ""))


def is_outermost() -> bool:
    folder = os.getcwd() + os.sep
    if ROOT != WORK_TREE and folder.startswith(WORK_TREE + os.sep) and INSIDE not in os.environ:
        os._exit(1)  # a script led this corner back to the work tree, where it must not run
    return INSIDE not in os.environ and in_repository(folder) is not None


class Events:
    def __init__(self, runner: str, words: list[str]) -> None:
        path = os.path.join(FOLDER, f"{runner}-{time.monotonic_ns():020}-{os.getpid()}.jsonl")
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._pid = os.getpid()
        self._say(
            {"argv": words, "folder": in_repository(os.getcwd()) or ".", "env": dict(os.environ)}
        )
        os.environ[INSIDE] = "runner"

    def result(self, ordinal: int = 1, retried: bool = False, **fields: str) -> None:
        """Report a test. `ordinal` counts the tests that have the same file, name and row."""
        texts = {key: value.replace(ROOT, WORK_TREE) for key, value in fields.items()}
        self._say({"result": {**texts, "retried": retried}, "ordinal": ordinal})

    def end(self, problem: str = "", plugins: list[str] | None = None) -> None:
        self._say({"problem": problem or _strayed(), "plugins": plugins or []})
        os.environ.pop(INSIDE, None)

    def _say(self, event: dict[str, Any]) -> None:
        if os.getpid() == self._pid:
            _write(self._file, _dumps(event).encode() + b"\n")


def _strayed() -> str:
    """Why a corner's results are void: it loaded a file of the work tree in place of its own, different one."""
    for module in list(sys.modules.values()) if ROOT != WORK_TREE else ():
        path = vars(module).get("__file__") if type(module) is type(sys) else None
        if (
            not isinstance(path, str)
            or not path.startswith(WORK_TREE + os.sep)
            or not in_repository(path)
        ):
            continue
        if (
            _content(path) != _content(ROOT + path[len(WORK_TREE) :])
            and os.path.dirname(path) != _HERE
        ):
            return f"it imported the work tree's {in_repository(path)} in place of its own"
    return ""


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
