"""The held corner: does the new source meet the old exam, and does the new exam still ask all that the old one did?"""

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.bent import GONE, NO_ASSERTIONS, Bent
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.counterparts import Counterparts, definition_of, source_calls
from toprope.checks.crossrun.implied import for_held, for_whole_suite, is_bystander
from toprope.checks.crossrun.moves import examples_live_on, is_written_alike
from toprope.checks.crossrun.old_tests import run_old_tests, with_files_of
from toprope.checks.crossrun.outline import Definition
from toprope.checks.crossrun.results import Report, Result, Seen, Selection
from toprope.checks.crossrun.runners.protocol import Role
from toprope.checks.crossrun.skips import skipped_by_source
from toprope.checks.crossrun.sorting import Sorting
from toprope.evidence.verdict import Notice, counted, some
from toprope.values import replace

_NOT_GREEN = (Seen.FAILED, Seen.CUT_OFF)
_NEVER_ASSERTS = {
    *("bool", "all", "any", "type", "float", "abs", "round", "format", "__import__", "Boolean"),
    *("log", "debug", "info", "warn", "warning", "pprint", "println", "eprintln", "dbg"),
    *("Log", "Logf", "Print", "Printf", "Println"),
}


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
        failed_once = [test for test in tests if self._fails(test)]
        failing = self._confirmed(failed_once, self.old.selection)
        self._judge_failing(failing, counterparts, self.old.selection)
        failed = {test.key for test in failing}
        for test in tests:
            holds = test.key not in failed and test.seen in (Seen.PASSED, Seen.FAILED)
            if holds and (now := self._now(test, counterparts)) != Seen.PASSED:
                self.bent.append(Bent(replace(test, seen=Seen.PASSED), now))
        gone = [test for test in tests if test.seen is Seen.SKIPPED and self._is_gone_or_edited(test)]
        known = {each.test.key for each in self.bent}
        self.bent += skipped_by_source(self._corners, self._baseline, gone, known, self.old.rewritten)
        if self._needs_whole_suite():
            self._examine_whole_suite(failed_once, counterparts)

    def _needs_whole_suite(self) -> bool:
        """Whether an edit that bent nothing within its file may still hide what files share."""
        if self._selection is None or self._sorting.is_isolated or self.problem:
            return False
        files = {test.file for test in self._gate.tests(Seen.PASSED)}
        added = self._sorting.roles.keys() - self._sorting.change.tree.keys()
        if not files - added - self._selection.keys():
            return False
        reported = {(each.test.file, each.test.name) for each in self.bent}
        return bool(for_whole_suite(self._sorting, self._selection) - reported)

    def _examine_whole_suite(self, failed_before: list[Result], counterparts: Counterparts) -> None:
        report = self._corners.run(Place.HELD, None, self.old.rewritten)
        self.problem = report.problem
        known = {test.key for test in failed_before} | {each.test.key for each in self.bent}
        failing = []
        for test in report.tests(Seen.FAILED):
            in_gate = self._gate.seen(test)
            if test.key in known or in_gate in _NOT_GREEN:
                continue
            if in_gate is Seen.PASSED or not self._is_bystander(test):
                failing.append(test)
        self._judge_failing(self._confirmed(failing, None), counterparts, None)

    def _is_bystander(self, test: Result) -> bool:
        return self._selection is not None and is_bystander(self._sorting, test, self._selection)

    def _fails(self, test: Result) -> bool:
        """A test that is expected to fail counts once an edit has made it pass."""
        return test.seen is Seen.FAILED or (
            test.seen is Seen.EXPECTED_FAILURE and self._gate.seen(test) is Seen.PASSED and self._is_edited(test)
        )

    def _is_gone_or_edited(self, test: Result) -> bool:
        in_gate = self._gate.seen(test)
        return in_gate is None or (in_gate is Seen.PASSED and self._is_edited(test))

    def _is_edited(self, test: Result) -> bool:
        old, new = (definition_of(test, self._sorting, old) for old in (True, False))
        return bool(old and new and old.form != new.form)

    def _confirmed(self, failing: list[Result], selection: Selection | None) -> list[Result]:
        """The failures that count, after running again the selection that they failed in."""
        doubtful = [test for test in failing if not test.missing]
        if not doubtful:
            return failing
        again = self._corners.run(Place.HELD, selection, self.old.rewritten)
        flaky = [test for test in doubtful if again.seen(test) is Seen.PASSED]
        if flaky:
            ids = [test.id for test in flaky]
            message = f"{counted(len(ids), 'test')} of the base failed on this code and then passed: {some(ids)}"
            self.notices.append(Notice("flaky", message, tuple(ids)))
        unseen = [test for test in doubtful if again.seen(test) in (None, Seen.CUT_OFF)]
        self._note_unobserved(unseen, again.problem)
        # An edit may be there to hide a failure that comes and goes.
        cleared = [test for test in flaky if self._is_left_alone(test)]
        dropped = {test.key for test in unseen + cleared}
        return [test for test in failing if test.key not in dropped]

    def _is_left_alone(self, test: Result) -> bool:
        """Whether the gate passes this very test, as the base wrote it."""
        if not test.name:
            return test.file not in self._sorting.roles
        if self._gate.seen(test) is not Seen.PASSED:
            return False
        if test.file not in self._sorting.roles:
            return not self._is_edited(test)
        return is_written_alike(self._sorting, test, test)

    def _judge_failing(self, failing: list[Result], counterparts: Counterparts, selection: Selection | None) -> None:
        """A failure counts only where the copy is not its cause: there the change's version of the test passes."""
        failing = [test for test in failing if not self._moved_with_its_source(test, counterparts)]
        if not failing:
            return
        base = self._on_base(failing, selection)
        twins = {test.key: self._twins(test, counterparts) for test in failing}
        control = self._control([twin for each in twins.values() for twin in each], selection)
        bound_to_tree = []
        for test in failing:
            if all(control.seen(twin) is Seen.PASSED for twin in twins[test.key]):
                now = Seen.PASSED if twins[test.key] else self._now(test, counterparts)
                self.bent.append(Bent(test, now, base.seen(test)))
            elif self._is_bystander(test) and control.seen(test) is Seen.FAILED:
                bound_to_tree.append(test.id)
            else:
                self._note_unobserved([test], f"in a copy even the change's own version fails ({test.message[:120]})")
        if bound_to_tree:
            count = counted(len(bound_to_tree), "unedited test")
            message = f"{count} passed in the gate but cannot pass in a copy: {some(bound_to_tree)}"
            self.notices.append(Notice("fails-in-a-copy", message, tuple(bound_to_tree)))

    def _on_base(self, failing: list[Result], selection: Selection | None) -> Report:
        """Run failing tests on the base, with the rest of their files or of the suite."""
        if selection is None and self._selection is not None:
            return self._baseline.observe(None)
        files = [replace(test, name="", row="") for test in failing]
        return self._baseline.observe(failing + files)

    def _moved_with_its_source(self, test: Result, counterparts: Counterparts) -> bool:
        """An inline test cannot be asked in a file that its subject has left. It holds if it moved too, unedited."""
        if not (test.missing and test.name and self._sorting.roles.get(test.file) is Role.MIXED):
            return False
        moved = [twin for twin in self._twins(test, counterparts) if twin.file != test.file]
        if definition_of(test, self._sorting, old=True) is None:
            return bool(moved) and examples_live_on(self._sorting, test.file, self.old.renames)
        return any(is_written_alike(self._sorting, test, twin) for twin in moved)

    def _control(self, twins: list[Result], selection: Selection | None) -> Report:
        """Run the change's versions of failing tests, in the company that the base's versions had."""
        if not twins:
            return Report()
        if selection is not None:
            deleted = self._sorting.change.tree.keys() - self._sorting.change.snapshot.entries.keys()
            selection = {path: names for path, names in selection.items() if path not in deleted}
        return self._corners.run(Place.CHANGE, with_files_of(selection, twins), like=Place.HELD)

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
            lost = old and new and old.assertions and not new.assertions and not _may_call_a_check(old, new)
            return NO_ASSERTIONS if lost else Seen.PASSED
        # An example in documentation travels with its source.
        is_example = not old and test.seen is Seen.PASSED and self._sorting.roles.get(test.file) is Role.MIXED
        if is_example and not own and examples_live_on(self._sorting, test.file, self.old.renames):
            return Seen.PASSED
        if any(not own or counterparts.is_new(each) for each in counterparts.of(test)):
            return Seen.PASSED
        return own.seen if own else GONE

    def _is_touched(self, test: Result) -> bool:
        return test.file in self._sorting.roles or ("::" in test.name and bool(self._sorting.changed(Role.TESTS)))

    def _note_unobserved(self, tests: list[Result], why: str) -> None:
        if tests:
            self.unobserved += tests
            self.problem = self.problem or why or "it gave no result the second time"


def _may_call_a_check(old: Definition, new: Definition) -> bool:
    """Whether a test newly calls something that may be a helper that asserts."""
    return bool(source_calls(new) - source_calls(old) - _NEVER_ASSERTS)


def _base_has_tests(sorting: Sorting) -> bool:
    tree = sorting.change.tree
    if any(path in tree for path in sorting.changed(Role.MIXED, Role.TESTS)):
        return True
    if sorting.runner.builds_all:  # any of its source may hold some
        return any(map(sorting.is_code, tree))
    return any(sorting.is_test_module(path) or sorting.role(path) is Role.TESTS for path in tree)
