"""The held corner: does the new source meet the old exam, and does the new exam still ask all that the old one did?"""

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.bent import GONE, NO_ASSERTIONS, Bent
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.counterparts import Counterparts, definition_of, source_calls
from toprope.checks.crossrun.implied import for_held
from toprope.checks.crossrun.old_tests import run_old_tests
from toprope.checks.crossrun.results import Report, Result, Seen, selecting, whole_files
from toprope.checks.crossrun.runners.protocol import Role
from toprope.checks.crossrun.skips import skipped_by_source
from toprope.checks.crossrun.sorting import Sorting
from toprope.evidence.verdict import Notice, counted, some
from toprope.values import replace

_NOT_GREEN = (Seen.FAILED, Seen.CUT_OFF)


class Held:
    def __init__(self, corners: Corners, baseline: Baseline, full: bool) -> None:
        self._corners, self._baseline, self._gate, self._sorting = corners, baseline, corners.gate, corners.sorting
        self._selection = None if full else for_held(self._sorting)
        self.old = run_old_tests(corners, baseline, self._selection, full)
        self.bent: list[Bent] = []
        self.notices: list[Notice] = []
        # Why it cannot be said whether some tests hold. A base without tests need not be able to run them.
        self.problem = self.old.problem if self.old.problem and _base_has_tests(self._sorting) else ""
        self.unobserved: list[Result] = []

    def examine(self) -> None:
        if modules := list(filter(self._sorting.change.is_submodule, self._sorting.changed(Role.TESTS))):
            self.problem = f"the base's version of the submodule {some(modules)} cannot be put in a copy"
        if self.old.mended and self.old.renames_used:
            message = (
                f"renamed in source and tests alike: {some(self.old.renames_used)}; the old tests hold with these names"
            )
            self.notices.append(Notice("renamed", message, tuple(test.id for test in self.old.mended)))
        counterparts = Counterparts(self._sorting, self._gate, self.old.results, self.old.renames)
        tests = [test for test in self.old.results if self._gate.seen(test) not in _NOT_GREEN]
        self._note_unobserved([test for test in tests if test.seen is Seen.CUT_OFF], "it crashed or timed out")
        failing = self._confirmed([test for test in tests if self._fails(test)])
        self._judge_failing(failing, counterparts)
        failed = {test.key for test in failing}
        for test in tests:
            holds = test.key not in failed and test.seen in (Seen.PASSED, Seen.FAILED)
            if holds and (now := self._now(test, counterparts)) != Seen.PASSED:
                self.bent.append(Bent(replace(test, seen=Seen.PASSED), now))
        gone = [test for test in tests if test.seen is Seen.SKIPPED and not self._gate.about(test)]
        known = {each.test.key for each in self.bent}
        self.bent += skipped_by_source(self._corners, self._baseline, gone, known, self.old.rewritten)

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
        again = self._corners.run(Place.HELD, selecting(doubtful), self.old.rewritten)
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
        own = self._gate.about(test)
        old = definition_of(test, self._sorting, old=True) if self._is_touched(test) else None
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

    def _note_unobserved(self, tests: list[Result], why: str) -> None:
        if tests:
            self.unobserved += tests
            self.problem = self.problem or why or "it gave no result the second time"


def _base_has_tests(sorting: Sorting) -> bool:
    tree = sorting.change.tree
    if any(path in tree for path in sorting.changed(Role.MIXED, Role.TESTS)):
        return True
    if sorting.runner.builds_all:  # any of its source may hold some
        return any(map(sorting.is_code, tree))
    return any(sorting.is_test_module(path) or sorting.role(path) is Role.TESTS for path in tree)
