"""Whether a test that is gone tested nothing but private code that is gone too.

Such a test gets a notice rather than a reason, so the guess leans towards no: any sign that the
test used other source counts. It still misses source that a test reaches without naming it.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import base_text
from toprope.checks.crossrun.judge.matching import source_calls, whereabouts
from toprope.checks.crossrun.judge.renames import defined_names, module_parts
from toprope.checks.crossrun.judge.weakened import Fate, WeakenedTest
from toprope.checks.crossrun.languages import language_of, vocabulary_of
from toprope.checks.crossrun.languages.outline import Definition, Effect, Statement
from toprope.checks.crossrun.results import TestOutcome
from toprope.checks.crossrun.runners.conventions import Role


class PrivateCode:
    def __init__(self, roles: FileRoles) -> None:
        self._roles = roles
        self._change = roles.change

    def explains(self, weakened: WeakenedTest) -> bool:
        """Return True if a test passed on the base, and used only private code that is gone."""
        test = weakened.test
        if not self._roles.code or not test.missing:
            return False
        if weakened.now is not Fate.GONE or weakened.on_base is not TestOutcome.PASSED:
            return False
        lost = test.missing.rpartition(".")[2]
        if lost in self._still_defined or not self._is_private(test.missing):
            return False
        path, definition = whereabouts(test, self._roles, old=True)
        if definition is None:
            return False

        names, calls = self._used_by(definition, path, lost)
        if names & vocabulary_of(path).starts_a_program:  # which may run any of the source
            return False
        if names & self._remaining_globals or calls & self._remaining_methods:
            return False
        if not all(map(self._is_private, calls & self._relative_imports(path))):
            return False
        return not self._names_public_code(names, test.missing)

    def _used_by(self, test: Definition, path: str, lost: str) -> tuple[set[str], set[str]]:
        """Return the names that a test uses and those that it may call, also through helpers."""
        names = set(test.tokens - test.literals)
        calls = set(source_calls(test))
        unread = self._statements(path) + self._shared_statements
        while True:
            used = [each for each in unread if _is_used(each, names)]
            if not used:
                break
            unread = [each for each in unread if not _is_used(each, names)]
            for statement in used:
                names |= statement.tokens
                calls |= statement.tokens

        text = base_text(self._roles, path)
        for original, alias in sorted(_matches(vocabulary_of(path).import_alias, text)):
            if alias in names:
                names.add(original)
        names -= _coincidental_names(path, text, lost) - calls
        return names, calls

    def _names_public_code(self, names: set[str], missing: str) -> bool:
        """Return True if any of these names was public in the changed source of the base."""
        for path in self._roles.code:
            if self._is_lost_private_module(path, missing):
                continue  # all its names were private, however they were spelled
            defined = _captured(vocabulary_of(path).global_names, self._change.old_text(path))
            if not all(map(self._is_private, names & defined)):
                return True
        return False

    def _is_lost_private_module(self, path: str, missing: str) -> bool:
        """Return True if a file was deleted as part of the private module that is missing."""
        if path in self._change.entries:
            return False
        common = set(module_parts(path)).intersection(re.split(r"\W", missing))
        return any(map(self._is_private, common))

    def _relative_imports(self, path: str) -> set[str]:
        """Return what a test file takes from the project's modules, under names of its choosing."""
        is_relative = re.compile(vocabulary_of(path).relative_import).search
        found: set[str] = set()
        for statement in self._statements(path):
            if statement.effect is Effect.IMPORT and is_relative(statement.form):
                found |= statement.binds
        return found

    def _statements(self, path: str) -> list[Statement]:
        outline = self._roles.old_outline(path)
        if outline is None:
            return []
        return list(outline.statements)

    @cached_property
    def _shared_statements(self) -> list[Statement]:
        """Return the base's fixtures and helpers. In a compiled package any test file has some."""
        roles = self._roles
        paths = roles.test_files(self._change.tree)
        if not roles.runner.tests_share_names:
            paths = [path for path in paths if not roles.is_test_module(path)]
        self._change.prefetch_old(paths)
        found = []
        for path in paths:
            found += [each for each in self._statements(path) if each.binds]
        return found

    def _is_private(self, name: str) -> bool:
        return language_of(self._roles.code[0]).is_private(name, self._old_code)

    @cached_property
    def _old_code(self) -> str:
        return "\n".join(map(self._change.old_text, self._roles.code))

    @cached_property
    def _still_defined(self) -> set[str]:
        return defined_names(self._roles.code, self._change.new_text)

    @cached_property
    def _remaining_source(self) -> dict[str, str]:
        """Return the text of each source file that the change has, whether it changed or not."""
        texts = {}
        for path in filter(self._roles.is_code, self._change.entries):
            if self._roles.role(path) is Role.SOURCE:
                texts[path] = self._change.new_text(path)
        return texts

    @cached_property
    def _remaining_globals(self) -> set[str]:
        found: set[str] = set()
        for path, text in self._remaining_source.items():
            vocabulary = vocabulary_of(path)
            found |= _captured([*vocabulary.global_names, vocabulary.constant], text)
        return found

    @cached_property
    def _remaining_methods(self) -> set[str]:
        found: set[str] = set()
        for path, text in self._remaining_source.items():
            vocabulary = vocabulary_of(path)
            found |= _captured([vocabulary.routine, *vocabulary.methods], text)
        return found


def _is_used(statement: Statement, names: set[str]) -> bool:
    """Return True if a test names this helper or fixture, or something that this set-up makes."""
    if statement.effect is Effect.IMPORT:
        return False
    if statement.effect is Effect.FILE and statement.tokens & names:
        return True
    return bool(statement.binds & names)


def _coincidental_names(path: str, text: str, lost: str) -> frozenset[str]:
    """Return the names in a test file that are no use of their namesakes in the source.

    Those are its local variables, and the classes or modules that it takes the lost name from.
    """
    vocabulary = vocabulary_of(path)
    access = f"(?:{vocabulary.member_access})"
    variables = _matches(vocabulary.local_variable, text)
    members = _matches(rf"{access}(\w+)", text)
    owners = _matches(rf"\b(\w+){access}{re.escape(lost)}\b", text)
    return (variables - members) | owners


def _captured(patterns: Iterable[str], text: str) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        found.update(_matches(pattern, text))
    return found


@lru_cache(maxsize=256)  # each test that is gone searches the same files
def _matches(pattern: str, text: str) -> frozenset[Any]:
    return frozenset(re.findall(pattern, text))
