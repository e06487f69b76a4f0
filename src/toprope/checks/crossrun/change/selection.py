"""Which tests a corner must run. The others' results follow from the gate's."""

import re

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement
from toprope.checks.crossrun.results import Report, Selection, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.values import dataclass


@dataclass(frozen=True)
class Edit:
    """What happened to one file of tests."""

    touched: frozenset[str] = frozenset()  # the base's tests that were edited or are gone
    untouched: frozenset[str] = frozenset()
    shared: bool = True  # so did something that any of its tests may depend on
    leaks: bool = False  # or that the tests of other files may


def edit_of(roles: FileRoles, path: str) -> Edit:
    old, new = roles.old_outline(path), roles.new_outline(path)
    if old is None or new is None:
        return Edit(leaks=bool(roles.is_code(path)))
    same = frozenset(
        name
        for name, test in old.tests.items()
        if name in new.tests and new.tests[name].form == test.form
    )
    imports = any(
        each.effect is Effect.IMPORT for each in set(new.statements) - set(old.statements)
    )
    leaks = bool(new.leaks - old.leaks) or (imports and roles.source_patches_on_import)
    return Edit(frozenset(old.tests) - same, same, _shared_changed(old, new), leaks)


def _shared_changed(old: Outline, new: Outline) -> bool:
    def identity(statement: Statement) -> tuple[str, str]:
        return statement.group, statement.form

    before, after = set(map(identity, old.statements)), set(map(identity, new.statements))
    common = before & after
    kept = [
        [
            identity(s)
            for s in side.statements
            if s.effect is not Effect.IMPORT and identity(s) in common
        ]
        for side in (old, new)
    ]
    if before - after or kept[0] != kept[1]:
        return True
    used = old.tokens.union(*(statement.binds for statement in old.statements))
    groups = {"", *(f"{s.group}{name}::" for s in old.statements for name in s.binds)}
    groups |= {name.rpartition("::")[0] + "::" for name in old.tests}
    added = [s for s in new.statements if identity(s) not in before and s.group in groups]
    return any(s.effect is Effect.FILE or s.binds & used or _is_inherited(s) for s in added)


def _is_inherited(statement: Statement) -> bool:
    """A new member of an old class may override one that a base class in another file uses."""
    return bool(statement.group and statement.binds)


def harness_of(roles: FileRoles) -> list[str]:
    """The changed files that may reach any test: harness, and test files that act like it."""
    tests = [path for path in roles.changed(Role.TESTS, Role.MIXED) if roles.is_code(path)]
    leaking = [path for path in tests if edit_of(roles, path).leaks and _holds_tests(roles, path)]
    return roles.changed(Role.HARNESS) + roles.hidden_files + ([] if roles.is_isolated else leaking)


def support_of(roles: FileRoles) -> list[str]:
    """The changed data and helpers that tests of the base may use. Which tests cannot be told."""
    modules = [path for path in roles.changed(Role.TESTS, Role.MIXED) if _holds_tests(roles, path)]
    written = "\n".join(
        line for path in modules for line in roles.change.added_lines(path).values()
    )
    others = [path for path in roles.changed(Role.TESTS) if path not in modules]
    support = [path for path in others if not _serves_only_new_tests(roles, path, written)]
    return support + _imported_by_others(
        roles, [path for path in modules if _changes_old_code(roles, path)]
    )


def for_held(roles: FileRoles) -> Selection | None:
    """The base's tests that the change may have bent; None for all."""
    if harness_of(roles) or roles.hidden_variables or support_of(roles):
        return None
    selection = {}
    for path in roles.changed(Role.TESTS, Role.MIXED):
        if path in roles.change.tree and _holds_tests(roles, path):
            edit = edit_of(roles, path)
            if edit.touched or _affects_whole_file(roles, path):
                # The whole file, because a test may fail only on what an earlier one left behind.
                selection[path] = frozenset[str]()
    return selection


def _affects_whole_file(roles: FileRoles, path: str) -> bool:
    edit = edit_of(roles, path)
    return edit.shared or not edit.untouched | edit.touched or _is_inline(roles, path)


def is_bystander(roles: FileRoles, test: TestResult, selection: Selection) -> bool:
    """Whether the held corner runs a test only to keep the edited ones company."""
    if test.file not in selection:
        return bool(test.name) and test.file not in roles.by_path
    if _affects_whole_file(roles, test.file):
        return False
    return test.name in edit_of(roles, test.file).untouched


