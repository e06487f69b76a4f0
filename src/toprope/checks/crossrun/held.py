"""The held corner: does the new source meet the old exam, and does the new exam still ask all that the old one did?"""

import re
from functools import cached_property

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.bent import GONE, NO_ASSERTIONS, Bent
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.counterparts import Counterparts, definition_of, source_calls
from toprope.checks.crossrun.implied import for_held
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.renames import renamed, renames_in
from toprope.checks.crossrun.results import Report, Result, Seen, selecting, whole_files
from toprope.checks.crossrun.runners.protocol import Role
from toprope.evidence.verdict import Notice, counted, some
from toprope.values import replace

_NOT_GREEN = (Seen.FAILED, Seen.CUT_OFF)


class Held:
    def __init__(self, corners: Corners, baseline: Baseline, full: bool) -> None:
        self._corners, self._baseline, self._gate, self._sorting = corners, baseline, corners.gate, corners.sorting
        self._full = full
        self._selection = None if full else for_held(self._sorting)
        self._rewritten: dict[str, str] = {}
        self.bent: list[Bent] = []
        self.unloadable: list[Result] = []  # hold, but only once their file is made to load
        self.was_renamed = False
        self.notices: list[Notice] = []
        self.problem = ""  # why it cannot be said whether some tests hold
        self.unobserved: list[Result] = []

    def examine(self) -> None:
        if not self._base_has_tests():
            return
        first = self._corners.run(Place.HELD, self._selection)
        self.problem = first.problem
        if modules := [path for path in self._sorting.changed(Role.TESTS) if self._sorting.change.is_submodule(path)]:
            self.problem = f"the base's version of the submodule {some(modules)} cannot be put in a copy"
        tests = self._tests(first, self._asked_again(first))
        counterparts = Counterparts(self._sorting, self._gate, tests, self._renames if self._selection != {} else {})
        open_tests = [test for test in tests if self._gate.seen(test) not in _NOT_GREEN]
        self._note_unobserved([test for test in open_tests if test.seen is Seen.CUT_OFF], "it crashed or timed out")
        failing = self._confirmed([test for test in open_tests if self._fails(test)])
        self._judge_failing(failing, counterparts)
        failed = {test.key for test in failing}
        for test in open_tests:
            holds = test.key not in failed and test.seen in (Seen.PASSED, Seen.FAILED)
            if holds and (now := self._now(test, counterparts)) != Seen.PASSED:
                self.bent.append(Bent(replace(test, seen=Seen.PASSED), now))
        self._judge_skips([test for test in open_tests if test.seen is Seen.SKIPPED and not self._gate.about(test)])

    def _base_has_tests(self) -> bool:
        sorting = self._sorting
        is_test = (sorting.is_test_module(path) or sorting.role(path) is Role.TESTS for path in sorting.change.tree)
        changed = (path in sorting.change.tree for path in sorting.changed(Role.MIXED, Role.TESTS))
        code = filter(sorting.is_code, sorting.change.tree if sorting.runner.builds_all else ())
        inline = (language_of(p).inline_tests(sorting.change.new_text(p)) for p in code if p not in sorting.roles)
        return any(is_test) or any(changed) or any(inline)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return renames_in(self._sorting)

    def _asked_again(self, first: Report) -> Report:
        """Tests that only missed a name, run in the change's words and with their files made to load."""
        missing = [test for test in first.having(Seen.FAILED) if test.missing]
        change, sorting = self._sorting.change, self._sorting
        for path in sorting.changed(Role.TESTS, Role.HARNESS, Role.MIXED) if missing else ():
            if sorting.is_code(path) and (old := change.old_text(path)):
                language, new = language_of(path), change.new_text(path)
                if sorting.roles[path] is Role.MIXED:
                    text = language.blend(new, renamed(old, self._renames))
                else:
                    text = language.loosen(renamed(old, self._renames), new)
                self._rewritten |= {path: text} if text != old else {}
        # An inline test or example may bear the very name that was changed.
        reworded = {test.key: replace(test, name=renamed(test.name, self._renames)) for test in missing}
        asked = selecting([*missing, *reworded.values()])
        again = self._corners.run(Place.HELD, asked, self._rewritten) if self._rewritten else Report()
        if again.problem or not again.results:
            self._rewritten = {}
            return first
        kept = {key: test for key, test in first.results.items() if test.name or not test.missing}
        kept = {key: test for key, test in kept.items() if key not in reworded or not again.about(reworded[key])}
        self.unloadable = [test for test in again.tests(Seen.PASSED) if first.seen(test) is Seen.FAILED]
        words = {word for path in self._rewritten for word in re.findall(r"\w+", change.old_text(path))}
        if self.unloadable and (used := [f"{old} to {new}" for old, new in self._renames.items() if old in words]):
            message = f"renamed in source and tests alike: {some(used)}; the base's tests hold under the new names"
            self.was_renamed = True
            self.notices.append(Notice("renamed", message, tuple(test.id for test in self.unloadable)))
        return replace(first, results={**kept, **again.results})

    def _tests(self, first: Report, held: Report) -> list[Result]:
        """Each test of the base. Those of a file that does not load here are known from the baseline."""
        whole_files = [result for result in held.having(Seen.FAILED) if not result.name]
        base = self._baseline.observe(None if self._full or not all(each.file for each in whole_files) else whole_files)
        self.problem = self.problem or base.problem
        inside = [held.about(test) for test in base.tests(Seen.PASSED, Seen.FAILED) if not held.loads(test)]
        never_loaded = [result for result in whole_files if base.seen(result) is Seen.FAILED]
        # Source can take rows or whole tests away, where tests are generated from it.
        taken = [test for test in base.tests(Seen.PASSED, Seen.FAILED) if self._full and not held.about(test)]
        taken = [replace(test, seen=Seen.PASSED) for test in taken if self._sorting.role(test.file) is Role.TESTS]
        tests = [*held.tests(), *filter(None, inside), *never_loaded, *([] if held.problem else taken)]
        # Making a file load turns its one clear error into a missing name in each test.
        return [self._with_first_cause(test, first) for test in tests]

    def _with_first_cause(self, test: Result, first: Report) -> Result:
        whole = first.about(test) if test.missing and not first.loads(test) else None
        if whole and (whole.missing.endswith(test.missing) or "module named" in whole.message):
            return replace(test, message=whole.message, missing=whole.missing)
        return test

    def _fails(self, test: Result) -> bool:
        """A test that is expected to fail counts once an edit has made it pass."""
        return test.seen is Seen.FAILED or (
            test.seen is Seen.EXPECTED_FAILURE and self._gate.seen(test) is Seen.PASSED and self._is_edited(test)
        )

    def _is_edited(self, test: Result) -> bool:
        old, new = (definition_of(test, self._sorting, old) for old in (True, False))
        return bool(old and new and old.form != new.form)

    def _confirmed(self, failing: list[Result]) -> list[Result]:
        doubtful = [test for test in failing if not test.missing]
        again = self._corners.run(Place.HELD, selecting(doubtful), self._rewritten)
        if flaky := [test.id for test in doubtful if again.seen(test) is Seen.PASSED]:
            message = f"{counted(len(flaky), 'test')} of the base failed on this code and then passed: {some(flaky)}"
            self.notices.append(Notice("flaky", message, tuple(flaky)))
        self._note_unobserved([test for test in doubtful if again.seen(test) in (None, Seen.CUT_OFF)], again.problem)
        return [test for test in failing if test.missing or again.seen(test) in (Seen.FAILED, Seen.EXPECTED_FAILURE)]

    def _judge_failing(self, failing: list[Result], counterparts: Counterparts) -> None:
        """A failure counts only where the copy is not its cause: there the change's version of the test passes."""
        failing = [test for test in failing if not self._moved_with_its_source(test, counterparts)]
        base = self._baseline.observe(failing)
        twins = {test.key: self._twins(test, counterparts) for test in failing}
        control = self._control([twin for each in twins.values() for twin in each])
        for test in failing:
            if all(control.seen(twin) is Seen.PASSED for twin in twins[test.key]):
                now = Seen.PASSED if twins[test.key] else self._now(test, counterparts)
                self.bent.append(Bent(test, now, base.seen(test)))
            else:
                self._note_unobserved([test], f"in a copy even the change's own version fails ({test.message[:120]})")

    def _moved_with_its_source(self, test: Result, counterparts: Counterparts) -> bool:
        """An inline test cannot be asked in a file that its subject has left. It holds if it moved too, unedited."""
        if not (test.missing and test.name and self._sorting.roles.get(test.file) is Role.MIXED):
            return False
        old = definition_of(test, self._sorting, old=True)
        moved = [twin for twin in self._twins(test, counterparts) if twin.file != test.file]
        written = (definition_of(twin, self._sorting, old=False) for twin in moved)
        return any((new and new.form) == (old and old.form) for new in written)

    def _control(self, twins: list[Result]) -> Report:
        """Alone if they pass so, and otherwise among the tests that the gate ran with them."""
        alone = self._corners.run(Place.CHANGE, selecting(twins), like=Place.HELD)
        if all(alone.seen(twin) is Seen.PASSED for twin in twins):
            return alone
        return self._corners.run(Place.CHANGE, self._selection and whole_files(twins), like=Place.HELD)

    def _twins(self, test: Result, counterparts: Counterparts) -> list[Result]:
        if not test.name:
            return [each for each in self._gate.tests(Seen.PASSED) if each.file.startswith(test.file)]
        own = self._gate.about(test)
        return [twin for twin in ([own] if own else counterparts.of(test)) if twin.seen is Seen.PASSED]

    def _now(self, test: Result, counterparts: Counterparts) -> str:
        if not test.name:
            return GONE
        old, own = (
            definition_of(test, self._sorting, old=True) if self._is_touched(test) else None,
            self._gate.about(test),
        )
        if own and own.seen is Seen.PASSED:
            new = old and definition_of(test, self._sorting, old=False)
            # What it newly calls may be a helper that asserts.
            lost = old and new and old.assertions and not new.assertions and not source_calls(new) - source_calls(old)
            return NO_ASSERTIONS if lost else Seen.PASSED
        # An example in documentation travels with its source.
        is_example = not old and test.seen is Seen.PASSED and self._sorting.roles.get(test.file) is Role.MIXED
        if (is_example and not own) or any(not own or counterparts.is_new(each) for each in counterparts.of(test)):
            return Seen.PASSED
        return own.seen if own else GONE

    def _is_touched(self, test: Result) -> bool:
        return test.file in self._sorting.roles or ("::" in test.name and bool(self._sorting.changed(Role.TESTS)))

    def _judge_skips(self, skipped_and_gone: list[Result]) -> None:
        """Source can make a test skip without any edit to the test."""
        sorting, known = self._sorting, {each.test.key for each in self.bent}
        added = " ".join(
            line
            for path in sorting.source
            if sorting.is_code(path)
            for line in sorting.change.added_lines(path).values()
        )
        ways = [Seen.SKIPPED, *[Seen.EXPECTED_FAILURE] * bool(re.search(r"(?i)xfail|expectedFailure", added))]
        quiet = [test for test in self._gate.having(*ways) + skipped_and_gone if test.key not in known]
        quiet = (
            [test for test in quiet if test.file in sorting.change.tree or not (test.name and test.file)]
            if sorting.needs_witness
            else []
        )
        remembered = self._baseline.about(quiet)
        whole = self._baseline.is_whole
        suspects = [
            t
            for t in quiet
            if remembered.seen(t) not in (*ways, Seen.EXPECTED_FAILURE) and (whole or remembered.about(t) or not t.name)
        ]
        base = self._baseline.observe(suspects)
        places = Report.of(suspects)
        ran = [test for test in base.tests(Seen.PASSED, Seen.FAILED) if places.about(test) and test.key not in known]
        again = self._corners.run(Place.HELD, selecting(ran), self._rewritten)
        for test in ran:
            if (now := again.about(test)) and now.seen in ways:
                self.bent.append(Bent(now, now.seen, test.seen, by_source=True))

    def _note_unobserved(self, tests: list[Result], why: str) -> None:
        if tests:
            self.unobserved += tests
            self.problem = self.problem or why or "it gave no result the second time"
