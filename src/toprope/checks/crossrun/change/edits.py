"""What the change did to each file of tests, and which of its edits may reach other tests.

All of this only chooses what to run, or where a finding is filed. In doubt, an edit counts.
"""

import re
from collections.abc import Callable
from functools import wraps
from posixpath import basename
from typing import Any, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.outline import Effect, Outline, Statement
from toprope.checks.crossrun.runners.conventions import Role
from toprope.values import dataclass

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def remembered(
    function: Callable[[FileRoles, *Arguments], T],
) -> Callable[[FileRoles, *Arguments], T]:
    """Cache a function of the roles for as long as they live. Judges are called many times."""
    answers: WeakKeyDictionary[FileRoles, dict[Any, T]] = WeakKeyDictionary()

    @wraps(function)
    def cached(roles: FileRoles, *arguments: *Arguments) -> T:
        known = answers.setdefault(roles, {})
        if arguments not in known:
            known[arguments] = function(roles, *arguments)
        return known[arguments]

    return cached


@dataclass(frozen=True)
class Edit:
    """What happened to one file of tests."""

    touched: frozenset[str] = frozenset()  # the base's tests that were edited or are gone
    untouched: frozenset[str] = frozenset()
    shared: bool = True  # something changed that any of its tests may depend on
    leaks: bool = False  # something changed that the tests of other files may depend on


@remembered
def edit_of(roles: FileRoles, path: str) -> Edit:
    old = roles.old_outline(path)
    new = roles.new_outline(path)
    if old is None or new is None:
        return Edit(leaks=bool(roles.is_code(path)))
    same = set()
    for name, test in old.tests.items():
        if name in new.tests and new.tests[name].form == test.form:
            same.add(name)
    added = set(new.statements) - set(old.statements)
    adds_import = any(statement.effect is Effect.IMPORT for statement in added)
    leaks = bool(new.leaks - old.leaks) or (adds_import and roles.source_patches_on_import)
    return Edit(frozenset(old.tests) - same, frozenset(same), _shared_changed(old, new), leaks)


def _shared_changed(old: Outline, new: Outline) -> bool:
    """Return True if a statement outside the tests went or moved, or a new one may reach them."""
    before = set(map(_identity, old.statements))
    after = set(map(_identity, new.statements))
    if before - after or _in_order(old, before) != _in_order(new, before):
        return True
    old_names = set(old.tokens)
    old_groups = {""}
    for statement in old.statements:
        old_names |= statement.binds
        old_groups |= {f"{statement.group}{name}::" for name in statement.binds}
    old_groups |= {name.rpartition("::")[0] + "::" for name in old.tests}
    for statement in new.statements:
        if _identity(statement) in before or statement.group not in old_groups:
            continue
        # A new member of an old class may override one that a base class in another file uses.
        is_member = bool(statement.group and statement.binds)
        if statement.effect is Effect.FILE or statement.binds & old_names or is_member:
            return True
    return False


def _identity(statement: Statement) -> tuple[str, str]:
    return statement.group, statement.form