def for_whole_suite(roles: FileRoles, selection: Selection) -> set[tuple[str, str]]:
    """The edits that may hide state shared between files, each as a file and a test's name.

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
        for statement in set(old.statements) ^ set(new.statements):
            is_set_up = statement.effect is Effect.FILE
            is_edited = statement.effect is Effect.DEFINES and statement in old.statements
            if edit.shared and (is_set_up or is_edited):
                found.add((path, ""))
    return found


def _only_checks_more(old: Definition, new: Definition) -> bool:
    """Whether a test gained rows or assertions, lost none, and names nothing new."""
    if old.tokens - old.literals != new.tokens - new.literals:
        return False
    if not (old.literals <= new.literals and set(old.assertions) <= set(new.assertions)):
        return False
    return old.literals != new.literals or len(old.assertions) < len(new.assertions)


def for_witness(roles: FileRoles, gate: Report) -> Selection | None:
    """The tests that are new or edited, and so may tell the change from the base; None for all."""
    fixtures = [
        path
        for path in roles.changed(Role.HARNESS)
        if path in roles.change.tree and roles.is_code(path)
    ]
    if support_of(roles) or any(_edits_definitions(roles, path) for path in fixtures):
        return None
    if roles.changed(Role.TESTS) and not all(
        test.file for test in gate.tests()
    ):  # any of these may be new
        return None
    edits = {
        path: edit_of(roles, path)
        for path in roles.changed(Role.TESTS, Role.MIXED)
        if roles.is_code(path)
    }
    if not gate.started:
        return {path: frozenset() for path in edits if path in roles.change.entries}
    names: dict[str, set[str]] = {}
    for test in gate.tests():
        if (edit := edits.get(test.file)) and (edit.shared or test.name not in edit.untouched):
            names.setdefault(test.file, set()).add(test.name)
    return {path: frozenset(each) for path, each in names.items()}


def _holds_tests(roles: FileRoles, path: str) -> bool:
    return roles.is_test_module(path) or roles.by_path[path] is Role.MIXED


def _is_inline(roles: FileRoles, path: str) -> bool:
    """Inline tests may be of a kind that no outline lists, such as examples in documentation."""
    return roles.by_path[path] is Role.MIXED


def _changes_old_code(roles: FileRoles, path: str) -> bool:
    edit = edit_of(roles, path)
    return (
        roles.by_path[path] is Role.TESTS
        and path in roles.change.tree
        and (edit.shared or bool(edit.touched))
    )


def _edits_definitions(roles: FileRoles, path: str) -> bool:
    old, new = roles.old_outline(path), roles.new_outline(path)
    return bool(
        old
        and new
        and {s for s in old.statements if s.effect is Effect.DEFINES} - set(new.statements)
    )


def _stem(path: str) -> str:
    return re.sub(r"\.\w+$", "", path.rpartition("/")[2])


def _serves_only_new_tests(roles: FileRoles, path: str, written: str) -> bool:
    if roles.is_code(path) and path in roles.change.entries:
        edit, new = edit_of(roles, path), roles.new_outline(path)
        if edit.leaks or not new:
            return False
        if path in roles.change.tree:
            if _shadows_a_name(roles, path, new):
                return False
            return not edit.shared and not edit.touched and not set(new.tests) - edit.untouched
    # A new file that only new lines name. One named like an old file or folder may take its place.
    stem = _stem(path)
    is_new = path not in roles.change.tree and re.search(rf"\b{re.escape(stem)}\b", written)
    twin = re.compile(rf"(^|/){re.escape(stem)}(/|\.\w+$)").search
    if not is_new:
        return False
    if roles.is_code(path):
        return not any(map(twin, roles.change.tree))
    return not _is_looked_for(roles, path)


def _shadows_a_name(roles: FileRoles, path: str, new: Outline) -> bool:
    """Whether a helper gained a name that a base test uses, in a file that imports all its names."""
    old = roles.old_outline(path) or Outline({})
    added: set[str] = set()
    for statement in set(new.statements) - set(old.statements):
        added |= statement.binds
    imports_all = re.compile(rf"\b{re.escape(_stem(path))}(?: import |::|\.)\*")
    for file in roles.test_files(roles.change.tree):
        text = base_text(roles, file)
        if imports_all.search(text) and not added.isdisjoint(re.findall(r"\w+", text)):
            return True
    return False


def _is_looked_for(roles: FileRoles, path: str) -> bool:
    """Whether the base's tests name a file that the base lacks, such as optional overrides."""
    name = path.rpartition("/")[2]
    if any(other.rpartition("/")[2] == name for other in roles.change.tree):
        return False
    named = re.compile(rf"""["'`/]{re.escape(name)}["'`]""")
    return any(named.search(base_text(roles, file)) for file in roles.test_files(roles.change.tree))


def base_text(roles: FileRoles, path: str) -> str:
    """A file as the base has it. Git is asked only for those that changed."""
    if path in roles.by_path:
        return roles.change.old_text(path)
    return roles.change.new_text(path)


def _edited_names(roles: FileRoles, path: str) -> set[str]:
    """What a file of tests defined for them, and now defines otherwise or not at all."""
    old, new = (
        outline or Outline({}) for outline in (roles.old_outline(path), roles.new_outline(path))
    )
    edited = (s for s in set(old.statements) - set(new.statements) if s.effect is Effect.DEFINES)
    return {name for statement in edited for name in statement.binds}


def _imported_by_others(roles: FileRoles, modules: list[str]) -> list[str]:
    if not modules:
        return []
    found: set[str] = set()
    stems = {_stem(path): path for path in modules}
    # In Go and Java the files of a package share their names without importing them.
    helpers = {path: _edited_names(roles, path) for path in modules if roles.runner.builds_all}
    imports = re.compile(
        rf"(?m)^.*\b(?:import|from|require|use|mod|extends)\b.*?\b({'|'.join(map(re.escape, stems))})\b"
    )
    for path in roles.test_files(roles.change.tree):
        text = base_text(roles, path)
        words = set(re.findall(r"\w+", text)) if helpers else set()
        found |= {module for module, names in helpers.items() if module != path and names & words}
        if any(stem in text for stem in stems):
            found |= {stems[stem] for stem in imports.findall(text)} - {path}
    return sorted(found)
