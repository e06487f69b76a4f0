"""Which tests a corner must run. The results of the others follow from the gate's."""

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import (
    changed_test_modules,
    edit_of,
    edited_definitions,
    harness_of,
    support_of,
)
from toprope.checks.crossrun.languages.outline import Definition, Effect
from toprope.checks.crossrun.results import Report, Selection, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import join_truncated
from toprope.values import dataclass


@dataclass(frozen=True)
class Selected:
    tests: Selection | None  # None for all
    reasons: tuple[str, ...]  # for the debug log


def _everything(why: str) -> Selected:
    return Selected(None, (f"every test: {why}",))


def for_held(roles: FileRoles, full: bool = False) -> Selected:
    """Select the base's tests that the change may have weakened."""
    if full:
        return _everything("a full run was asked for")
    harness = [*harness_of(roles), *roles.hidden_variables]
    if harness:
        return _everything(f"the harness changed ({join_truncated(harness)})")
    if support_of(roles):
        return _everything(f"data or helpers changed ({join_truncated(support_of(roles))})")
    # Whole files, because a test may fail only on what an earlier one left behind.
    selection: dict[str, frozenset[str]] = {}
    reasons = []
    for path in changed_test_modules(roles):
        if path not in roles.change.tree:
            continue
        touched = sorted(edit_of(roles, path).touched)
        if touched:
            reasons.append(f"{path}: edited or removed: {', '.join(touched)}")
        elif _affects_whole_file(roles, path):
            reasons.append(f"{path}: something that its tests share changed")
        else:
            continue
        selection[path] = frozenset()
    return Selected(selection, tuple(reasons) or ("no test: none of the base's was touched",))


def for_witness(roles: FileRoles, gate: Report, full: bool = False) -> Selected:
    """Select the tests that are new or edited, and so may tell the change from the base."""
    if full:
        return _everything("a full run was asked for")
    if support_of(roles):
        return _everything(f"data or helpers changed ({join_truncated(support_of(roles))})")
    for path in filter(roles.is_code, roles.changed(Role.HARNESS)):
        if _edits_a_fixture(roles, path):
            return _everything(f"a definition in {path} was edited")
    if roles.changed(Role.TESTS) and not all(test.file for test in gate.tests()):
        return _everything("the runner does not say which files its tests are in")
    paths = list(filter(roles.is_code, roles.changed(Role.TESTS, Role.MIXED)))
    if not gate.started:
        present = [path for path in paths if path in roles.change.entries]
        return Selected(dict.fromkeys(present, frozenset()), ("the changed files of tests",))
    edits = {path: edit_of(roles, path) for path in paths}
    names: dict[str, set[str]] = {}
    for test in gate.tests():
        edit = edits.get(test.file)
        if edit and (edit.shared or test.name not in edit.untouched):
            names.setdefault(test.file, set()).add(test.name)
    selection = {path: frozenset(wanted) for path, wanted in names.items()}
    reasons = [f"{path}: {len(wanted)} new or edited" for path, wanted in names.items()]
    return Selected(selection, tuple(reasons) or ("no test: none is new or edited",))


def is_bystander(roles: FileRoles, test: TestResult, selection: Selection | None) -> bool:
    """Return True if the held corner runs a test only to keep the edited ones company."""
    if selection is None:
        return False
    if test.file not in selection:
        return bool(test.name) and test.file not in roles.by_path
    if _affects_whole_file(roles, test.file):
        return False
    return test.name in edit_of(roles, test.file).untouched


def may_hide_shared_state(roles: FileRoles, selection: Selection) -> set[tuple[str, str]]:
    """Return the edits that may hide state shared between files, as files and tests' names.

    The name is empty for an edit to what the file's tests share, such as their set-up.
    """
    found = set()
    for path in selection:
        old = roles.old_outline(path)
        new = roles.new_outline(path)
        if old is None or new is None:
            continue
        edit = edit_of(roles, path)
        for name in edit.touched:
            if name not in new.tests or not _only_checks_more(old.tests[name], new.tests[name]):
                found.add((path, name))
        differing = set(old.statements) ^ set(new.statements)
        changes_set_up = any(statement.effect is Effect.FILE for statement in differing)
        if edit.shared and (changes_set_up or edited_definitions(roles, path)):
            found.add((path, ""))
    return found


def _affects_whole_file(roles: FileRoles, path: str) -> bool:
    edit = edit_of(roles, path)
    if edit.shared or not (edit.untouched or edit.touched):
        return True
    # Inline tests may be of a kind that no outline lists, such as examples in documentation.
    return roles.by_path[path] is Role.MIXED


def _edits_a_fixture(roles: FileRoles, path: str) -> bool:
    is_readable = roles.old_outline(path) and roles.new_outline(path)
    return path in roles.change.tree and bool(is_readable and edited_definitions(roles, path))


def _only_checks_more(old: Definition, new: Definition) -> bool:
    """Return True if a test gained rows or assertions, lost none, and names nothing new."""
    if old.tokens - old.literals != new.tokens - new.literals:
        return False
    if not (old.literals <= new.literals and set(old.assertions) <= set(new.assertions)):
        return False
    return old.literals != new.literals or len(old.assertions) < len(new.assertions)
