"""Turning bent tests into as few decisions for a person as their causes allow."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property

from toprope.checks.crossrun.counterparts import definition_of, source_calls
from toprope.checks.crossrun.held import GONE, Bent, Held
from toprope.checks.crossrun.implied import edit_of, harness_of, support_of
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.renames import DEFINITION
from toprope.checks.crossrun.results import Result, Seen
from toprope.checks.crossrun.runners.protocol import Role
from toprope.checks.crossrun.sorting import Sorting
from toprope.evidence.verdict import Code, Difference, Notice, Reason, counted, some
from toprope.system.output import masked
from toprope.system.process import project_environment
from toprope.values import dataclass

MOST_DIFFERENCES = 50
MOST_FILES_SHOWN = 6


@dataclass(frozen=True)
class _Case:
    bent: Bent
    code: Code
    edits: tuple[str, ...]  # the files, or `$VARIABLES`, whose change hid it
    causes: frozenset[str]  # the changed source that it fails on


class Items:
    def __init__(self, sorting: Sorting) -> None:
        self._sorting, self._change = sorting, sorting.change

    def all(self, held: Held) -> Iterator[Reason | Notice]:
        private = [each.test for each in held.bent if self._went_with_private_code(each)]
        if private:
            names = some(sorted({test.missing for test in private}))
            message = f"{counted(len(private), 'test')} went together with the private code that they tested: {names}"
            yield Notice("private-tests-removed", message, tuple(test.id for test in private))
        excused = set(private)
        cases = [self._case(each) for each in held.bent if each.test not in excused]
        yield from (self._item(group, held) for group in _grouped(cases))
        yield from held.notices
        if held.problem:
            yield self.unavailable(held.problem, held.unobserved)

    def unavailable(self, problem: str, tests: list[Result]) -> Reason:
        edits = [*self._sorting.changed(Role.TESTS, Role.MIXED), *self._harness]
        edits = list(dict.fromkeys(edits)) or self._sorting.source
        message = f"whether the base's tests still hold could not be seen: {problem}"
        fix = "if the cause has passed: toprope verify --again"
        ids = tuple(test.id for test in tests)
        reason = Reason(Code.CROSSRUN_UNAVAILABLE, some(edits), message, fix, tests=ids, edit=self._shown(edits))
        return reason.about([self._content(path) for path in edits])

    @cached_property
    def _harness(self) -> list[str]:
        return harness_of(self._sorting) + [f"${name}" for name in self._sorting.hidden_variables]

    @cached_property
    def _support(self) -> list[str]:
        return support_of(self._sorting)

    def _case(self, bent: Bent) -> _Case:
        test, sorting = bent.test, self._sorting
        fails = test.seen is not Seen.PASSED and "source" not in bent.now
        own = [
            path
            for path in sorting.changed(Role.TESTS, Role.MIXED)
            if f"{path}/".startswith(f"{test.file}/".lstrip("/"))
        ]
        own = [path for path in own if path in self._change.tree]
        edit = edit_of(sorting, test.file) if own == [test.file] else None
        is_edited = bool(own) and (not edit or test.name not in edit.untouched)
        if "source" in bent.now:
            edits, by_harness = [path for path in sorting.source if sorting.is_code(path)] or sorting.source, False
        elif is_edited and not (self._harness and not edit):
            edits, by_harness = own, False
        else:
            tests = own * bool(edit and edit.shared) + self._near(test, self._support)
            edits, by_harness = list(dict.fromkeys([*self._harness, *tests])) or own, bool(self._harness)
        code = Code.EXPECTATION_CHANGED if bent.now == Seen.PASSED else Code.TEST_REMOVED
        code = Code.HARNESS_CHANGED if by_harness and fails else code
        return _Case(bent, code, tuple(edits or [test.file]), self._causes(test) if fails else frozenset())

    def _near(self, test: Result, support: list[str]) -> list[str]:
        """Those of the changed data and helpers that a test's file names; all, if it names none."""
        text = self._change.old_text(test.file) if support else ""
        return [path for path in support if re.sub(r".*/|\.\w+$", "", path) in text] or support

    def _causes(self, test: Result) -> frozenset[str]:
        old = definition_of(test, self._sorting, old=True)
        return (old.calls & self._changed_definitions if old else frozenset()) | ({test.missing} - {""})

    @cached_property
    def _changed_definitions(self) -> frozenset[str]:
        found: set[str] = set()
        for path in filter(self._sorting.is_code, self._sorting.source):
            old, new = self._change.old_text(path).split("\n"), self._change.new_text(path).split("\n")
            for kind, first, end, _, _ in SequenceMatcher(None, old, new).get_opcodes():
                if kind != "equal":
                    above = re.findall(DEFINITION.replace("|const|let|var", ""), "\n".join(old[: first + 1]))[-1:]
                    found.update(above, re.findall(DEFINITION, "\n".join(old[first:end])))
        return frozenset(found)

    def _went_with_private_code(self, bent: Bent) -> bool:
        test = bent.test
        if not (test.missing and bent.now == GONE and bent.on_base is Seen.PASSED):
            return False
        source = [path for path in self._sorting.source if self._sorting.is_code(path)]
        before, after = ("\n".join(map(read, source)) for read in (self._change.old_text, self._change.new_text))
        old = definition_of(test, self._sorting, old=True)
        still_there = set(re.findall(DEFINITION, after))
        asserted = re.findall(r"(?<![\w.])([a-z]\w*)\(", " ".join(old.assertions)) if old else []
        tests_more = old and (source_calls(old) & still_there).intersection(asserted)
        is_private = bool(source) and language_of(source[0]).is_private(test.missing, before)
        return is_private and test.missing.rpartition(".")[2] not in still_there and not tests_more

    def _item(self, cases: list[_Case], held: Held) -> Reason:
        edits = list(dict.fromkeys(path for case in cases for path in case.edits))
        tests = [case.bent.test for case in cases]
        files = {test.file for test in tests if test.missing}
        unloadable = [test for test in held.unloadable if test.file in files and not held.was_renamed]
        first = definition_of(tests[0], self._sorting, old=False) if edits[0] == tests[0].file else None
        reason = Reason(
            cases[0].code,
            some(edits),
            _message(cases, len(unloadable)),
            tests=tuple(test.id for test in tests + unloadable),
            differences=tuple(self._difference(case.bent) for case in cases[:MOST_DIFFERENCES]),
            edit=self._shown(edits),
            path="" if edits[0].startswith("$") else edits[0],
            line=first.line if first else None,
        )
        return reason.about(sorted(map(self._identity, cases)))

    def _difference(self, bent: Bent) -> Difference:
        test = bent.test
        old = definition_of(test, self._sorting, old=True)
        expected = test.expected or (old.assertions[0] if old and old.assertions else "")
        actual = test.message if test.seen is not Seen.PASSED else f"still passes, but is {bent.now}"
        new = definition_of(test, self._sorting, old=False)
        edited = ""
        if old and new and expected not in new.assertions:
            added = [assertion for assertion in new.assertions if assertion not in old.assertions]
            edited = "".join(get_close_matches(expected, added, n=1, cutoff=0))
        return Difference(test.id, masked(expected), masked(actual or test.seen), masked(edited))

    def _identity(self, case: _Case) -> str:
        """An approval outlives edits to other tests of the same file, but not to this test or to what hid it."""
        test = case.bent.test
        old, new = (definition_of(test, self._sorting, old) for old in (True, False))
        own_edit = case.edits == (test.file,) and old and (not new or old.form != new.form)
        content = [each and each.form for each in (old, new)] if own_edit else list(map(self._content, case.edits))
        return repr([test.key, case.bent.now, test.seen is Seen.PASSED, content])

    def _content(self, path: str) -> str:
        if path.startswith("$"):
            return project_environment().get(path[1:], "")
        return f"{self._change.tree.get(path)} {self._change.snapshot.entries.get(path) or self._change.new_text(path)}"

    def _shown(self, edits: list[str]) -> str:
        def shown(path: str) -> str:
            return f"{path[1:]}={self._content(path)}" if path.startswith("$") else self._change.diff(path)

        more = [f"[and {counted(len(edits) - MOST_FILES_SHOWN, 'more file')}]"] * (len(edits) > MOST_FILES_SHOWN)
        return masked("\n".join([*map(shown, edits[:MOST_FILES_SHOWN]), *more]))


