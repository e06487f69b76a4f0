"""Whether a test of the base that is gone lives on: moved, renamed, renumbered, merged or split."""

import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role

MOST_OF_IT = 0.6
NEARLY_ALL = 0.75
_NOT_SOURCE = (
    r"(?i:_?(assert|expect(?!ed)|raises|approx|warns|(strict|deep)*equal$|errorf?$|fatalf?$))"
    r"|to(Be|Equal|StrictEqual|Have|Throw|Match|Contain|Satisfy|Return|String$|Fixed$)"
)
_BUILT_IN = {
    "len",
    "str",
    "int",
    "list",
    "dict",
    "set",
    "tuple",
    "range",
    "sorted",
    "isinstance",
    "repr",
    "print",
}

Function = tuple[str, str]  # a test's file and name


def last_part(name: str) -> str:
    return name.rpartition("::")[2]


def definition_of(test: TestResult, roles: FileRoles, old: bool) -> Definition | None:
    """A test as one side wrote it."""
    return whereabouts(test, roles, old)[1]


def whereabouts(test: TestResult, roles: FileRoles, old: bool) -> tuple[str, Definition | None]:
    """The file that defines a test, and how. An inherited test is sought in its own file, then in the changed ones."""
    outline_of = roles.old_outline if old else roles.new_outline
    own = outline_of(test.file) if roles.is_code(test.file) else None
    if own and test.name in own.tests:
        return test.file, own.tests[test.name]
    if "::" in test.name and own:
        for path in (test.file, *filter(roles.is_code, roles.changed(Role.TESTS))):
            is_related = (
                path == test.file or not roles.is_test_module(path) or _is_imported(path, own)
            )
            for name, found in (
                outline.tests.items() if is_related and (outline := outline_of(path)) else ()
            ):
                if last_part(name) == last_part(test.name):
                    return path, found
    return test.file, None


def _is_imported(path: str, by: Outline) -> bool:
    stem = path.rpartition("/")[2].partition(".")[0]
    return any(each.effect is Effect.IMPORT and stem in each.form for each in by.statements)


def source_calls(test: Definition) -> frozenset[str]:
    return frozenset(name for name in test.calls - _BUILT_IN if not re.match(_NOT_SOURCE, name))


