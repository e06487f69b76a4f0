"""What a test runner said, test by test."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from toprope.shell.invocation import Invocation
from toprope.system.output import masker
from toprope.values import dataclass, field, replace


class TestOutcome(StrEnum):
    __test__ = False  # or pytest takes it for a class of tests

    PASSED = "passed"  # an unexpected pass is a pass
    FAILED = "failed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected to fail"
    CUT_OFF = "cut off"  # by a timeout or a crash, which is no observation


_BEST_FIRST = (
    TestOutcome.SKIPPED,
    TestOutcome.EXPECTED_FAILURE,
    TestOutcome.PASSED,
    TestOutcome.CUT_OFF,
    TestOutcome.FAILED,
)


@dataclass(frozen=True)
class TestResult:
    """One test's result. Without a name, that of a file or folder that did not load or was skipped.

    In a `Report`, known secrets are masked in `id`, `message` and `expected`. The other fields
    select and match tests, so they stay exact: do not show or store `name`, `row` or `key`.
    """

    id: str  # as the runner spells it
    outcome: TestOutcome
    file: str = ""  # from the repository's root; a package's folder where the runner cannot say; empty for everything
    name: str = ""  # the test's key in its file's outline: groups and title joined by "::", without parameters
    params: str = ""  # what tells the runs of one parametrised test apart
    message: str = ""  # what the code gave
    expected: str = ""  # the assertion that failed
    missing: str = ""  # the name or module whose absence alone made it fail
    retried: bool = False  # it passed only when the runner ran it again

    @property
    def key(self) -> str:
        """The same in every corner, wherever the runner thinks that its root is."""
        return f"{self.file}::{self.name}{self.params}"


# Which tests to run: each file with the names of its tests, or with none for all of them. A runner may run more.
Selection = Mapping[str, frozenset[str]]


def selecting(results: Iterable[TestResult]) -> Selection:
    names: dict[str, set[str]] = {}
    for result in results:
        names.setdefault(result.file, set()).add(result.name)
    return {file: frozenset(() if "" in wanted else wanted) for file, wanted in names.items()}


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
    # As a row, it would pass for one that was folded into its test when it is removed.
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


def _without_secrets(results: list[TestResult]) -> dict[str, TestResult]:
    """Return the results by key, with secrets masked. Ids that then look alike are numbered."""
    mask = masker()
    by_key = {result.key: result for result in results}
    counts: Counter[str] = Counter()
    for key, result in sorted(by_key.items()):  # the order of running may differ between corners
        test_id = mask(result.id)
        if test_id != result.id:
            counts[test_id] += 1
            if counts[test_id] > 1:
                test_id += f" #{counts[test_id]}"
        message = mask(result.message)
        expected = mask(result.expected)
        if (test_id, message, expected) != (result.id, result.message, result.expected):
            by_key[key] = replace(result, id=test_id, message=message, expected=expected)
    return by_key


def whole_files(results: Iterable[TestResult]) -> Selection:
    return {result.file: frozenset() for result in results}


@dataclass(frozen=True)
class Report:
    results: Mapping[str, TestResult] = field(default_factory=dict)  # by key
    started: bool = False  # the runner was seen to start
    problem: str = ""  # why the results are not all there
    calls: tuple[Invocation, ...] = ()  # how the runner was started, where it can tell
    plugins: tuple[str, ...] = ()  # the repository's files that it loaded as harness
    isolated: bool = False  # it runs each file of tests apart, so that none can reach another's

    @classmethod
    def of(cls, results: Iterable[TestResult], problem: str = "") -> "Report":
        """Make the report of a runner that started. The worst result of each test stands."""
        return cls(_without_secrets(worst_of(results)), True, masker()(problem))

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

    def tests(self, *outcome: TestOutcome) -> list[TestResult]:
        """The results of single tests: all, or those that ended in one of these ways."""
        return [
            result
            for result in self.results.values()
            if result.name and (not outcome or result.outcome in outcome)
        ]

    def having(self, *outcome: TestOutcome) -> list[TestResult]:
        """The results of tests and of whole files that ended in one of these ways."""
        return [result for result in self.results.values() if result.outcome in outcome]

    def about(self, test: TestResult) -> TestResult | None:
        """This run's result for a test of another run: its own, or that of the file or folder that did not load."""
        if own := self.results.get(test.key):
            return own
        place = test.file
        while not (whole := self.results.get(f"{place}::")) and place:
            place = place.rpartition("/")[0]
        return whole and replace(
            whole, id=test.id, file=test.file, name=test.name, params=test.params
        )

    def outcome(self, test: TestResult) -> TestOutcome | None:
        found = self.about(test)
        return found.outcome if found else None

    def loads(self, test: TestResult) -> bool:
        """False where the test's file or folder failed as a whole."""
        return (bool(test.name) and test.key in self.results) or self.outcome(
            test
        ) is not TestOutcome.FAILED
