"""From a JavaScript plugin's events to results: each test's name in the outline, and its fault."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.runners.text import text_at
from toprope.core.test_paths import looks_like_test
from toprope.system.output import printable
from toprope.values import dataclass, replace

if TYPE_CHECKING:
    from toprope.checks.crossrun.languages.javascript.titles import Titles

LONGEST_MESSAGE = 300
SUFFIX = r"\.[cm]?[jt]sx?"

# Of each side of a snapshot's diff: the characters shown, and those before the first difference.
_LONGEST_SIDE = 110
_SHARED_START = 30
_MODULE_ENDINGS = ("ts", "tsx", "js", "jsx", "mjs", "cjs", "mts")
_NO_EXPORT = (
    r"(?:does not provide an export named|Named export|has no exported member(?: named)?)"
    r" '([\w$]+)'"
)
_NO_MODULE = (
    r"(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)"
    r"""|Could not locate module) (?:['"]([^'"\n]+)['"]|(\S+))"""
)
_NO_NAME = (
    r"(?:TypeError|ReferenceError): .*?([\w$]+)\)? is not (?:a function|a constructor|defined)"
)
_IMPORTER = rf"(?:from|in|Require stack:\s+-) ['\"]?([^'\"\n]+?{SUFFIX})\b"
_FRAME = rf"(?m)^(?:\s+at .*?)?(?:file://)?(/[^:()\n]+{SUFFIX}):(\d+)"
_EXPORTS_ALL_OF = r"""(?:export\s*\*\s*from\s*|(?:exports\s*=\s*|\.\.\.)require\()["']([^"']+)"""
_HAS_COMPUTED_TITLES = (
    r"\.(each|for|failing)\b"
    r"|\b(?:[xf]?it|[xf]?describe|test|suite|context|specify)(?:\.\w+(?:\([^()]*\))?)*"
    r"""\((?!\s*("[^"\n]*"|'[^'\n]*')\s*,)"""
)


@dataclass(frozen=True)
class TestEvent:
    """What a plugin reports of one test."""

    file: str
    titles: tuple[str, ...]  # its groups' and its own; none for a whole file
    outcome: TestOutcome
    error: str  # with its stack
    retried: bool = False


def results_of(events: Sequence[TestEvent], launch: Launch) -> Iterator[TestResult]:
    by_file: dict[str, list[TestEvent]] = {}
    for event in events:
        by_file.setdefault(event.file, []).append(event)
    for file in sorted(by_file):
        results = list(_TestFile(launch, file).results(by_file[file]))
        yield from _with_late_failure(results)


def _with_late_failure(results: list[TestResult]) -> list[TestResult]:
    """Fail the tests of a file that failed after they had passed, as in a closing hook."""
    failures = [result for result in results if result.outcome is TestOutcome.FAILED]
    if not failures or any(failure.name or failure.missing for failure in failures):
        return results
    message = failures[0].message
    failed = []
    for result in results:
        if result.outcome is TestOutcome.PASSED:
            result = replace(result, outcome=TestOutcome.FAILED, message=message, retried=False)
        failed.append(result)
    return failed


class _TestFile:
    def __init__(self, launch: Launch, path: str) -> None:
        self._launch = launch
        self._path = path
        self._text = text_at(launch.on_disk(launch.root / path))

    def results(self, events: list[TestEvent]) -> Iterator[TestResult]:
        totals = Counter(event.titles for event in events)
        # Most files have only plain titles, each of them once, and then need no parsing.
        is_plain = max(totals.values()) == 1 and not re.search(_HAS_COMPUTED_TITLES, self._text)
        so_far: Counter[tuple[str, ...]] = Counter()
        for event in events:
            so_far[event.titles] += 1
            ordinal = 0
            if event.titles and totals[event.titles] > 1:
                ordinal = so_far[event.titles]
            yield self._result(event, ordinal, is_plain)

    def _result(self, event: TestEvent, ordinal: int, is_plain: bool) -> TestResult:
        """Return a test's result. `ordinal` counts tests of the same titles, and else is 0."""
        name = "::".join(event.titles)
        params = ""
        outcome = event.outcome
        if event.titles and not is_plain and self._titles:
            name, params = self._titles.locate(event.titles, ordinal)
            if outcome is TestOutcome.PASSED and not event.error and name in self._titles.failing:
                outcome = TestOutcome.EXPECTED_FAILURE  # Jest before 30 calls it a pass
        elif ordinal:
            params = f"[{ordinal}]"
        test_id = " > ".join(filter(None, (self._path, *event.titles)))
        if ordinal > 1:
            test_id += f" #{ordinal}"
        result = TestResult(test_id or "every test", outcome, self._path, name, params)
        if outcome is TestOutcome.PASSED:
            return replace(result, retried=event.retried)
        if event.error:
            return self._with_cause(result, printable(event.error))
        return result

    @cached_property
    def _titles(self) -> "Titles | None":
        try:
            # Imported here to spare `verify` tree-sitter, which most files do not need.
            from toprope.checks.crossrun.languages.javascript.titles import titles_in
        except ImportError:  # installed without tree-sitter
            return None
        return titles_in(language_of(self._path), self._text)

    def _with_cause(self, result: TestResult, error: str) -> TestResult:
        frames = []
        for path, line in re.findall(_FRAME, error):
            file = self._from_root(path)
            if "node_modules/" not in file:
                frames.append((file, int(line)))
        raised_in = self._path
        if frames:
            raised_in = frames[0][0]
        missing = self._missing_name(error, raised_in) or self._absent_import(result.name)
        expected = ""
        if result.name:
            expected = self._first_own_line(frames)
        return replace(result, message=self._message(error), expected=expected, missing=missing)

    def _first_own_line(self, frames: list[tuple[str, int]]) -> str:
        lines = self._text.split("\n")
        for file, number in frames:
            if file == self._path and 0 < number <= len(lines):
                return lines[number - 1].strip()
        return ""

    def _message(self, error: str) -> str:
        """Return an error on one line, without its stack and what was printed before it."""
        text = re.split(r"(?m)^\s+at ", error)[0]
        text = text.replace(f"{self._launch.root.resolve()}/", "")
        start = re.search(r"(?m)^.*\b\w*Error\b( \[\w+\])?:", text)
        if start:
            text = text[start.start() :]
        text = re.sub(r"(?m) // .*$", "", _only_the_difference(text))
        return " ".join(text.split())[:LONGEST_MESSAGE]

    def _missing_name(self, error: str, raised_in: str) -> str:
        """Return the module or name that test code asked for and did not find."""
        found = re.search(_NO_MODULE, error)
        if found:
            importer = re.search(_IMPORTER, error[found.end() :])
            if importer and not self._is_test_code(self._from_root(importer[1])):
                return ""
            module = re.sub(rf"(/index)?({SUFFIX})?$", "", found[1] or found[2], count=1)
            return module.rpartition("/")[2]
        found = re.search(_NO_EXPORT, error) or re.search(_NO_NAME, error)
        if found and self._is_test_code(raised_in):
            return found[1]
        return ""

    def _absent_import(self, test: str) -> str:
        """Return a name that a test imports from a module which lacks it.

        Where modules are objects, such a name is only undefined, and the error does not say so.
        """
        if not test or not self._titles:
            return ""
        folder = (self._launch.root / self._path).parent
        for name, module in self._titles.imports_used_by(test):
            if module.startswith(".") and _lacks(self._launch, folder / module, name):
                return name
        return ""

    def _is_test_code(self, path: str) -> bool:
        # Its compiled form has the same stem.
        is_this_file = self._path.endswith(path) or _stem(path) == _stem(self._path)
        return is_this_file or looks_like_test(path)

    def _from_root(self, path: str) -> str:
        path = unquote(path).removeprefix("file://")
        return path.removeprefix(f"{self._launch.root.resolve()}/")


def _only_the_difference(error: str) -> str:
    """Return Jest's account of a snapshot by its changed lines, from near where they differ."""
    found = re.search(r"(?m)^Snapshot name: (.*)", error)
    if not found:
        return error
    diff = re.sub(r"(?m)^[-+] (Snapshot|Received) +[-+] \d+$", "", error[found.end() :])
    expected = " ".join(re.findall(r"(?m)^(?:-|Snapshot:) +(.*)", diff))
    received = " ".join(re.findall(r"(?m)^(?:\+|Received:) +(.*)", diff))
    if not expected and not received:
        return error
    shared = os.path.commonprefix([expected, received])  # noqa: RUF071 - these are no paths
    start = max(0, len(shared) - _SHARED_START)
    end = start + _LONGEST_SIDE
    sides = f"Expected: {expected[start:end]} Received: {received[start:end]}"
    return f"Snapshot {found[1]} mismatched {sides}"


def _stem(path: str) -> str:
    return re.sub(rf"{SUFFIX}$", "", path.rpartition("/")[2])


def _lacks(launch: Launch, module: Path, name: str, depth: int = 4) -> bool:
    """Return True if neither a module nor those that it exports whole even mention a name."""
    file = _file_of(launch, module)
    if not file or not depth:
        return False
    text = text_at(launch.on_disk(file))
    if re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text):
        return False
    for other in re.findall(_EXPORTS_ALL_OF, text):
        if not other.startswith(".") or not _lacks(launch, file.parent / other, name, depth - 1):
            return False
    return True


def _file_of(launch: Launch, module: Path) -> Path | None:
    stem = re.sub(rf"{SUFFIX}$", "", os.path.normpath(module))
    candidates = [module]
    candidates += [Path(f"{stem}.{ending}") for ending in _MODULE_ENDINGS]
    candidates += [Path(f"{stem}/index.{ending}") for ending in _MODULE_ENDINGS]
    for path in candidates:
        if launch.on_disk(path).is_file():
            return path
    return None
