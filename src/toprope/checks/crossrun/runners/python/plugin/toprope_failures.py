"""Describing why a test failed, from its exception."""

from __future__ import annotations

import linecache
import os
import re
from typing import Any

import toprope_plugin as plugin

LONGEST_MESSAGE = 600
_LONGEST_STATEMENT_LINES = 12
# Of each side of a snapshot's diff: the characters shown, and those before the first difference.
_LONGEST_SIDE = 200
_SHARED_START = 40
_STRING = r"""(["'])(\\.|[^\\])*?\1"""
_NAME_ERRORS = (ImportError, NameError, AttributeError, TypeError)
_NO_SUCH_NAME = (
    r"cannot import name '(\w+)' from '([\w.]+)'",
    r"No module named '([\w.]+)'",
    r"name '(\w+)' is not defined",
    r"^(?!'NoneType').* (?:has no|does not have the) attribute '(\w+)'",
    r"got an unexpected keyword argument '(\w+)'",
    r"(\w+)\(\) takes .* positional arguments? but",
)


def describe(error: BaseException, traceback: Any, file: str) -> dict[str, str]:
    """Return the `message`, `expected` and `missing` of a failed test in `file`."""
    frames = _frames_in_repository(traceback)
    test_frames = [frame for frame in frames if _is_test_code(frame[0], file)]
    missing = ""
    if test_frames and test_frames[-1] == frames[-1]:
        missing = _name_missed_by(error)
    return {
        "message": _message(error)[:LONGEST_MESSAGE],
        "expected": _failed_statement(test_frames)[:LONGEST_MESSAGE],
        "missing": missing,
    }


def missing_name(message: str) -> str:
    """Return the name or module that an error's message says is not there."""
    for pattern in _NO_SUCH_NAME:
        found = re.search(pattern, message, re.MULTILINE)
        if found:
            return ".".join(reversed(found.groups()))
    return ""


def _frames_in_repository(traceback: Any) -> list[tuple[str, int]]:
    frames = []
    while traceback:
        path = traceback.tb_frame.f_code.co_filename
        if os.path.isabs(path) and plugin.in_repository(path):
            frames.append((path, traceback.tb_lineno))
        traceback = traceback.tb_next
    return frames


def _is_test_code(path: str, test_file: str) -> bool:
    file = plugin.in_repository(path) or ""
    return file == test_file or bool(re.search(plugin.CONFIG["test_path"], file))


def _name_missed_by(error: BaseException) -> str:
    # A test may catch the error and fail in its own words.
    for cause in (error, error.__context__):
        if isinstance(cause, _NAME_ERRORS):
            return missing_name(str(cause))
    return ""


def _message(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    text = re.sub(r"\n +\+ +(where|and) .*", "", text)  # pytest's account of each value
    if re.search(r"(?i)snapshot|FILES DIFFER", text.partition("\n")[0]):
        text = _only_the_difference(text)
    if text.startswith("assert"):
        return text
    return f"{type(error).__name__}: {text}"


def _only_the_difference(text: str) -> str:
    """Return a diff's first line and its changed lines, from near where they first differ."""
    title, _, diff = re.sub(r"\x1b\[[\d;]*m", "", text).partition("\n")
    removed = " ".join(re.findall(r"(?m)^ {0,2}-(?!--)\s*(.*)", diff))
    added = " ".join(re.findall(r"(?m)^ {0,2}\+(?!\+\+)\s*(.*)", diff))
    if not removed and not added:
        return text
    shared = os.path.commonprefix([removed, added])  # noqa: RUF071 - these are no paths
    start = max(0, len(shared) - _SHARED_START)
    end = start + _LONGEST_SIDE
    return f"{title}\n- {removed[start:end]}\n+ {added[start:end]}"


def _failed_statement(frames: list[tuple[str, int]]) -> str:
    """Return the innermost assertion among these frames, or else the outermost statement."""
    statement = ""
    for path, line in reversed(frames):
        statement = _statement_at(path, line)
        if re.match(r"(self\.)?assert", statement):
            break
    return statement


def _statement_at(path: str, line: int) -> str:
    """Return the statement that begins on a line, as one line."""
    text = ""
    for number in range(line, line + _LONGEST_STATEMENT_LINES):
        text = f"{text} {linecache.getline(path, number).strip()}".strip()
        code = re.sub(_STRING, "", text)
        opened = sum(map(code.count, "([{"))
        closed = sum(map(code.count, ")]}"))
        if opened <= closed:
            break
    return text
