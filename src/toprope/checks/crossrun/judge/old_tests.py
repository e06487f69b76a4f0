"""The base's tests on the new source, so that each has a result of its own."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.judge.on_base import run_on_base
from toprope.checks.crossrun.judge.renames import renamed, renames_in
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest
from toprope.checks.crossrun.results import (
    Report,
    Selection,
    TestOutcome,
    TestResult,
    with_files_of,
)
from toprope.checks.crossrun.runners.conventions import Role
from toprope.values import dataclass, field, replace

_renames_in = remembered(renames_in)


@dataclass(frozen=True)
class OldTests:
    request: RunRequest  # the run in which they finally ran together
    known_baseline: KnownBaseline
    results: list[TestResult] = field(default_factory=list)
    problem: str = ""  # why some may be lacking
    renames: Mapping[str, str] = field(default_factory=dict)
    mended: list[TestResult] = field(default_factory=list)  # these hold only in rewritten files
    renames_used: tuple[str, ...] = ()
    # The keys of tests that pass as written, and fail only because a namesake was renamed too.
    broken_by_renaming: frozenset[str] = frozenset()


def old_tests(
    matrix: Matrix, roles: FileRoles, selection: Selection | None, full: bool
) -> OldTests:
    """Return the results of the base's tests in the held corner.

    Tests that only missed a name are run again: under the change's names, and with their files
    made to load.
    """
    request = RunRequest(Corner.HELD, selection, "do the base's tests hold?")
    old = OldTests(request, matrix.known_baseline)
    if selection == {}:
        return old
    first = matrix.report(request)
    old = replace(old, renames=_renames_in(roles))
    missing = [test for test in first.having(TestOutcome.FAILED) if test.missing]
    if (missing or _renames_inline_tests(roles, old.renames)) and _rewritten_tests(roles):
        purpose = "do they hold under the new names, with their files made to load?"
        together = with_files_of(selection, missing)
        second = RunRequest(Corner.HELD, together, purpose, _rewritten_tests(roles))
        again = matrix.report(second)
        if again.results and not again.problem:
            old = replace(old, request=second, renames_used=_renames_used(roles, old.renames))
            return _from_both_runs(matrix, roles, old, first, full)
    return _with_each_test(matrix, roles, old, first, full)


def _from_both_runs(
    matrix: Matrix, roles: FileRoles, old: OldTests, first: Report, full: bool
) -> OldTests:
    again = matrix.report(old.request)
    latest = dict(first.results)
    for test in first.having(TestOutcome.FAILED):
        # An inline test or example may bear the very name that was changed.
        reworded = replace(test, name=renamed(test.name, old.renames, test.file))
        if test.missing and (not test.name or again.about(reworded)):
            del latest[test.key]
    old_names = {new: name for name, new in old.renames.items()}
    broken = set()
    for key, test in again.results.items():
        if test.missing in old_names and first.passed(test) and roles.role(test.file) is Role.TESTS:
            broken.add(key)
            continue
        # The assertion that failed is shown as the base wrote it.
        latest[key] = replace(test, expected=renamed(test.expected, old_names, test.file))
    if not old.renames_used:
        # Nothing was mended for a test that missed no name, so its failure stands.
        for test in first.tests(TestOutcome.FAILED):
            if not test.missing:
                latest[test.key] = test
    old = _with_each_test(matrix, roles, old, replace(first, results=latest), full)
    results = [_with_first_cause(test, first) for test in old.results]
    mended = [test for test in again.tests(TestOutcome.PASSED) if first.failed(test)]
    return replace(old, results=results, mended=mended, broken_by_renaming=frozenset(broken))


def _with_each_test(
    matrix: Matrix, roles: FileRoles, old: OldTests, held: Report, full: bool
) -> OldTests:
    """Fill in the results. The tests of a file that does not load are known from the baseline."""
    unloaded = [result for result in held.having(TestOutcome.FAILED) if not result.name]
    known = old.known_baseline
    if full or not all(each.file for each in unloaded):
        base = run_on_base(matrix, None, "which tests did the base have?")
        known = known.after_whole_run(base)
    else:
        base = run_on_base(matrix, unloaded, "which tests are in the files that do not load?")
    results = held.tests() + [result for result in unloaded if base.failed(result)]
    for test in base.tests(TestOutcome.PASSED, TestOutcome.FAILED):
        here = held.about(test)
        if here and not held.loads(test):
            results.append(here)
        elif not here and full and not held.problem and roles.role(test.file) is Role.TESTS:
            # It was generated from source that no longer yields it.
            results.append(replace(test, outcome=TestOutcome.PASSED))
    return replace(old, results=results, problem=held.problem or base.problem, known_baseline=known)


def _with_first_cause(test: TestResult, first: Report) -> TestResult:
    """Give a test the one clear error of its file, which making the file load had hidden."""
    whole = first.about(test)
    if not test.missing or not whole or first.loads(test):
        return test
    says_module = "module named" in whole.message
    if whole.missing.endswith(test.missing) or says_module:
        return replace(test, message=whole.message, missing=whole.missing)
    return test


def _renames_inline_tests(roles: FileRoles, renames: Mapping[str, str]) -> bool:
    """Return True if old inline tests use a renamed name.

    A renamed function keeps its new examples in the held corner, so nothing there would miss it.
    """
    for path in roles.changed(Role.MIXED):
        tests = language_of(path).inline_tests(roles.change.old_text(path))
        if not renames.keys().isdisjoint(re.findall(r"\w+", tests)):
            return True
    return False


@remembered
def _rewritten_tests(roles: FileRoles) -> dict[str, str]:
    """Return the base's changed test code under the new names, with its imports made optional."""
    files = {}
    for path in filter(roles.is_code, roles.changed(Role.TESTS, Role.HARNESS, Role.MIXED)):
        old = roles.change.old_text(path)
        new = roles.change.new_text(path)
        # In a line that the change keeps, an old name means a namesake.
        reworded = renamed(old, _renames_in(roles), path, kept=set(new.split("\n")))
        if roles.by_path[path] is Role.MIXED:
            text = language_of(path).merge_inline_tests(new, reworded)
        else:
            text = language_of(path).make_imports_optional(reworded, new)
        if old and text != old:
            files[path] = text
    return files


def _renames_used(roles: FileRoles, renames: Mapping[str, str]) -> tuple[str, ...]:
    tokens = set()
    for path in _rewritten_tests(roles):
        tokens.update(re.findall(r"\w+", roles.change.old_text(path)))
    return tuple(f"{old} to {new}" for old, new in renames.items() if old in tokens)