class Matcher:
    def __init__(
        self, roles: FileRoles, gate: Report, base: Iterable[TestResult], renames: Mapping[str, str]
    ) -> None:
        self._roles, self._renames = roles, renames
        self._before, self._now = (
            _by_function(base),
            _by_function(gate.tests(TestOutcome.PASSED, TestOutcome.FAILED)),
        )
        self._taken: set[Function] = set()
        self._found: dict[Function, list[Function]] = {}

    def of(self, test: TestResult) -> list[TestResult]:
        """The tests of the change that stand for this one."""
        own = (test.file, test.name)
        if own not in self._found:
            self._found[own] = [own] * (own in self._now) + self._successors(test, own in self._now)
        rows = [row for function in self._found[own] for row in self._now[function]]
        if same := [row for row in rows if row.params == test.params]:
            return same
        if not test.params or any(not row.params for row in rows):
            return rows
        # Rows are renumbered and respelled by an edit, so only their number can show that one was dropped.
        before, after = ({row.params for row in side} for side in (self._before.get(own, ()), rows))
        return (
            [row for row in rows if row.params not in before]
            if len(after - before) >= len(before - after)
            else []
        )

    def is_new(self, test: TestResult) -> bool:
        """Whether the base had no such test, or no such row of it."""
        function = (test.file, test.name)
        return self._is_new(function) or all(
            row.params != test.params for row in self._before.get(function, [test])
        )

    def _successors(self, test: TestResult, lives_on: bool) -> list[Function]:
        old = definition_of(test, self._roles, old=True)
        if old is None:
            return [] if lives_on else self._namesake(test)
        if same := [
            function for function in self._by_form.get(old.form, ()) if self._is_new(function)
        ]:
            return same
        others = [
            (f, new)
            for f, new in self._candidates.items()
            if f != (test.file, test.name) and self._can_stand_for(old, f, new)
        ]
        if holding := [function for function, new in others if self._holds(old, function, new)]:
            return holding
        for function, new in others if not lives_on else ():
            if (
                self._is_new(function)
                and function not in self._taken
                and self._resembles(test, old, function, new)
            ):
                self._taken.add(function)
                return [function]
        return []

    def _only_renamed(self, test: TestResult, function: Function) -> bool:
        """Whether the lines after the new name are those that came after the old one."""

        def lines_after(name: str, text: str) -> list[str]:
            return (
                "\n".join(text.partition(last_part(name))[2].split("\n")[:4])
                .partition("\n\n")[0]
                .split()
            )

        change = self._roles.change
        before = (
            lines_after(test.name, change.old_text(test.file)) if test.file and function[0] else []
        )
        return bool(before) and before == lines_after(function[1], change.new_text(function[0]))

    def _namesake(self, test: TestResult) -> list[Function]:
        """With no code to compare, a new test of the same or nearly the same name."""
        for function in filter(self._is_new, self._now):
            alike = (
                function[0] == test.file
                and SequenceMatcher(None, function[1], test.name).ratio() >= NEARLY_ALL
            )
            alike = (
                alike
                or last_part(function[1]) == last_part(test.name)
                or self._only_renamed(test, function)
            )
            if function not in self._taken and alike:
                self._taken.add(function)
                return [function]
        return []

    def _is_new(self, function: Function) -> bool:
        if function in self._before:
            return False
        outline = (
            self._roles.old_outline(function[0]) if function[0] in self._roles.by_path else None
        )
        return not (outline and function[1] in outline.tests) and (
            function[0] in self._roles.by_path or self._whole
        )

    @cached_property
    def _whole(self) -> bool:
        """Whether the base's tests are known beyond the changed files."""
        return any(file not in self._roles.by_path for file, _ in self._before)

    @cached_property
    def _candidates(self) -> dict[Function, Definition]:
        near = [
            function
            for function in self._now
            if function[0] in self._roles.by_path or self._is_new(function)
        ]
        found = {
            function: definition_of(self._now[function][0], self._roles, old=False)
            for function in near
        }
        return {function: definition for function, definition in found.items() if definition}

    @cached_property
    def _by_form(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function, definition in self._candidates.items():
            found.setdefault(definition.form, []).append(function)
        return found

    def _renamed(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(self._renames.get(word, word) for word in words)

    def _reach(self, function: Function, new: Definition) -> frozenset[str]:
        """A test's words, with those of the constants, fixtures and helpers that it names."""
        own = (self._roles.new_outline(function[0]) or Outline({})).statements
        return new.tokens.union(
            *(each.tokens for each in (*own, *self._shared) if each.binds & new.tokens)
        )

    @cached_property
    def _shared(self) -> list[Statement]:
        roles = self._roles
        helpers = [
            path for path in roles.test_files(roles.by_path) if not roles.is_test_module(path)
        ]
        return [
            each
            for outline in map(roles.new_outline, helpers)
            if outline
            for each in outline.statements
        ]

    def _can_stand_for(self, old: Definition, function: Function, new: Definition) -> bool:
        calls = self._renamed(source_calls(old))
        asserts = new.assertions or not old.assertions or source_calls(new) - calls
        return bool(asserts) and _share(calls, self._reach(function, new)) >= MOST_OF_IT

    def _holds(self, old: Definition, function: Function, new: Definition) -> bool:
        """Whether the old test's words are in the new one. A test that the base had too must have them all."""
        reach = self._reach(function, new)
        least = MOST_OF_IT if self._is_new(function) else 1
        return (
            _share(self._renamed(old.tokens), reach) >= least
            and _share(old.literals, reach) >= least / 2
        )

    def _resembles(
        self, test: TestResult, old: Definition, function: Function, new: Definition
    ) -> bool:
        """Whether it is the same test with other values, or has much of the same name and code."""
        before, after = self._renamed(old.tokens - old.literals), new.tokens - new.literals
        titles = [
            frozenset(re.findall(r"[a-z]+|\d+", last_part(name).lower())) - {"test"}
            for name in (test.name, function[1])
        ]
        same_code = min(_share(before, after), _share(after, before)) >= NEARLY_ALL
        return same_code or (_share(*titles) >= 0.5 and _share(before, after) >= 0.5)


def _share(words: frozenset[str], among: frozenset[str]) -> float:
    return len(words & among) / len(words) if words else 1


def _by_function(tests: Iterable[TestResult]) -> dict[Function, list[TestResult]]:
    found: dict[Function, list[TestResult]] = {}
    for test in tests:
        found.setdefault((test.file, test.name), []).append(test)
    return found
