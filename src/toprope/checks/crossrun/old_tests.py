"""Running the base's tests on the new source, so that each has a result of its own."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.renames import renamed, renames_in
from toprope.checks.crossrun.results import Report, Result, Seen, Selection, whole_files
from toprope.checks.crossrun.runners.protocol import Role
from toprope.checks.crossrun.sorting import Sorting
from toprope.values import dataclass, field, replace


@dataclass(frozen=True)
class OldTests:
    selection: Selection | None  # what ran together
    results: list[Result] = field(default_factory=list)
    problem: str = ""  # why some may be lacking
    renames: Mapping[str, str] = field(default_factory=dict)
    rewritten: Mapping[str, str] = field(default_factory=dict)  # the files as they were finally run
    mended: list[Result] = field(default_factory=list)  # the tests that hold only in those
    renames_used: tuple[str, ...] = ()


def run_old_tests(corners: Corners, baseline: Baseline, selection: Selection | None, full: bool) -> OldTests:
    """Tests that only missed a name are run again: in the change's words, and with their files made to load."""
    sorting = corners.sorting
    if selection == {}:
        return OldTests(selection)
    first, renames = corners.run(Place.HELD, selection), renames_in(sorting)
    missing = [test for test in first.having(Seen.FAILED) if test.missing]
    rewritten = {}
    if missing or _renames_inline_tests(sorting, renames):
        rewritten = _rewritten(sorting, renames)
    # An inline test or example may bear the very name that was changed.
    reworded = {test.key: replace(test, name=renamed(test.name, renames)) for test in missing}
    together = with_files_of(selection, missing)
    again = corners.run(Place.HELD, together, rewritten) if rewritten else Report()
    if again.problem or not again.results:
        results, problem = _each_test(sorting, first, baseline, full)
        return OldTests(selection, results, problem, renames)

    words = {word for path in rewritten for word in re.findall(r"\w+", sorting.change.old_text(path))}
    used = tuple(f"{old} to {new}" for old, new in renames.items() if old in words)
    superseded = {key for key, test in reworded.items() if not test.name or again.about(test)}
    latest = {key: test for key, test in first.results.items() if key not in superseded}
    latest.update(again.results)
    if not used:
        # Nothing was mended for a test that missed no name, so its failure stands.
        latest.update({test.key: test for test in first.tests(Seen.FAILED) if not test.missing})
    results, problem = _each_test(sorting, replace(first, results=latest), baseline, full)
    results = [_with_first_cause(test, first) for test in results]
    mended = [test for test in again.tests(Seen.PASSED) if first.seen(test) is Seen.FAILED]
    return OldTests(together, results, problem, renames, rewritten, mended, used)


def with_files_of(selection: Selection | None, tests: list[Result]) -> Selection | None:
    """The selection, with the whole files of these tests."""
    if selection is None:
        return None
    return {**selection, **whole_files(tests)}


def _renames_inline_tests(sorting: Sorting, renames: Mapping[str, str]) -> bool:
    """A renamed function keeps its new examples in the held corner, so nothing there misses the old name."""
    for path in sorting.changed(Role.MIXED):
        tests = language_of(path).inline_tests(sorting.change.old_text(path))
        if not renames.keys().isdisjoint(re.findall(r"\w+", tests)):
            return True
    return False


def _rewritten(sorting: Sorting, renames: Mapping[str, str]) -> dict[str, str]:
    files = {}
    for path in filter(sorting.is_code, sorting.changed(Role.TESTS, Role.HARNESS, Role.MIXED)):
        language, old, new = language_of(path), sorting.change.old_text(path), sorting.change.new_text(path)
        if sorting.roles[path] is Role.MIXED:
            text = language.blend(new, renamed(old, renames))
        else:
            text = language.loosen(renamed(old, renames), new)
        if old and text != old:
            files[path] = text
    return files


def _each_test(sorting: Sorting, held: Report, baseline: Baseline, full: bool) -> tuple[list[Result], str]:
    """The tests of a file that does not load here are known from the baseline."""
    unloaded = [result for result in held.having(Seen.FAILED) if not result.name]
    base = baseline.observe(None if full or not all(each.file for each in unloaded) else unloaded)
    results = held.tests() + [result for result in unloaded if base.seen(result) is Seen.FAILED]
    for test in base.tests(Seen.PASSED, Seen.FAILED):
        if (here := held.about(test)) and not held.loads(test):
            results.append(here)
        elif not here and full and not held.problem and sorting.role(test.file) is Role.TESTS:
            results.append(replace(test, seen=Seen.PASSED))  # generated from source that no longer yields it
    return results, held.problem or base.problem


def _with_first_cause(test: Result, first: Report) -> Result:
    """Making a file load turns its one clear error into a missing name in each test. The clear one is kept."""
    whole = first.about(test) if test.missing and not first.loads(test) else None
    if whole and (whole.missing.endswith(test.missing) or "module named" in whole.message):
        return replace(test, message=whole.message, missing=whole.missing)
    return test