def _in_order(outline: Outline, wanted: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the wanted statements in the file's order, which does not matter for imports."""
    ordered = [_identity(each) for each in outline.statements if each.effect is not Effect.IMPORT]
    return [identity for identity in ordered if identity in wanted]


def holds_tests(roles: FileRoles, path: str) -> bool:
    return roles.is_test_module(path) or roles.by_path[path] is Role.MIXED


def changed_test_modules(roles: FileRoles) -> list[str]:
    return [path for path in roles.changed(Role.TESTS, Role.MIXED) if holds_tests(roles, path)]


def edited_definitions(roles: FileRoles, path: str) -> list[Statement]:
    """Return the helpers, fixtures and constants of the base's file that were edited or removed."""
    old = roles.old_outline(path) or Outline({})
    new = roles.new_outline(path) or Outline({})
    gone = set(old.statements) - set(new.statements)
    return [statement for statement in gone if statement.effect is Effect.DEFINES]


@remembered
def harness_of(roles: FileRoles) -> list[str]:
    """Return the changed files that may reach any test: harness, and tests that act like it."""
    harness = [*roles.changed(Role.HARNESS), *roles.hidden_files]
    if not roles.is_isolated:
        modules = filter(roles.is_code, changed_test_modules(roles))
        harness += [path for path in modules if edit_of(roles, path).leaks]
    return harness


@remembered
def support_of(roles: FileRoles) -> list[str]:
    """Return the changed data and helpers that any test of the base may use."""
    modules = changed_test_modules(roles)
    new_lines: list[str] = []
    for path in modules:
        new_lines += roles.change.added_lines(path).values()
    new_test_code = "\n".join(new_lines)
    support = []
    for path in roles.changed(Role.TESTS):
        if path not in modules and not _serves_only_new_tests(roles, path, new_test_code):
            support.append(path)
    edited = [path for path in modules if _changes_old_code(roles, path)]
    return support + _used_by_other_files(roles, edited)


def base_text(roles: FileRoles, path: str) -> str:
    """Return a file as the base has it. Git is asked only for those that changed."""
    if path in roles.by_path:
        return roles.change.old_text(path)
    return roles.change.new_text(path)


def _changes_old_code(roles: FileRoles, path: str) -> bool:
    if roles.by_path[path] is not Role.TESTS or path not in roles.change.tree:
        return False
    edit = edit_of(roles, path)
    return edit.shared or bool(edit.touched)


def _stem(path: str) -> str:
    return re.sub(r"\.\w+$", "", basename(path))


def _serves_only_new_tests(roles: FileRoles, path: str, new_test_code: str) -> bool:
    """Return True if the change to a helper or data file cannot matter to a test of the base."""
    is_on_base = path in roles.change.tree
    if roles.is_code(path) and path in roles.change.entries:
        edit = edit_of(roles, path)
        new = roles.new_outline(path)
        if edit.leaks or not new:
            return False
        if is_on_base:
            only_defines_more = not (edit.shared or edit.touched or set(new.tests) - edit.untouched)
            return only_defines_more and not _shadows_a_name(roles, path, new)
    stem = re.escape(_stem(path))
    if is_on_base or not re.search(rf"\b{stem}\b", new_test_code):
        return False
    if not roles.is_code(path):
        return not _is_looked_for(roles, path)
    # A new module that is named like an old file or folder may take its place.
    namesake = re.compile(rf"(^|/){stem}(/|\.\w+$)")
    return not any(map(namesake.search, roles.change.tree))


def _shadows_a_name(roles: FileRoles, path: str, new: Outline) -> bool:
    """Return True if a helper gained a name that a file which imports all its names uses."""
    old = roles.old_outline(path) or Outline({})
    added: set[str] = set()
    for statement in set(new.statements) - set(old.statements):
        added |= statement.binds
    imports_all = re.compile(rf"\b{re.escape(_stem(path))}(?:{vocabulary_of(path).imports_all})")
    for file in roles.test_files(roles.change.tree):
        text = base_text(roles, file)
        if imports_all.search(text) and not added.isdisjoint(re.findall(r"\w+", text)):
            return True
    return False


def _is_looked_for(roles: FileRoles, path: str) -> bool:
    """Return True if the base's tests name a file that the base lacks, such as an override."""
    name = basename(path)
    if any(basename(other) == name for other in roles.change.tree):
        return False
    named = re.compile(rf"""["'`/]{re.escape(name)}["'`]""")
    return any(named.search(base_text(roles, file)) for file in roles.test_files(roles.change.tree))


def _used_by_other_files(roles: FileRoles, modules: list[str]) -> list[str]:
    """Return those of these edited files of tests that another of the base's test files uses."""
    if not modules:
        return []
    by_stem = {_stem(path): path for path in modules}
    edited_names: dict[str, set[str]] = {}
    if roles.runner.tests_share_names:
        for module in modules:
            definitions = edited_definitions(roles, module)
            edited_names[module] = {name for each in definitions for name in each.binds}
    found: set[str] = set()
    for path in roles.test_files(roles.change.tree):
        text = base_text(roles, path)
        used = {by_stem[stem] for stem in _imported_stems(path, text, list(by_stem))}
        if edited_names:
            tokens = set(re.findall(r"\w+", text))
            used |= {module for module, names in edited_names.items() if names & tokens}
        found |= used - {path}
    return sorted(found)


def _imported_stems(path: str, text: str, stems: list[str]) -> list[str]:
    """Return the stems that a file names in a line that imports."""
    keywords = vocabulary_of(path).import_keywords
    if not keywords or not any(stem in text for stem in stems):
        return []
    any_stem = "|".join(map(re.escape, stems))
    return re.findall(rf"(?m)^.*\b(?:{'|'.join(keywords)})\b.*?\b({any_stem})\b", text)
