"""Running the base's tests on the new source, so that each has a result of its own."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.baseline_cache import Baseline
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.renames import renamed, renames_in
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult, whole_files
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.values import dataclass, field, replace


@dataclass(frozen=True)
class OldTests:
    selection: Selection | None  # what ran together
    results: list[TestResult] = field(default_factory=list)
    problem: str = ""  # why some may be lacking
    renames: Mapping[str, str] = field(default_factory=dict)
    rewritten: Mapping[str, str] = field(default_factory=dict)  # the files as they were finally run
    mended: list[TestResult] = field(default_factory=list)  # the tests that hold only in those
    renames_used: tuple[str, ...] = ()


def run_old_tests(
    corners: Scheduler, baseline: Baseline, selection: Selection | None, full: bool
) -> OldTests:
    """Tests that only missed a name are run again: in the change's words, and with their files made to load."""
    roles = corners.roles
    if selection == {}:
        return OldTests(selection)
    first, renames = corners.run(Corner.HELD, selection), renames_in(roles)
    missing = [test for test in first.having(TestOutcome.FAILED) if test.missing]
    rewritten = {}
    if missing or _renames_inline_tests(roles, renames):
        rewritten = _rewritten(roles, renames)
    # An inline test or example may bear the very name that was changed.
    reworded = {test.key: replace(test, name=renamed(test.name, renames)) for test in missing}
    together = with_files_of(selection, missing)
    again = corners.run(Corner.HELD, together, rewritten) if rewritten else Report()
    if again.problem or not again.results:
        results, problem = _each_test(roles, first, baseline, full)
        return OldTests(selection, results, problem, renames)

    words = {word for path in rewritten for word in re.findall(r"\w+", roles.change.old_text(path))}
    used = tuple(f"{old} to {new}" for old, new in renames.items() if old in words)
    superseded = {key for key, test in reworded.items() if not test.name or again.about(test)}
    latest = {key: test for key, test in first.results.items() if key not in superseded}
    latest.update(again.results)
    if not used:
        # Nothing was mended for a test that missed no name, so its failure stands.
        latest.update(
            {test.key: test for test in first.tests(TestOutcome.FAILED) if not test.missing}
        )
    results, problem = _each_test(roles, replace(first, results=latest), baseline, full)
    results = [_with_first_cause(test, first) for test in results]
    mended = [
        test
        for test in again.tests(TestOutcome.PASSED)
        if first.outcome(test) is TestOutcome.FAILED
    ]
    return OldTests(together, results, problem, renames, rewritten, mended, used)


def with_files_of(selection: Selection | None, tests: list[TestResult]) -> Selection | None:
    """The selection, with the whole files of these tests."""
    if selection is None:
        return None
    return {**selection, **whole_files(tests)}


def _renames_inline_tests(roles: FileRoles, renames: Mapping[str, str]) -> bool:
    """A renamed function keeps its new examples in the held corner, so nothing there misses the old name."""
    for path in roles.changed(Role.MIXED):
        tests = language_of(path).inline_tests(roles.change.old_text(path))
        if not renames.keys().isdisjoint(re.findall(r"\w+", tests)):
            return True
    return False


def _rewritten(roles: FileRoles, renames: Mapping[str, str]) -> dict[str, str]:
    files = {}
    for path in filter(roles.is_code, roles.changed(Role.TESTS, Role.HARNESS, Role.MIXED)):
        language, old, new = (
            language_of(path),
            roles.change.old_text(path),
            roles.change.new_text(path),
        )
        if roles.by_path[path] is Role.MIXED:
            text = language.merge_inline_tests(new, renamed(old, renames))
        else:
            text = language.make_imports_optional(renamed(old, renames), new)
        if old and text != old:
            files[path] = text
    return files


def _each_test(
    roles: FileRoles, held: Report, baseline: Baseline, full: bool
) -> tuple[list[TestResult], str]:
    """The tests of a file that does not load here are known from the baseline."""
    unloaded = [result for result in held.having(TestOutcome.FAILED) if not result.name]
    base = baseline.observe(None if full or not all(each.file for each in unloaded) else unloaded)
    results = held.tests() + [
        result for result in unloaded if base.outcome(result) is TestOutcome.FAILED
    ]
    for test in base.tests(TestOutcome.PASSED, TestOutcome.FAILED):
        if (here := held.about(test)) and not held.loads(test):
            results.append(here)
        elif not here and full and not held.problem and roles.role(test.file) is Role.TESTS:
            results.append(
                replace(test, outcome=TestOutcome.PASSED)
            )  # generated from source that no longer yields it
    return results, held.problem or base.problem


def _with_first_cause(test: TestResult, first: Report) -> TestResult:
    """Making a file load turns its one clear error into a missing name in each test. The clear one is kept."""
    whole = first.about(test) if test.missing and not first.loads(test) else None
    if whole and (whole.missing.endswith(test.missing) or "module named" in whole.message):
        return replace(test, message=whole.message, missing=whole.missing)
    return test
