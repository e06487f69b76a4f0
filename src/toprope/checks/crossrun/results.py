"""What a test runner said, test by test."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from toprope.evidence.commands.expand import Invocation
from toprope.values import dataclass, field, replace


class Seen(StrEnum):
    PASSED = "passed"  # an unexpected pass is a pass
    FAILED = "failed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected to fail"
    CUT_OFF = "cut off"  # by a timeout or a crash, which is no observation


@dataclass(frozen=True)
class Result:
    """One test's result. Without a name, it is that of a file or folder whose tests could not load or were skipped."""

    id: str  # as the runner spells it
    seen: Seen
    file: str = ""  # from the repository's root; a package's folder where the runner cannot say; empty for everything
    name: str = ""  # the test's key in its file's outline: groups and title joined by "::", without parameters
    row: str = ""  # what tells the runs of one parametrised test apart
    message: str = ""  # what the code gave
    expected: str = ""  # the assertion that failed
    missing: str = ""  # the name or module whose absence alone made it fail
    retried: bool = False  # it passed only when the runner ran it again

    @property
    def key(self) -> str:
        """The same in every corner, wherever the runner thinks that its root is."""
        return f"{self.file}::{self.name}{self.row}"


# Which tests to run: each file with the names of its tests, or with none for all of them. A runner may run more.
Selection = Mapping[str, frozenset[str]]


def selecting(results: Iterable[Result]) -> Selection:
    names: dict[str, set[str]] = {}
    for result in results:
        names.setdefault(result.file, set()).add(result.name)
    return {file: frozenset(() if "" in wanted else wanted) for file, wanted in names.items()}


def worst_of(results: Iterable[Result]) -> list[Result]:
    """One result for each test, where several builds or reports have run it."""
    order = (Seen.SKIPPED, Seen.EXPECTED_FAILURE, Seen.PASSED, Seen.CUT_OFF, Seen.FAILED)
    kept: dict[str, Result] = {}
    for result in results:
        kept[result.key] = max(kept.get(result.key, result), result, key=lambda each: order.index(each.seen))
    return list(kept.values())


def whole_files(results: Iterable[Result]) -> Selection:
    return {result.file: frozenset() for result in results}


@dataclass(frozen=True)
class Report:
    results: Mapping[str, Result] = field(default_factory=dict)  # by key
    started: bool = False  # the runner was seen to start
    problem: str = ""  # why the results are not all there
    calls: tuple[Invocation, ...] = ()  # how the runner was started, where it can tell
    plugins: tuple[str, ...] = ()  # the repository's files that it loaded as harness
    isolated: bool = False  # it runs each file of tests apart, so that none can reach another's

    @classmethod
    def of(cls, results: Iterable[Result], problem: str = "") -> "Report":
        """Of several results for one test, the last one stands."""
        return cls({result.key: result for result in results}, True, problem)

    def tests(self, *seen: Seen) -> list[Result]:
        """The results of single tests: all, or those that ended in one of these ways."""
        return [result for result in self.results.values() if result.name and (not seen or result.seen in seen)]

    def having(self, *seen: Seen) -> list[Result]:
        """The results of tests and of whole files that ended in one of these ways."""
        return [result for result in self.results.values() if result.seen in seen]

    def about(self, test: Result) -> Result | None:
        """This run's result for a test of another run: its own, or that of the file or folder that did not load."""
        if own := self.results.get(test.key):
            return own
        place = test.file
        while not (whole := self.results.get(f"{place}::")) and place:
            place = place.rpartition("/")[0]
        return whole and replace(whole, id=test.id, file=test.file, name=test.name, row=test.row)

    def seen(self, test: Result) -> Seen | None:
        found = self.about(test)
        return found.seen if found else None

    def loads(self, test: Result) -> bool:
        """False where the test's file or folder failed as a whole."""
        return (bool(test.name) and test.key in self.results) or self.seen(test) is not Seen.FAILED