def _grouped(cases: list[_Case]) -> list[list[_Case]]:
    """Cases of one kind belong together where they share an edit or fail on the same changed source."""
    groups: list[tuple[set[tuple[Code, str]], list[_Case]]] = []
    for case in cases:
        ties = {(case.code, tie) for tie in (*case.edits, *case.causes)}
        joined = [group for group in groups if group[0] & ties]
        if not joined:
            groups.append((set(), []))
            joined = groups[-1:]
        for other in joined[1:]:
            joined[0][0].update(other[0])
            joined[0][1].extend(other[1])
            groups.remove(other)
        joined[0][0].update(ties)
        joined[0][1].append(case)
    return [members for _, members in groups]


def _message(cases: list[_Case], unloadable: int) -> str:
    tests, one = counted(len(cases), "test"), len(cases) == 1
    fails, its, is_ = ("fails", "it", "is") if one else ("fail", "them", "are")
    failing = [case.bent for case in cases if case.bent.test.seen is not Seen.PASSED and "source" not in case.bent.now]
    on_base = {bent.on_base is Seen.PASSED for bent in failing}
    past = (
        "passed on the base and"
        if on_base == {True}
        else "already failed on the base and still"
        if on_base == {False}
        else "of the base"
    )
    if cases[0].code is Code.HARNESS_CHANGED:
        return f"{tests} {past} {fails} on this code, but not under the changed harness"
    if cases[0].code is Code.EXPECTATION_CHANGED:
        return f"{tests} {past} {fails} on this code; the change edits what is expected"
    now = " or ".join(dict.fromkeys(case.bent.now for case in cases))
    message = f"{tests} ran on the base and {is_} now {now}"
    if failing and all(bent.test.missing and bent.on_base is Seen.PASSED for bent in failing):
        message += (
            f", together with what {'it' if one else 'they'} tested: {some(sorted({b.test.missing for b in failing}))}"
        )
    elif failing:
        message += f"; {'it' if one else f'{len(failing)} of {its}'} would fail on this code"
    return message + (f"; {unloadable} more in the same files hold once that import is dropped" if unloadable else "")
