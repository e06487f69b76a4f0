"""What a test runner said, test by test."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Protocol

from toprope.shell.invocation import Invocation
from toprope.values import dataclass, field, replace

LONGEST_CAUSE = 300


class TestOutcome(StrEnum):
    __test__ = False  # or pytest takes it for a class of tests

    PASSED = "passed"  # an unexpected pass is a pass
    FAILED = "failed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected to fail"
    CUT_OFF = "cut off"  # by a timeout, a crash or a refused write, which is no observation


_BEST_FIRST = (
    TestOutcome.SKIPPED,
    TestOutcome.EXPECTED_FAILURE,
    TestOutcome.PASSED,
    TestOutcome.CUT_OFF,
    TestOutcome.FAILED,
)


@dataclass(frozen=True)
class TestResult:
    """One test's result, or without a name that of a file or folder that did not load.

    The scheduler masks known secrets in `id`, `message` and `expected`. The other fields select
    and match tests, so they stay exact: do not show or store `name`, `params` or `key`.
    """

    __test__ = False

    id: str  # as the runner spells it
    outcome: TestOutcome
    # From the repository's root. A package's folder if the runner cannot say; empty for everything.
    file: str = ""
    # The test's key in its file's outline: groups and title joined by "::", without parameters.
    name: str = ""
    params: str = ""  # what tells the runs of one parametrised test apart
    message: str = ""  # what the code gave
    expected: str = ""  # the assertion that failed
    missing: str = ""  # the name or module whose absence alone made it fail
    retried: bool = False  # it passed only when the runner ran it again

    @property
    def key(self) -> str:
        """What identifies the test in every corner, wherever the runner thinks that its root is."""
        return f"{self.file}::{self.name}{self.params}"


# Which tests to run: each file with the names of its tests, or with none for all of them.
# A runner may run more.
Selection = Mapping[str, frozenset[str]]


def selecting(results: Iterable[TestResult]) -> Selection:
    """Return the selection of just these tests. A result without a name selects its whole file."""
    names: dict[str, set[str]] = {}
    for result in results:
        names.setdefault(result.file, set()).add(result.name)
    selection: dict[str, frozenset[str]] = {}
    for file, wanted in names.items():
        if "" in wanted:
            selection[file] = frozenset()
        else:
            selection[file] = frozenset(wanted)
    return selection


def whole_files(results: Iterable[TestResult]) -> Selection:
    return {result.file: frozenset() for result in results}


def with_files_of(selection: Selection | None, tests: Iterable[TestResult]) -> Selection | None:
    """Return the selection, with the whole files of these tests added."""
    if selection is None:
        return None
    return {**selection, **whole_files(tests)}


def is_selected(test: TestResult, selection: Selection | None) -> bool:
    if selection is None:
        return True
    if test.file not in selection:
        return False
    names = selection[test.file]
    return not names or test.name in names


def worst_of(results: Iterable[TestResult]) -> list[TestResult]:
    """Return the worst result of each test. A pass counts as retried if any of its passes was."""
    kept: dict[str, TestResult] = {}
    for result in results:
        earlier = kept.get(result.key)
        if earlier is None or _badness(result) > _badness(earlier):
            kept[result.key] = result
    return list(kept.values())


def _badness(result: TestResult) -> tuple[int, bool, bool]:
    # A failure at run time says more than one for a missing name.
    return _BEST_FIRST.index(result.outcome), result.retried, not result.missing


def numbered(result: TestResult, ordinal: int) -> TestResult:
    """Return the result of the n-th of several tests that share a key, with a key of its own."""
    if ordinal == 1:
        return result
    suffix = f" #{ordinal}"
    if result.params:
        return replace(result, id=result.id + suffix, params=result.params + suffix)
    # As a parameter, it would pass for one that was folded into its test when it is removed.
    return replace(result, id=result.id + suffix, name=result.name + suffix)


def told_apart(results: Iterable[TestResult]) -> list[TestResult]:
    """Number the tests that share a key, in a run that reports each test once."""
    counts: Counter[str] = Counter()
    distinct = []
    for result in results:
        counts[result.key] += 1
        if result.name:
            distinct.append(numbered(result, counts[result.key]))
        else:
            distinct.append(result)
    return distinct


@dataclass(frozen=True)
class Loaded:
    """What a runner, its workers and its child processes loaded. Paths are absolute and real."""

    modules: frozenset[str] = frozenset()  # with native extensions; not the standard library's
    files: frozenset[str] = frozenset()  # what they read in the work tree in other ways
    package_folders: tuple[str, ...] = ()  # each site-packages, in search order, or node_modules


class Reach(Protocol):
    """Which tests have to do with some files. Each method takes their texts on the base by path.

    It returns None where that may be all of them.
    """

    def affected_by(self, old_texts: Mapping[str, str]) -> list[TestResult] | None:
        """Return the tests that may end otherwise with the old texts."""

    def running(self, old_texts: Mapping[str, str]) -> list[TestResult] | None:
        """Return enough tests to run every changed line that the whole suite runs."""


@dataclass(frozen=True)
class Report:
    """All that one run of a command showed of one runner."""

    results: Mapping[str, TestResult] = field(default_factory=dict)  # by key
    started: bool = False  # the runner was seen to start
    problem: str = ""  # why the results are not all there
    calls: tuple[Invocation, ...] = ()  # how the runner was started, where it can tell
    plugins: tuple[str, ...] = ()  # the repository's files that it loaded as harness
    isolated: bool = False  # it runs each file of tests apart, so that none can reach another's
    loaded: Loaded = Loaded()  # known only of the gate itself, and for Python and JavaScript
    reach: Reach | None = field(default=None, compare=False)  # known only of an incremental gate

    @classmethod
    def of(cls, results: Iterable[TestResult], problem: str = "") -> "Report":
        """Make the report of a runner that started. The worst result of each test stands."""
        return cls({result.key: result for result in worst_of(results)}, True, problem)

    @classmethod
    def of_runs(cls, runs: Sequence[Sequence[TestResult]], problems: Iterable[str]) -> "Report":
        """Make one report of each time that a command started the runner."""
        results = [result for run in runs for result in run]
        problem = next(filter(None, problems), "")
        for run in runs:
            broken = [each for each in run if each.outcome is TestOutcome.FAILED and not each.name]
            if not broken:
                continue
            own = {result.key for result in run}
            others = [each for each in results if each.name and each.key not in own]
            if others and not all(each.file for each in broken):
                # Nothing says which tests that run would have had.
                problem = problem or "one of its runs failed before any test"
            # A pass in another run must not hide that the test's file did not load in this one.
            places = tuple(f"{each.file}/" for each in broken if each.file)
            hidden = {each.key for each in others if f"{each.file}/".startswith(places)}
            results = [r for r in results if r.key not in hidden or r.outcome is TestOutcome.FAILED]
        return cls.of(results, problem)

    def tests(self, *outcomes: TestOutcome) -> list[TestResult]:
        """Return the results of single tests: all, or those with one of these outcomes."""
        return [result for result in self.having(*outcomes or TestOutcome) if result.name]

    def having(self, *outcomes: TestOutcome) -> list[TestResult]:
        """Return the results of tests and of whole files that have one of these outcomes."""
        return [result for result in self.results.values() if result.outcome in outcomes]

    def about(self, test: TestResult) -> TestResult | None:
        """Return this run's result for a test: its own, or else that of its file or folder."""
        if test.key in self.results:
            return self.results[test.key]
        place = test.file
        while place and f"{place}::" not in self.results:
            place = place.rpartition("/")[0]
        whole = self.results.get(f"{place}::")
        if not whole:
            return None
        return replace(whole, id=test.id, file=test.file, name=test.name, params=test.params)

    def outcome(self, test: TestResult) -> TestOutcome | None:
        found = self.about(test)
        return found.outcome if found else None

    def passed(self, test: TestResult) -> bool:
        return self.outcome(test) is TestOutcome.PASSED

    def failed(self, test: TestResult) -> bool:
        return self.outcome(test) is TestOutcome.FAILED

    def why_not_passed(self, test: TestResult) -> str:
        """Return, in one short line, what became of a test that did not pass."""
        found = self.about(test)
        cause = self.problem or "it did not run"
        if found and (found.message or not self.problem):
            cause = found.message or found.outcome
        return " ".join(cause.split())[:LONGEST_CAUSE]

    def loads(self, test: TestResult) -> bool:
        """Return False if the test's file or folder failed as a whole."""
        has_own_result = bool(test.name) and test.key in self.results
        return has_own_result or not self.failed(test)


def ids_of(tests: Iterable[TestResult]) -> tuple[str, ...]:
    return tuple(test.id for test in tests)
