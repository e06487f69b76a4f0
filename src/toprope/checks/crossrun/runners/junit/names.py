"""Finding the file, and the test in it, that a JUnit report means by a class and a name."""

import os
import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.junit.xml import Case
from toprope.checks.crossrun.runners.stubbing import explain_stub
from toprope.checks.crossrun.runners.text import brief
from toprope.core.test_paths import looks_like_test
from toprope.values import replace

_NOT_WRITTEN_BY_HAND = ("node_modules", "target", "build", "vendor", "__pycache__", "venv")
# What runners call a failure of a whole class.
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_TITLE_AND_PARAMS = r"(?s)^(.+?)(?:(?<=\w)([\[({].*[\])}]))?$"
_PARAMETER_TYPES = r"^(\([^()]*\)|\{[^{}]*\})"
_MISSING = (
    # The JVM
    r"(?m)NoSuch(?:Method|Field)Error: '?(?:\S+ )?(?:[\w.$]+\.)?(\w+)"
    r"|(?:ClassNotFoundException|NoClassDefFoundError): \S*?(\w+)$"
    # Python
    r"|cannot import name '(\w+)|No module named '([\w.]+)|NameError: name '(\w+)"
    r"|module '\S+' has no attribute '(\w+)"
    # Ruby
    r"|undefined (?:local variable or )?method [`'](\w+)\S* for (?!nil)"
    r"|uninitialized constant \S*?(\w+)$"
    # Shells, JavaScript and PHP
    r"|\b(\w+): (?:command )?not found|\b(\w+): (?:unbound variable|parameter not set)"
    r"|\b(\w+) is not defined"
    r"|Call to undefined (?:function|method) \S*?(\w+)\("
)


class Names:
    def __init__(self, root: Path, is_code: Callable[[str], object]) -> None:
        self._root = root
        self._is_code = is_code
        self._home = cache(self._find_home)

    def result(self, case: Case, report: str) -> TestResult:
        """Return a case's result. Among many modules, the `report`'s path tells which is meant."""
        classname = case.classname or case.name
        file, groups = self._home(classname, case.file, os.path.dirname(report))
        output = f"{case.message}\n{case.text}"
        result = TestResult(
            classname,
            case.outcome,
            file,
            message=brief((case.message or case.text).split("\n")),
            missing=_missing_name(output),
            retried=case.retried,
        )
        if not _is_about_whole_file(case, file):
            title, params = re.findall(_TITLE_AND_PARAMS, case.name or classname or "-")[0]
            params = re.sub(_PARAMETER_TYPES, "", params)
            result = replace(result, name="::".join([*groups, title]), params=params)
            if case.classname:
                result = replace(result, id=f"{classname}#{case.name}")
        return explain_stub(result, output)

    def _find_home(self, classname: str, named_file: str, near: str) -> tuple[str, list[str]]:
        """Return a class's file, or nothing, and the classes that lead to it within that file."""
        parts = [part for part in re.split(r"::|[.$/\\]", classname) if part]
        file = self._file_at(named_file, near) or self._file_at(classname, near)
        if file:
            stem = _stem(file)
            classname_is_path = not named_file or classname.endswith(os.path.basename(file))
            if classname_is_path:
                inner = []
            elif stem in parts:
                inner = parts[parts.index(stem) + 1 :]
            else:
                inner = parts[-1:]
            return file, _groups(file, inner)
        for end in range(len(parts), 0, -1):
            same_stem = self._files_by_stem.get(parts[end - 1], [])
            # A suite is often named after what it tests, and that is not its file.
            file = _likeliest(list(filter(looks_like_test, same_stem)), parts[:end], near)
            if file:
                return file, _groups(file, parts[end:])
        if classname:
            return "", [classname]
        return "", []

    def _file_at(self, path: str, near: str) -> str:
        """Return the file at a path that is absolute, or starts from any folder."""
        path = path.replace("\\", "/").removeprefix("file://")
        path = os.path.normpath(path).removeprefix(f"{self._root}/")
        same_stem = self._files_by_stem.get(_stem(path), [])
        return _likeliest([file for file in same_stem if f"/{file}".endswith(f"/{path}")], [], near)

    @cached_property
    def _files_by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, subfolders, files in os.walk(self._root):
            relative = os.path.relpath(folder, self._root)
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            if "src" not in relative.split("/"):  # in there, `build` may be the name of a package
                subfolders[:] = [name for name in subfolders if name not in _NOT_WRITTEN_BY_HAND]
            for name in files:
                path = os.path.normpath(f"{relative}/{name}")
                if self._is_code(path):
                    found.setdefault(_stem(path), []).append(path)
        return found


def _is_about_whole_file(case: Case, file: str) -> bool:
    if case.outcome is TestOutcome.PASSED:
        return False
    if not case.name:
        return True
    if not file:
        return False
    name_is_a_module = not case.classname and not case.file
    return name_is_a_module or case.name in (*_WHOLE_CLASS, case.classname)


def _groups(file: str, inner_classes: list[str]) -> list[str]:
    if file.endswith(".java"):  # its outline starts from the class that the file is named after
        return [_stem(file), *inner_classes]
    return inner_classes


def _missing_name(output: str) -> str:
    found = re.search(_MISSING, output)
    if found:
        return "".join(found.groups(""))
    return ""


def _likeliest(files: list[str], name_parts: list[str], near: str) -> str:
    """Return the file whose path ends most like a name.

    Ties go to the one nearest to the report, then to one among tests, then to the shortest path.
    """

    def likeness(file: str) -> tuple[int, int, bool, int, str]:
        parts = os.path.splitext(file)[0].split("/")
        like_name = _common_length(parts[::-1], name_parts[::-1])
        like_report = _common_length(parts, near.split("/"))
        return like_name, like_report, looks_like_test(file), -len(parts), file

    return max(files, key=likeness, default="")


def _common_length(first: list[str], second: list[str]) -> int:
    """Return how many parts two lists begin with alike."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
