"""Changed code that the static checks could not read, and what the verdict says about it."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages.protocol import NO_PARSER
from toprope.checks.crossrun.results import TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, join_truncated
from toprope.values import dataclass

MOST_FILES_NAMED = 8
_MODE_LENGTH = len("100644 ")  # an entry is a mode and then a blob id


@dataclass(frozen=True)
class Unreadable:
    """A changed file or folder of code, one version of which could not be read."""

    path: str
    problem: str
    holds_old_tests: bool = False  # the base has it too, and the runner runs tests from it
    versions: tuple[str, str] = ("", "")  # its entries in the base and in the work tree
    edit: str = ""


def find_unreadable(roles: FileRoles, results: Iterable[TestResult]) -> list[Unreadable]:
    """Return the changed code that cannot be read. `results` show which files hold tests."""
    change = roles.change
    places = {result.file for result in results}
    found = []
    for folder in change.environments:
        problem = "it is taken for installed packages; list it in .gitignore"
        found.append(Unreadable(f"{folder}/", problem))
    for path in filter(change.is_submodule, change.paths):
        found.append(Unreadable(path, "it is a repository of its own"))
    for path in filter(roles.is_code, change.paths):
        has_tests = _has_tests(roles, path, places)
        problem = _problem(roles, path, has_tests)
        if not problem:
            continue
        old = change.tree.get(path, "")
        new = change.entries.get(path, "")
        # Source whose inline tests were found, and found unchanged, has weakened none of them.
        tests_are_same = roles.by_path[path] is Role.SOURCE and roles.new_outline(path) is not None
        only_mode_changed = old[_MODE_LENGTH:] == new[_MODE_LENGTH:]
        holds_old_tests = has_tests and bool(old) and not tests_are_same and not only_mode_changed
        edit = ""
        if holds_old_tests:
            edit = change.diff(path)
        found.append(Unreadable(path, problem, holds_old_tests, (old, new), edit))
    return found


def judge_unreadable(files: Sequence[Unreadable], gate_passed: bool) -> Iterator[Reason | Notice]:
    """Yield a reason for each unreadable edit to the base's tests, and notices for other files.

    Two such edits are only noted: one that the failing gate already sends back to the agent, and
    one in a language that toprope never reads, where a person would have to approve every edit.
    """
    noted: dict[str, list[str]] = {}
    for file in files:
        if file.holds_old_tests and gate_passed and file.problem != NO_PARSER:
            message = (
                f"whether its tests still check what they did could not be read: {file.problem}"
            )
            reason = Reason(
                Code.CROSSRUN_UNAVAILABLE, file.path, message, edit=file.edit, path=file.path
            )
            yield reason.about("unreadable", file.versions)
        else:
            noted.setdefault(file.problem, []).append(file.path)
    for problem, paths in noted.items():
        names = join_truncated(paths, MOST_FILES_NAMED)
        yield Notice(
            NoticeCode.UNREADABLE, f"the checks that read code were not made for {names}: {problem}"
        )


def _has_tests(roles: FileRoles, path: str, places: Collection[str]) -> bool:
    """Return True if the runner takes tests from a file, or may do so."""
    if path in places:
        return True
    # Some runners name only a test's package, or no place at all.
    may_be_unnamed = "" in places or path.rpartition("/")[0] in places
    return may_be_unnamed and roles.is_test_module(path) and not roles.is_data(path)


def _problem(roles: FileRoles, path: str, has_tests: bool) -> str:
    """Return why a check that needs to read this file cannot, or nothing if all can."""
    role = roles.by_path[path]
    if role is Role.TESTS and not has_tests and roles.is_data(path):
        return ""  # a sample for the tests to read may be broken on purpose
    new = roles.new_reading(path)
    if role in (Role.SOURCE, Role.MIXED) and new.shortcuts_problem():
        return new.shortcuts_problem()
    is_gone = path not in roles.change.entries  # it may have held tests, whatever its name
    if role is Role.SOURCE and not has_tests and not is_gone:
        return ""
    if new.outline_problem():
        return new.outline_problem()
    old_problem = roles.old_reading(path).outline_problem()
    if old_problem in ("", NO_PARSER):
        return old_problem
    return f"on the base, {old_problem}"
