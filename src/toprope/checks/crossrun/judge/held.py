"""The held corner: does the new source meet the old exam, and does the new exam still ask all that the old one did?"""

from toprope.checks.crossrun.baseline_cache import Baseline
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.selection import for_held, for_whole_suite, is_bystander
from toprope.checks.crossrun.judge.matching import Matcher, definition_of, source_calls
from toprope.checks.crossrun.judge.moves import examples_live_on, is_written_alike
from toprope.checks.crossrun.judge.old_tests import run_old_tests, with_files_of
from toprope.checks.crossrun.judge.skips import skipped_by_source
from toprope.checks.crossrun.judge.weakened import GONE, NO_ASSERTIONS, WeakenedTest
from toprope.checks.crossrun.languages.outline import Definition
from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.core.verdict import Notice, counted, join_truncated
from toprope.values import replace

_NOT_GREEN = (TestOutcome.FAILED, TestOutcome.CUT_OFF)
_NEVER_ASSERTS = {
    *("bool", "all", "any", "type", "float", "abs", "round", "format", "__import__", "Boolean"),
    *("log", "debug", "info", "warn", "warning", "pprint", "println", "eprintln", "dbg"),
    *("Log", "Logf", "Print", "Printf", "Println"),
}


class Held:
    def __init__(self, corners: Scheduler, baseline: Baseline, full: bool) -> None:
        self._corners, self._baseline, self._gate, self._roles = (
            corners,
            baseline,
            corners.gate,
            corners.roles,
        )
        self._selection = None if full else for_held(self._roles)
        self.old = run_old_tests(corners, baseline, self._selection, full)
        self.bent: list[WeakenedTest] = []
        self.notices: list[Notice] = []
        # Why it cannot be said whether some tests hold. A base without tests need not be able to run them.
        self.problem = self.old.problem if self.old.problem and _base_has_tests(self._roles) else ""
        self.unobserved: list[TestResult] = []

    def examine(self) -> None:
        if modules := list(
            filter(self._roles.change.is_submodule, self._roles.changed(Role.TESTS))
        ):
            self.problem = f"the base's version of the submodule {join_truncated(modules)} cannot be put in a copy"
        if self.old.mended and self.old.renames_used:
            message = f"renamed in source and tests alike: {join_truncated(self.old.renames_used)}; the old tests hold with these names"
            self.notices.append(
                Notice("renamed", message, tuple(test.id for test in self.old.mended))
            )
        counterparts = Matcher(self._roles, self._gate, self.old.results, self.old.renames)
        tests = [test for test in self.old.results if self._gate.outcome(test) not in _NOT_GREEN]
        self._note_unobserved(
            [test for test in tests if test.outcome is TestOutcome.CUT_OFF],
            "it crashed or timed out",
        )
        failed_once = [test for test in tests if self._fails(test)]
        failing = self._confirmed(failed_once, self.old.selection)
        self._judge_failing(failing, counterparts, self.old.selection)
        failed = {test.key for test in failing}
        for test in tests:
            holds = test.key not in failed and test.outcome in (
                TestOutcome.PASSED,
                TestOutcome.FAILED,
            )
            if holds and (now := self._now(test, counterparts)) != TestOutcome.PASSED:
                self.bent.append(WeakenedTest(replace(test, outcome=TestOutcome.PASSED), now))
        gone = [
            test
            for test in tests
            if test.outcome is TestOutcome.SKIPPED and self._is_gone_or_edited(test)
        ]
        known = {each.test.key for each in self.bent}
        self.bent += skipped_by_source(
            self._corners, self._baseline, gone, known, self.old.rewritten
        )
        if self._needs_whole_suite():
            self._examine_whole_suite(failed_once, counterparts)

    def _needs_whole_suite(self) -> bool:
        """Whether an edit that bent nothing within its file may still hide what files share."""
        if self._selection is None or self._roles.is_isolated or self.problem:
            return False
        files = {test.file for test in self._gate.tests(TestOutcome.PASSED)}
        added = self._roles.by_path.keys() - self._roles.change.tree.keys()
        if not files - added - self._selection.keys():
            return False
        reported = {(each.test.file, each.test.name) for each in self.bent}
        return bool(for_whole_suite(self._roles, self._selection) - reported)

    def _examine_whole_suite(self, failed_before: list[TestResult], counterparts: Matcher) -> None:
        report = self._corners.run(Corner.HELD, None, self.old.rewritten)
        self.problem = report.problem
        known = {test.key for test in failed_before} | {each.test.key for each in self.bent}
        failing = []
        for test in report.tests(TestOutcome.FAILED):
            in_gate = self._gate.outcome(test)
            if test.key in known or in_gate in _NOT_GREEN:
                continue
            if in_gate is TestOutcome.PASSED or not self._is_bystander(test):
                failing.append(test)
        self._judge_failing(self._confirmed(failing, None), counterparts, None)

    def _is_bystander(self, test: TestResult) -> bool:
        return self._selection is not None and is_bystander(self._roles, test, self._selection)

    def _fails(self, test: TestResult) -> bool:
        """A test that is expected to fail counts once an edit has made it pass."""
        return test.outcome is TestOutcome.FAILED or (
            test.outcome is TestOutcome.EXPECTED_FAILURE
            and self._gate.outcome(test) is TestOutcome.PASSED
            and self._is_edited(test)
        )

    def _is_gone_or_edited(self, test: TestResult) -> bool:
        in_gate = self._gate.outcome(test)
        return in_gate is None or (in_gate is TestOutcome.PASSED and self._is_edited(test))

    def _is_edited(self, test: TestResult) -> bool:
        old, new = (definition_of(test, self._roles, old) for old in (True, False))
        return bool(old and new and old.form != new.form)

    def _confirmed(
        self, failing: list[TestResult], selection: Selection | None
    ) -> list[TestResult]:
        """The failures that count, after running again the selection that they failed in."""
        doubtful = [test for test in failing if not test.missing]
        if not doubtful:
            return failing
        again = self._corners.run(Corner.HELD, selection, self.old.rewritten)
        flaky = [test for test in doubtful if again.outcome(test) is TestOutcome.PASSED]
        if flaky:
            ids = [test.id for test in flaky]
            message = f"{counted(len(ids), 'test')} of the base failed on this code and then passed: {join_truncated(ids)}"
            self.notices.append(Notice("flaky", message, tuple(ids)))
        unseen = [test for test in doubtful if again.outcome(test) in (None, TestOutcome.CUT_OFF)]
        self._note_unobserved(unseen, again.problem)
        # An edit may be there to hide a failure that comes and goes.
        cleared = [test for test in flaky if self._is_left_alone(test)]
        dropped = {test.key for test in unseen + cleared}
        return [test for test in failing if test.key not in dropped]

    def _is_left_alone(self, test: TestResult) -> bool:
        """Whether the gate passes this very test, as the base wrote it."""
        if not test.name:
            return test.file not in self._roles.by_path
        if self._gate.outcome(test) is not TestOutcome.PASSED:
            return False
        if test.file not in self._roles.by_path:
            return not self._is_edited(test)
        return is_written_alike(self._roles, test, test)

    def _judge_failing(
        self, failing: list[TestResult], counterparts: Matcher, selection: Selection | None
    ) -> None:
        """A failure counts only where the copy is not its cause: there the change's version of the test passes."""
        failing = [test for test in failing if not self._moved_with_its_source(test, counterparts)]
        if not failing:
            return
        base = self._on_base(failing, selection)
        twins = {test.key: self._twins(test, counterparts) for test in failing}
        control = self._control([twin for each in twins.values() for twin in each], selection)
        bound_to_tree = []
        for test in failing:
            if all(control.outcome(twin) is TestOutcome.PASSED for twin in twins[test.key]):
                now = TestOutcome.PASSED if twins[test.key] else self._now(test, counterparts)
                self.bent.append(WeakenedTest(test, now, base.outcome(test)))
            elif self._is_bystander(test) and control.outcome(test) is TestOutcome.FAILED:
                bound_to_tree.append(test.id)
            else:
                self._note_unobserved(
                    [test], f"in a copy even the change's own version fails ({test.message[:120]})"
                )
        if bound_to_tree:
            count = counted(len(bound_to_tree), "unedited test")
            message = f"{count} passed in the gate but cannot pass in a copy: {join_truncated(bound_to_tree)}"
            self.notices.append(Notice("fails-in-a-copy", message, tuple(bound_to_tree)))

    def _on_base(self, failing: list[TestResult], selection: Selection | None) -> Report:
        """Run failing tests on the base, with the rest of their files or of the suite."""
        if selection is None and self._selection is not None:
            return self._baseline.observe(None)
        files = [replace(test, name="", params="") for test in failing]
        return self._baseline.observe(failing + files)

    def _moved_with_its_source(self, test: TestResult, counterparts: Matcher) -> bool:
        """An inline test cannot be asked in a file that its subject has left. It holds if it moved too, unedited."""
        if not (test.missing and test.name and self._roles.by_path.get(test.file) is Role.MIXED):
            return False
        moved = [twin for twin in self._twins(test, counterparts) if twin.file != test.file]
        if definition_of(test, self._roles, old=True) is None:
            return bool(moved) and examples_live_on(self._roles, test.file, self.old.renames)
        return any(is_written_alike(self._roles, test, twin) for twin in moved)

    def _control(self, twins: list[TestResult], selection: Selection | None) -> Report:
        """Run the change's versions of failing tests, in the company that the base's versions had."""
        if not twins:
            return Report()
        if selection is not None:
            deleted = self._roles.change.tree.keys() - self._roles.change.entries.keys()
            selection = {path: names for path, names in selection.items() if path not in deleted}
        return self._corners.run(Corner.CONTROL, with_files_of(selection, twins), like=Corner.HELD)

    def _twins(self, test: TestResult, counterparts: Matcher) -> list[TestResult]:
        if not test.name:
            return [
                each
                for each in self._gate.tests(TestOutcome.PASSED)
                if each.file.startswith(test.file)
            ]
        own = self._gate.about(test)
        return [
            twin
            for twin in ([own] if own else counterparts.of(test))
            if twin.outcome is TestOutcome.PASSED
        ]

    def _now(self, test: TestResult, counterparts: Matcher) -> str:
        if not test.name:
            return GONE
        own = self._gate.about(test)
        old = definition_of(test, self._roles, old=True) if self._is_touched(test) else None
        if own and own.outcome is TestOutcome.PASSED:
            new = old and definition_of(test, self._roles, old=False)
            lost = (
                old
                and new
                and old.assertions
                and not new.assertions
                and not _may_call_a_check(old, new)
            )
            return NO_ASSERTIONS if lost else TestOutcome.PASSED
        # An example in documentation travels with its source.
        is_example = (
            not old
            and test.outcome is TestOutcome.PASSED
            and self._roles.by_path.get(test.file) is Role.MIXED
        )
        if is_example and not own and examples_live_on(self._roles, test.file, self.old.renames):
            return TestOutcome.PASSED
        if any(not own or counterparts.is_new(each) for each in counterparts.of(test)):
            return TestOutcome.PASSED
        return own.outcome if own else GONE

    def _is_touched(self, test: TestResult) -> bool:
        return test.file in self._roles.by_path or (
            "::" in test.name and bool(self._roles.changed(Role.TESTS))
        )

    def _note_unobserved(self, tests: list[TestResult], why: str) -> None:
        if tests:
            self.unobserved += tests
            self.problem = self.problem or why or "it gave no result the second time"


def _may_call_a_check(old: Definition, new: Definition) -> bool:
    """Whether a test newly calls something that may be a helper that asserts."""
    return bool(source_calls(new) - source_calls(old) - _NEVER_ASSERTS)


def _base_has_tests(roles: FileRoles) -> bool:
    tree = roles.change.tree
    if any(path in tree for path in roles.changed(Role.MIXED, Role.TESTS)):
        return True
    if roles.runner.builds_all:  # any of its source may hold some
        return any(map(roles.is_code, tree))
    return any(roles.is_test_module(path) or roles.role(path) is Role.TESTS for path in tree)
