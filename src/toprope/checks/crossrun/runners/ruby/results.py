"""From the plugin's events to results: each example's stable name, and why it failed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from posixpath import basename
from typing import TYPE_CHECKING, Any

from toprope.checks.crossrun.results import TestOutcome, TestResult, told_apart
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.core.codec import decode
from toprope.core.test_paths import looks_like_test
from toprope.system.output import printable
from toprope.values import dataclass, replace

if TYPE_CHECKING:
    from toprope.checks.crossrun.languages.ruby.examples import Written

_LONGEST_MESSAGE = 300
_OBJECT_ADDRESS = r":0x[0-9a-f]{8,}"
# How RSpec's doubles and predicate matchers, and Ruby's calls, say that a name does not exist.
_SAYS_MISSING = (
    r"(?:does not implement(?: the \w+ method)?: |to respond to `|unknown keywords?: :)(\w+)"
)
# What `raise_error` says when it caught a NameError, with the file that raised it.
_CAUGHT_NAME_ERROR = (
    r"(?s)got #<(?:NameError|NoMethodError): ?\"?"
    r"(?:undefined [a-z ]+[`']|uninitialized constant (?:\w+::)*)(\w+)"
    r".*? with backtrace:\s+# ([^:\n]+)"
)


@dataclass(frozen=True)
class Example:
    """An example as RSpec defined it."""

    id: str  # RSpec's own, which is positional and so holds only within one run
    file: str  # the spec that runs it
    written_in: str  # another file for a shared example
    line: int
    group: str  # the full description of its group
    title: str  # empty for a one-liner


@dataclass(frozen=True)
class Frame:
    file: str
    line: int


@dataclass(frozen=True)
class Error:
    type: str
    message: str
    missing: str  # the name of a NameError, or the path of a LoadError
    frames: tuple[Frame, ...]  # those in the project's own files, innermost first


def results_of(events: Iterable[Mapping[str, Any]], launch: Launch) -> list[TestResult]:
    """Return the results of one run of RSpec."""
    reader = _Reader(launch)
    examples = []
    latest = {}  # a closing hook may fail an example that has passed
    unloaded = []
    for event in events:
        if event["kind"] == "example":
            examples.append(decode(Example, event["example"]))
        elif event["kind"] == "outcome":
            latest[event["id"]] = event
        elif event["kind"] == "broken":
            whole = TestResult(event["file"] or "every test", TestOutcome.FAILED, event["file"])
            unloaded.append(reader.with_cause(whole, event["errors"]))

    # All are named, in the order of definition, so that no filter or seed renumbers duplicates.
    named = _with_distinct_ids(told_apart(map(reader.named, examples)))
    results = []
    for example, result in zip(examples, named, strict=True):
        if example.id in latest:
            event = latest[example.id]
            result = replace(
                result, outcome=TestOutcome(event["outcome"]), retried=event["retried"]
            )
            results.append(reader.with_cause(result, event["errors"]))
    return results + unloaded


def _with_distinct_ids(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Number the examples that have one description, although their names differ."""
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.id] += 1
        if seen[result.id] > 1:
            yield replace(result, id=f"{result.id} #{seen[result.id]}")
        else:
            yield result


class _Reader:
    """Reads the specs as they stood in one run."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._text = cache(self._read)
        self._written = cache(self._examples_by_line)

    def named(self, example: Example) -> TestResult:
        """Return an example's result so far, under its name in the outline if it has one."""
        written = self._written(example.written_in).get(example.line)
        title = example.title
        if not title:
            # RSpec makes one up from the last matcher that ran, which differs between corners.
            title = written.title if written else "(no description)"
        group = self._stable(example.group)
        title = self._stable(title)
        test_id = f"{example.file} > {group} {title}"
        name = f"{group}::{title}"
        params = ""
        if written:
            name = written.name
            if written.is_template or example.written_in != example.file:
                params = f"[{group} {title}]"
        return TestResult(test_id, TestOutcome.CUT_OFF, example.file, name, params)

    def with_cause(self, result: TestResult, raised: Sequence[Any]) -> TestResult:
        """Return a result with what its errors say. An example may have several."""
        errors = [decode(Error, each) for each in raised]
        if not errors:
            return result
        of_behaviour = [error for error in errors if not _missing_name(error, result.file)]
        error = (of_behaviour or errors)[0]
        message = self._stable(printable(error.message))
        if not error.type.startswith("RSpec::"):
            message = f"{error.type}: {message}"
        return replace(
            result,
            message=message[:_LONGEST_MESSAGE] or error.type,
            expected=self._failing_line(error, result),
            missing=_missing_name(error, result.file),
        )

    def _failing_line(self, error: Error, result: TestResult) -> str:
        if not result.name:
            return ""
        for frame in error.frames:
            if _is_test_code(frame.file, result.file):
                lines = self._text(frame.file).split("\n")
                return "".join(lines[frame.line - 1 : frame.line]).strip()
        return ""

    def _stable(self, text: str) -> str:
        """Return text on one line, without what differs from one run or copy to the next."""
        text = text.replace(f"{self._launch.root.resolve()}/", "")
        return " ".join(re.sub(_OBJECT_ADDRESS, "", text).split())

    def _read(self, path: str) -> str:
        try:
            return self._launch.on_disk(self._launch.root / path).read_text("utf-8", "replace")
        except OSError:  # code from `eval` has no file
            return ""

    def _examples_by_line(self, path: str) -> Mapping[int, "Written"]:
        try:
            from toprope.checks.crossrun.languages.ruby.examples import examples_by_line
        except ImportError:  # installed without tree-sitter
            return {}
        return examples_by_line(self._text(path))


def _missing_name(error: Error, spec: str) -> str:
    """Return the name whose absence test code met. One that the source misses is a fault of it."""
    said = re.search(_SAYS_MISSING, error.message)
    if said and error.type == "ArgumentError":  # Ruby raises it in the method that was called
        callers = error.frames[1:2]
        if any(_is_test_code(frame.file, spec) for frame in callers):
            return said[1]
    if error.frames and not _is_test_code(error.frames[0].file, spec):
        return ""
    if error.missing:
        return basename(error.missing).removesuffix(".rb").rstrip("?!=")
    caught = re.search(_CAUGHT_NAME_ERROR, error.message)
    if caught and _is_test_code(caught[2].removeprefix("./"), spec):
        return caught[1]
    if said and not caught:
        return said[1]
    return ""


def _is_test_code(path: str, spec: str) -> bool:
    return path == spec or looks_like_test(path)
