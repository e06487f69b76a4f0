"""Source that was only respelled, and tests that fail on the base only for that."""

import re
from collections import Counter
from collections.abc import Mapping

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.change.files import Text
from toprope.checks.crossrun.change.parsed import Reading
from toprope.checks.crossrun.following.shifts import definers, moves_in
from toprope.checks.crossrun.hollow.functions import old_functions
from toprope.checks.crossrun.judge.matching import definition_of
from toprope.checks.crossrun.judge.renames import module_parts, renamed, renames_in
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Effect, Outline
from toprope.checks.crossrun.languages.wiring import wiring_of
from toprope.checks.crossrun.results import TestResult

# A comment that a compiler, a bundler or the system acts on.
_DIRECTIVE = r"(?m)//go:.*|// \+build.*|@jsx.*|^#!.*"
# The form of an import that binds names which an outline lists, in Python and in JavaScript.
_IMPORTS_NAMES = r"Import(From)?\((?!.*'\*')|import (?!\")"


def is_only_respelled(roles: FileRoles) -> bool:
    """Return True if the source differs only in prose, comments, layout, names and places."""
    change = roles.change
    if not all(_is_readable_code(roles, path) for path in roles.non_prose):
        return False
    renames = _harmless_renames(roles)
    old = {}
    new = {}
    for path in roles.non_prose:
        if path in change.tree:
            old[renamed(path, renames)] = renamed(change.old_text(path), renames, path)
        if path in change.entries:
            new[path] = change.new_text(path)
    if not moves_in(roles):
        if old.keys() != new.keys():
            return False
        return all(_forms(path, old[path]) == _forms(path, new[path]) for path in old)

    old_code, old_imports = _pooled(old)
    new_code, new_imports = _pooled(new)
    own_names = set(definers(roles, change.new_text))
    rerouted = old_imports ^ new_imports
    return old_code == new_code and all(names <= own_names for names, _ in rerouted)


def misses_only_a_new_spelling(roles: FileRoles, witness: TestResult) -> bool:
    """Return True for a test that the base had, and that misses only a renamed or moved name."""
    written = definition_of(witness, roles, old=False)
    if not witness.missing or not written or written.form not in _old_forms(roles):
        return False
    respelled = set(renames_in(roles).values())
    for name, (_, destination) in moves_in(roles).items():
        respelled |= {name, module_parts(destination)[-1]}
    # A test that waited on the base for new code is a witness of it.
    if (written.tokens & _new_names(roles)) - respelled:
        return False
    return not respelled.isdisjoint(re.findall(r"\w+", witness.missing))


def _is_readable_code(roles: FileRoles, path: str) -> bool:
    change = roles.change
    if path not in roles.code or not wiring_of(path):
        return False
    if change.read_old(path).problem or change.read_new(path).problem:
        return False
    entries = filter(None, (change.tree.get(path), change.entries.get(path)))
    return len({entry.split()[0] for entry in entries}) == 1  # its mode is the same


def _harmless_renames(roles: FileRoles) -> dict[str, str]:
    """Return the renames, less those of what a framework or an interface may call by name."""
    renames = dict(renames_in(roles))
    for function in old_functions(roles):
        if function.name in renames and function.faults.may_be_called_unnamed(function.node):
            del renames[function.name]
    return renames


def _forms(path: str, text: str) -> list[str]:
    wiring = wiring_of(path)
    root = language_of(path).syntax_tree(text)
    if not wiring or not root or root.has_error:
        return [text]
    return wiring.forms(root, text) + re.findall(_DIRECTIVE, text)


def _pooled(files: Mapping[str, str]) -> tuple[Counter[str], set[tuple[frozenset[str], str]]]:
    """Return the statements of these files, and apart from those each import with its names."""
    code: Counter[str] = Counter()
    imports = set()
    for path, text in files.items():
        code.update(form for form in _forms(path, text) if not re.match(_IMPORTS_NAMES, form))
        for statement in _outline(path, text).statements:
            if statement.effect is Effect.IMPORT:
                imports.add((statement.binds, statement.form))
    return code, imports


@remembered
def _old_forms(roles: FileRoles) -> set[str]:
    """Return the code of the base's tests in the changed files, under the new names."""
    forms = set()
    for path in roles.test_files(roles.by_path):
        text = renamed(roles.change.old_text(path), renames_in(roles), path)
        forms |= {test.form for test in _outline(path, text).tests.values()}
    return forms


@remembered
def _new_names(roles: FileRoles) -> set[str]:
    """Return the words that the changed source has gained."""
    old = "\n".join(map(roles.change.old_text, roles.code))
    new = "\n".join(map(roles.change.new_text, roles.code))
    return set(re.findall(r"\w+", new)) - set(re.findall(r"\w+", old))


def _outline(path: str, text: str) -> Outline:
    return Reading(path, Text(text)).outline or Outline({})
