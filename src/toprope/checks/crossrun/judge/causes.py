"""For each bent test: which edit hid it, and which changed source it fails on."""

import re
from difflib import SequenceMatcher
from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.selection import edit_of, harness_of, support_of
from toprope.checks.crossrun.judge.matching import definition_of, whereabouts
from toprope.checks.crossrun.judge.renames import DEFINITION, ROUTINE
from toprope.checks.crossrun.judge.weakened import WeakenedTest
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Code
from toprope.values import dataclass


@dataclass(frozen=True)
class Traced:
    bent: WeakenedTest
    code: Code
    edits: tuple[str, ...]  # the files, or `$VARIABLES`, whose change hid it
    fails_on: frozenset[str]  # names in the changed source, or else its files


class Causes:
    def __init__(self, roles: FileRoles) -> None:
        self._roles, self._change = roles, roles.change

    @cached_property
    def harness(self) -> list[str]:
        return harness_of(self._roles) + [f"${name}" for name in self._roles.hidden_variables]

    @cached_property
    def _support(self) -> list[str]:
        return support_of(self._roles)

    def trace(self, bent: WeakenedTest) -> Traced:
        if bent.by_source:
            return Traced(
                bent, Code.TEST_REMOVED, tuple(self._roles.code or self._roles.source), frozenset()
            )
        own = self._own_edits(bent.test)
        edits = own or self._other_edits(bent.test)
        if bent.fails and self.harness and not own:
            code = Code.HARNESS_CHANGED
        else:
            code = Code.EXPECTATION_CHANGED if bent.now == TestOutcome.PASSED else Code.TEST_REMOVED
        return Traced(
            bent, code, tuple(edits), self._fails_on(bent.test) if bent.fails else frozenset()
        )

    def _own_edits(self, test: TestResult) -> list[str]:
        """The file in which the test itself was edited; or, for a folder that did not load, the edited files in it."""
        home, old = whereabouts(test, self._roles, old=True)
        changed = [
            path
            for path in self._roles.changed(Role.TESTS, Role.MIXED)
            if path in self._change.tree
        ]
        if home not in changed:
            return (
                []
                if self.harness
                else [path for path in changed if path.startswith(f"{home}/".lstrip("/"))]
            )
        new = definition_of(test, self._roles, old=False)
        return [] if old and new and old.form == new.form else [home]

    def _other_edits(self, test: TestResult) -> list[str]:
        """All else that changed and that the test may depend on."""
        changed = self._roles.changed(Role.TESTS, Role.MIXED)
        shared = (
            [test.file] if test.file in changed and edit_of(self._roles, test.file).shared else []
        )
        return (
            list(dict.fromkeys([*self.harness, *shared, *self._support_of(test)]))
            or changed
            or [test.file]
        )

    def _support_of(self, test: TestResult) -> list[str]:
        """Those of the changed data and helpers that a test's file names; all, if it names none."""
        text = self._change.old_text(test.file) if self._support else ""
        return [
            path for path in self._support if re.sub(r".*/|\.\w+$", "", path) in text
        ] or self._support

    def _fails_on(self, test: TestResult) -> frozenset[str]:
        old = definition_of(test, self._roles, old=True)
        named = (old.calls & self._changed_routines if old else frozenset()) | (
            {test.missing} - {""}
        )
        return named or frozenset(
            self._roles.code
        )  # it reaches the change only through other source

    @cached_property
    def _changed_routines(self) -> frozenset[str]:
        found: set[str] = set()
        for path in self._roles.code:
            old, new = (
                self._change.old_text(path).split("\n"),
                self._change.new_text(path).split("\n"),
            )
            for kind, first, end, _, _ in SequenceMatcher(None, old, new).get_opcodes():
                if kind != "equal":
                    around = re.findall(ROUTINE, "\n".join(old[: first + 1]))[-1:]
                    found.update(around, re.findall(DEFINITION, "\n".join(old[first:end])))
        return frozenset(found)


def grouped(traced: list[Traced]) -> list[list[Traced]]:
    """Tests with one kind of reason belong together where they share an edit or fail on the same source."""
    leaders: dict[tuple[Code, str], tuple[Code, str]] = {}

    def leader(tie: tuple[Code, str]) -> tuple[Code, str]:
        while leaders.setdefault(tie, tie) != tie:
            tie = leaders[tie]
        return tie

    for each in traced:
        for tie in (*each.edits, *each.fails_on):
            leaders[leader((each.code, tie))] = leader((each.code, each.edits[0]))
    groups: dict[tuple[Code, str], list[Traced]] = {}
    for each in traced:
        groups.setdefault(leader((each.code, each.edits[0])), []).append(each)
    return list(groups.values())
