"""Finding the file, and the test in it, that a JUnit report means by a class and a name."""

import os
import re
from collections.abc import Callable
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.compiled import brief
from toprope.checks.crossrun.runners.junit.xml import Case
from toprope.checks.crossrun.runners.stubbing import unmarked
from toprope.core.test_paths import looks_like_test

_NOT_WRITTEN_BY_HAND = ("node_modules", "target", "build", "vendor", "__pycache__", "venv")
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_MISSING = (
    r"NoSuch(?:Method|Field)Error: '?(?:\S+ )?(?:[\w.$]+\.)?(\w+)"
    r"|(?:ClassNotFoundException|NoClassDefFoundError): \S*?(\w+)$"
    r"|cannot import name '(\w+)|No module named '([\w.]+)|NameError: name '(\w+)|module '\S+' has no attribute '(\w+)"
    r"|undefined (?:local variable or )?method [`'](\w+)\S* for (?!nil)|uninitialized constant \S*?(\w+)$"
    r"|(\w+): (?:command )?not found|(\w+): (?:unbound variable|parameter not set)|(\w+) is not defined"
    r"|Call to undefined (?:function|method) \S*?(\w+)\("
)


class Names:
    def __init__(self, root: Path, is_code: Callable[[str], object]) -> None:
        self._root, self._is_code = root, is_code
        self._home = cache(self._find_home)

    def result(self, case: Case, report: str) -> TestResult:
        """`report` is the path of the report, which in a project of many modules tells which is meant."""
        is_whole = case.name in (*_WHOLE_CLASS, case.classname)
        classname = case.classname or case.name
        file, groups = self._home(classname, case.file, os.path.dirname(report))
        is_whole = (is_whole or (not case.classname and bool(file) and not case.file)) and bool(
            file or not case.name
        )
        is_whole = is_whole and case.outcome is not TestOutcome.PASSED
        title, params = re.findall(
            r"(?s)^(.+?)(?:(?<=\w)([\[({].*[\])}]))?$", case.name or classname or "-"
        )[0]
        said = f"{case.message}\n{case.text}"
        missing = next(
            (name for names in re.findall(f"(?m){_MISSING}", said) for name in names if name), ""
        )
        return unmarked(
            TestResult(
                classname if is_whole or not case.classname else f"{classname}#{case.name}",
                case.outcome,
                file,
                "" if is_whole else "::".join([*groups, title]),
                ""
                if is_whole
                else re.sub(r"^(\([^()]*\)|\{[^{}]*\})", "", params),  # less the parameters' types
                brief((case.message or case.text).split("\n")),
                missing=missing,
                retried=case.retried,
            ),
            said,
        )

    def _find_home(self, classname: str, named: str, near: str) -> tuple[str, list[str]]:
        """The file, or none, and the classes in it."""
        parts = [part for part in re.split(r"::|[.$/\\]", classname) if part]
        if file := self._named(named, near) or self._named(classname, near):
            stem = os.path.splitext(os.path.basename(file))[0]
            is_path = not named or classname.endswith(os.path.basename(file))
            inner = (
                [] if is_path else parts[parts.index(stem) + 1 :] if stem in parts else parts[-1:]
            )
            return file, [stem] * file.endswith(".java") + inner
        for end in range(len(parts), 0, -1):
            if file := _likeliest(self._by_stem.get(parts[end - 1], []), parts[:end], near):
                return file, parts[end - file.endswith(".java") : len(parts)]
        return "", [classname] * bool(classname)

    def _named(self, path: str, near: str) -> str:
        """A path may be absolute, or start from any folder in which the runner was."""
        path = os.path.normpath(path.replace("\\", "/").removeprefix("file://")).removeprefix(
            f"{self._root}/"
        )
        same_stem = self._by_stem.get(os.path.splitext(os.path.basename(path))[0], [])
        return _likeliest([file for file in same_stem if f"/{file}".endswith(f"/{path}")], [], near)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, inner, files in os.walk(self._root):
            inside = os.path.relpath(folder, self._root)
            is_source = "src" in inside.split("/")  # where `build` may be the name of a package
            inner[:] = [
                name
                for name in inner
                if name[0] != "." and (is_source or name not in _NOT_WRITTEN_BY_HAND)
            ]
            for path in filter(
                self._is_code, (os.path.normpath(f"{inside}/{name}") for name in files)
            ):
                found.setdefault(os.path.splitext(os.path.basename(path))[0], []).append(path)
        return found


def _likeliest(files: list[str], parts: list[str], near: str) -> str:
    """The one whose path ends most like the name; then the one nearest to the report; then one among tests."""

    def likeness(file: str) -> tuple[int, int, bool, int, str]:
        own = os.path.splitext(file)[0].split("/")
        return (
            _shared(own[::-1], parts[::-1]),
            _shared(own, near.split("/")),
            looks_like_test(file),
            -len(own),
            file,
        )

    # A suite is often named after what it tests, and that is not its file.
    return max(
        (file for file in files if not parts or looks_like_test(file)), key=likeness, default=""
    )


def _shared(first: list[str], second: list[str]) -> int:
    """How many parts they begin with alike."""
    return len(list(takewhile(bool, map(str.__eq__, first, second))))
