"""Whose code a file is: the project's, a library's, or part of what runs the tests."""

from __future__ import annotations

import os
import re

import toprope_plugin as plugin

TYPE_CHECKING = False  # importing typing would slow every process
if TYPE_CHECKING:
    from types import FrameType

PROJECT = "project"
LIBRARY = "library"  # it may keep what it reads, for later tests
RUNNER = "runner"  # it lists folders and reads modules only to find tests and to report
STANDARD = "standard"  # it acts for its caller
OWN = "own"

_ROOT = os.path.realpath(plugin.ROOT) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PLUGINS = os.path.dirname(__file__) + os.sep
_RUNS_TESTS = re.compile(
    r"<frozen (importlib|zipimport|runpy|site)"
    r"|.*-packages/(_pytest/(?!pytester)|(pluggy|xdist|execnet|coverage|pytest_cov|hypothesis)/)"
    r"|.*-packages/(importlib_metadata|pkg_resources|iniconfig)/"
    r"|.*/python[\d.]+/(linecache\.py|tokenize\.py|unittest/loader\.py|importlib/metadata)"
)
_KEEPS_WHAT_IT_READS = ("gettext.py", "mimetypes.py", "tempfile.py", "locale.py", "_tzpath.py")
_origins: dict[str, str] = {}


def is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith((_STANDARD_LIBRARY, _PLUGINS))


def from_root(path: str) -> str:
    """Return an absolute path from the repository's root, or as it is if it lies outside."""
    if (path + os.sep).startswith(_ROOT):
        return path[len(_ROOT) :] or "."
    return path


def origin_of(filename: str) -> str:
    origin = _origins.get(filename)
    if origin is None:
        origin = _origins[filename] = _origin(filename)
    return origin


def _origin(filename: str) -> str:
    if filename.startswith(("<toprope", _PLUGINS)):
        return OWN
    if _RUNS_TESTS.match(filename):
        return RUNNER
    if "-packages/" in filename:
        return LIBRARY
    if filename.startswith(_STANDARD_LIBRARY):
        return LIBRARY if filename.endswith(_KEEPS_WHAT_IT_READS) else STANDARD
    if filename.endswith(">"):  # frozen, or compiled from a string
        return STANDARD
    return PROJECT


def caller(frame: FrameType | None) -> tuple[str, str]:
    """Return whose code acts in this frame, and the function of the standard library it called."""
    called = ""
    while frame:
        origin = origin_of(frame.f_code.co_filename)
        if origin != STANDARD:
            return origin, called
        called = frame.f_code.co_name
        frame = frame.f_back
    return RUNNER, called
