"""From what a JavaScript runner said of a test to its `Result`: its place in the outline, and why it failed."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.core.test_paths import looks_like_test
from toprope.system.output import printable
from toprope.values import dataclass, replace

if TYPE_CHECKING:
    from toprope.checks.crossrun.languages.javascript.titles import Titles

LONGEST_MESSAGE = 300
SUFFIX = r"\.[cm]?[jt]sx?"
_NO_EXPORT = r"(?:does not provide an export named|Named export|has no exported member(?: named)?) '([\w$]+)'"
_NO_MODULE = (
    r"""(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)|Could not locate module)"""
    r""" (?:['"]([^'"\n]+)['"]|(\S+))"""
)
_NO_NAME = (
    r"(?:TypeError|ReferenceError): .*?([\w$]+)\)? is not (?:a function|a constructor|defined)"
)
_FRAME = rf"(?m)^(?:\s+at .*?)?(?:file://)?(/[^:()\n]+{SUFFIX}):(\d+)"
# Most files have only plain titles, and then need no parsing.
_HAS_COMPUTED_TITLES = (
    r"""\.(each|for|failing)\b|\b(?:[xf]?it|[xf]?describe|test|suite|context|specify)(?:\.\w+(?:\([^()]*\))?)*"""
    r"""\((?!\s*("[^"\n]*"|'[^'\n]*')\s*,)"""
)


@dataclass(frozen=True)
class TestEvent:
    file: str
    titles: tuple[str, ...]  # its groups' and its own; none for a whole file
    outcome: TestOutcome
    error: str  # with its stack
    retried: bool = False


def results_of(heard: Sequence[TestEvent], launch: Launch) -> Iterator[TestResult]:
    for file, tests in groupby(sorted(heard, key=lambda test: test.file), lambda test: test.file):
        yield from _with_late_failure(list(_File(launch, file).results(list(tests))))


def _with_late_failure(results: list[TestResult]) -> list[TestResult]:
    """Fail the tests of a file that failed after they had passed, as in a closing hook."""
    failures = [result for result in results if result.outcome is TestOutcome.FAILED]
    if not failures or any(failure.name or failure.missing for failure in failures):
        return results
    failed = []
    for result in results:
        if result.outcome is TestOutcome.PASSED:
            result = replace(
                result, outcome=TestOutcome.FAILED, message=failures[0].message, retried=False
            )
        failed.append(result)
    return failed


class _File:
    def __init__(self, launch: Launch, path: str) -> None:
        self._launch, self._root, self._path = launch, launch.root, path
        self._text = _read(launch.on_disk(launch.root / path))

    def results(self, tests: list[TestEvent]) -> Iterator[TestResult]:
        counts, so_far = Counter(test.titles for test in tests), Counter[tuple[str, ...]]()
        is_plain = max(counts.values()) == 1 and not re.search(_HAS_COMPUTED_TITLES, self._text)
        for test in tests:
            so_far[test.titles] += 1
            place = so_far[test.titles] if test.titles and counts[test.titles] > 1 else 0
            name, params, outcome = "::".join(test.titles), f"[{place}]" * bool(place), test.outcome
            if test.titles and not is_plain and self._titles:
                name, params = self._titles.locate(test.titles, place)
                # Jest before 30 calls it a pass.
                is_inverted = (
                    outcome is TestOutcome.PASSED
                    and not test.error
                    and name in self._titles.failing
                )
                outcome = TestOutcome.EXPECTED_FAILURE if is_inverted else outcome
            spelled = " > ".join(filter(None, (self._path, *test.titles))) + f" #{place}" * (
                place > 1
            )
            message = expected = missing = ""
            if test.error and outcome is not TestOutcome.PASSED:
                message, expected, missing = self._why(printable(test.error), name)
            test_id = spelled or "every test"
            retried = test.retried and outcome is TestOutcome.PASSED
            yield TestResult(
                test_id, outcome, self._path, name, params, message, expected, missing, retried
            )

    @cached_property
    def _titles(self) -> "Titles | None":
        try:
            from toprope.checks.crossrun.languages.javascript.titles import titles_in
        except ImportError:  # installed without tree-sitter
            return None
        return titles_in(language_of(self._path), self._text)

    def _why(self, error: str, name: str) -> tuple[str, str, str]:
        """`Result.message`, `expected` and `missing`."""
        frames = [(self._inside(path), int(line)) for path, line in re.findall(_FRAME, error)]
        frames = [(path, line) for path, line in frames if "node_modules/" not in path]
        lines = self._text.split("\n")
        own = [
            lines[line - 1].strip()
            for path, line in frames
            if path == self._path and 0 < line <= len(lines)
        ]
        head = re.split(r"(?m)^\s+at ", error)[0].replace(f"{self._root.resolve()}/", "")
        start = re.search(r"(?m)^.*\b\w*Error\b( \[\w+\])?:", head)
        message = " ".join(
            re.sub(r"(?m) // .*$", "", head[start.start() if start else 0 :]).split()
        )
        missing = self._missing(
            error, frames[0][0] if frames else self._path
        ) or self._absent_import(name)
        return message[:LONGEST_MESSAGE], own[0] if own and name else "", missing

    def _missing(self, error: str, raised_in: str) -> str:
        if found := re.search(_NO_MODULE, error):
            importer = re.search(
                rf"(?:from|in|Require stack:\s+-) ['\"]?([^'\"\n]+?{SUFFIX})\b",
                error[found.end() :],
            )
            module = re.sub(
                rf"(/index)?({SUFFIX})?$", "", found[1] or found[2], count=1
            ).rpartition("/")[2]
            return module if not importer or self._is_test(self._inside(importer[1])) else ""
        found = re.search(_NO_EXPORT, error) or re.search(_NO_NAME, error)
        return found[1] if found and self._is_test(raised_in) else ""

    def _absent_import(self, name: str) -> str:
        """Where modules are objects, a name that is not exported is only undefined, and the error does not say so."""
        if not name or not self._titles:
            return ""
        for imported, module in self._titles.imports_used_by(name):
            if module.startswith(".") and _lacks(
                self._launch, (self._root / self._path).parent / module, imported
            ):
                return imported
        return ""

    def _is_test(self, path: str) -> bool:
        is_own = self._path.endswith(path) or _stem(path) == _stem(
            self._path
        )  # also its compiled form
        return is_own or looks_like_test(path)

    def _inside(self, path: str) -> str:
        return unquote(path).removeprefix("file://").removeprefix(f"{self._root.resolve()}/")


def _stem(path: str) -> str:
    return re.sub(rf"{SUFFIX}$", "", path.rpartition("/")[2])


def _read(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""


def _lacks(launch: Launch, module: Path, name: str, depth: int = 4) -> bool:
    """Whether a module, and those that it hands on whole, do not so much as mention a name."""
    stem = re.sub(rf"{SUFFIX}$", "", os.path.normpath(module))
    endings = [
        f"{index}.{end}"
        for index in ("", "/index")
        for end in ("ts", "tsx", "js", "jsx", "mjs", "cjs", "mts")
    ]
    candidates = [module, *(Path(stem + end) for end in endings)]
    file = next((path for path in candidates if launch.on_disk(path).is_file()), None)
    if not file or not depth:
        return False
    text = _read(launch.on_disk(file))
    if re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text):
        return False
    whole = re.findall(
        r"""(?:export\s*\*\s*from\s*|(?:exports\s*=\s*|\.\.\.)require\()["']([^"']+)""", text
    )
    return all(
        each.startswith(".") and _lacks(launch, file.parent / each, name, depth - 1)
        for each in whole
    )
