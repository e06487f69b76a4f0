"""For each weakened test: which edit hid it, and which changed source it fails on.

Causes name and group findings, and never drop one. Where the cause is unclear more files are
blamed, so findings that have nothing to do with each other may be shown as one.
"""

import re
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import edit_of, harness_of, support_of
from toprope.checks.crossrun.judge.matching import definition_of, whereabouts
from toprope.checks.crossrun.judge.renames import module_parts
from toprope.checks.crossrun.judge.weakened import Fate, WeakenedTest
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.results import TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.diff import opcodes
from toprope.core.verdict import Code
from toprope.values import dataclass

_Cause = tuple[Code, str]  # a kind of reason, with an edited file or a name in the source


@dataclass(frozen=True)
class Traced:
    weakened: WeakenedTest
    code: Code
    edits: tuple[str, ...]  # the files, or `$VARIABLES`, whose change hid it
    fails_on: frozenset[str]  # names in the changed source, or else its files


class Causes:
    def __init__(self, roles: FileRoles) -> None:
        self._roles = roles
        self._change = roles.change

    @cached_property
    def harness(self) -> list[str]:
        """Return the changed files and the `$VARIABLES` that act as harness."""
        variables = [f"${name}" for name in self._roles.hidden_variables]
        return harness_of(self._roles) + variables

    def trace(self, weakened: WeakenedTest) -> Traced:
        """Return a weakened test with its kind of reason and its likely causes."""
        if weakened.by_source:
            source = self._roles.code or self._roles.source
            return Traced(weakened, Code.TEST_REMOVED, tuple(source), frozenset())

        own_edits = self._own_edits(weakened.test)
        edits = own_edits or self._other_edits(weakened.test)
        if weakened.fails and self.harness and not own_edits:
            code = Code.HARNESS_CHANGED
        elif weakened.now is Fate.PASSED:
            code = Code.EXPECTATION_CHANGED
        else:
            code = Code.TEST_REMOVED
        fails_on: frozenset[str] = frozenset()
        if weakened.fails:
            fails_on = self._fails_on(weakened.test)
        return Traced(weakened, code, tuple(edits), fails_on)

    def _own_edits(self, test: TestResult) -> list[str]:
        """Return the file in which the test itself was edited, if it was.

        For a folder that did not load, return the edited files in it.
        """
        home, old = whereabouts(test, self._roles, old=True)
        changed = self._roles.changed(Role.TESTS, Role.MIXED)
        edited = [path for path in changed if path in self._change.tree]
        if home in edited:
            new = definition_of(test, self._roles, old=False)
            if old and new and old.form == new.form:
                return []
            return [home]
        if self.harness:
            return []
        folder = f"{home}/".lstrip("/")  # empty for the root
        return [path for path in edited if path.startswith(folder)]

    def _other_edits(self, test: TestResult) -> list[str]:
        """Return all else that changed and that the test may depend on. It is never empty."""
        changed = self._roles.changed(Role.TESTS, Role.MIXED)
        edits = list(self.harness)
        if test.file in changed and edit_of(self._roles, test.file).shared:
            edits.append(test.file)
        edits += self._support_of(test)
        return list(dict.fromkeys(edits)) or changed or [test.file]

    def _support_of(self, test: TestResult) -> list[str]:
        """Return the changed data and helpers that a test's file names, or all if it names none."""
        if not self._support:
            return []
        text = self._change.old_text(test.file)
        named = [path for path in self._support if module_parts(path)[-1] in text]
        return named or self._support

    @cached_property
    def _support(self) -> list[str]:
        return support_of(self._roles)

    def _fails_on(self, test: TestResult) -> frozenset[str]:
        """Return the changed names that a test calls or misses, or else all the changed code."""
        names: set[str] = set()
        old = definition_of(test, self._roles, old=True)
        if old:
            names |= old.calls & self._changed_names
        if test.missing:
            names.add(test.missing)
        # A test that names nothing reaches the change through other source.
        return frozenset(names or self._roles.code)

    @cached_property
    def _changed_names(self) -> frozenset[str]:
        """Return what the base defines in the edited lines, and the routines around those lines."""
        found: set[str] = set()
        for path in self._roles.code:
            vocabulary = vocabulary_of(path)
            old = self._change.old_text(path).split("\n")
            new = self._change.new_text(path).split("\n")
            read = 0  # the routine around an earlier edit is known already
            for operation, first, end, _, _ in opcodes(old, new):
                if operation == "equal":
                    continue
                routines = re.findall(vocabulary.routine, "\n".join(old[read : first + 1]))
                found.update(routines[-1:])
                read = first + 1
                found.update(re.findall(vocabulary.definition, "\n".join(old[first:end])))
        return frozenset(found)


def grouped(traced: list[Traced]) -> list[list[Traced]]:
    """Group the tests with one kind of reason that share an edit or fail on the same source."""
    parents: dict[_Cause, _Cause] = {}  # a union-find: causes that share a test share a root

    def root_of(cause: _Cause) -> _Cause:
        while parents.setdefault(cause, cause) != cause:
            parents[cause] = parents[parents[cause]]  # which keeps the way to the root short
            cause = parents[cause]
        return cause

    def group_of(test: Traced) -> _Cause:
        return root_of((test.code, test.edits[0]))

    for test in traced:
        for name in (*test.edits, *test.fails_on):
            parents[root_of((test.code, name))] = group_of(test)
    groups: dict[_Cause, list[Traced]] = {}
    for test in traced:
        groups.setdefault(group_of(test), []).append(test)
    return list(groups.values())
