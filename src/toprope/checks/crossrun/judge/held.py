"""Judging the held corner: do the base's tests pass on the new source, and does the gate run them?

A base test that fails there ends in one of these ways, none of them silent:

- the gate fails it too, which is the agent's work already;
- it is weakened: the failure repeats, and the change's version passes in the same copy; or it
  passes on the base, and its edited version is a witness;
- it is unobserved: it crashed, or the change's version fails in the copy too;
- it is flaky, or bound to the work tree, and the change left it alone: a notice.

Only an inline test that moved with its source, and passes unedited there, needs no word.
"""

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.selection import for_held, is_bystander, may_hide_shared_state
from toprope.checks.crossrun.judge.fates import Fates
from toprope.checks.crossrun.judge.old_tests import OldTests, old_tests
from toprope.checks.crossrun.judge.on_base import run_on_base
from toprope.checks.crossrun.judge.skips import skipped_by_source
from toprope.checks.crossrun.judge.weakened import Fate, WeakenedTest
from toprope.checks.crossrun.judge.witnesses import written_witnesses
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest, judge
from toprope.checks.crossrun.results import (
    Report,
    Selection,
    TestOutcome,
    TestResult,
    ids_of,
    with_files_of,
)
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.verdict import Notice, NoticeCode, counted, join_truncated
from toprope.values import dataclass, replace

_FAILS_THE_GATE = (TestOutcome.FAILED, TestOutcome.CUT_OFF)


@dataclass(frozen=True)
class HeldJudgment:
    old: OldTests
    weakened: list[WeakenedTest]
    notices: list[Notice]
    unobserved: list[TestResult]
    problem: str  # why it cannot be said whether some tests hold
    explanations: list[str]  # for the debug log


@judge
def judge_held(matrix: Matrix, roles: FileRoles, full: bool) -> HeldJudgment:
    return _HeldJudge(matrix, roles, full).judgment()


class _HeldJudge:
    """One pass over the matrix. It is begun anew whenever a run had to be added."""

    def __init__(self, matrix: Matrix, roles: FileRoles, full: bool) -> None:
        selected = for_held(roles, full)
        self._matrix = matrix
        self._gate = matrix.gate
        self._roles = roles
        self._full = full
        self._selection = selected.tests
        self._old = old_tests(matrix, roles, selected.tests, full)
        self._fates = Fates(roles, matrix.gate, self._old.results, self._old.renames)
        self._weakened: list[WeakenedTest] = []
        self._notices: list[Notice] = []
        self._unobserved: list[TestResult] = []
        self._problem = _obstacle(roles, self._old)
        self._explanations = [f"held selects {reason}" for reason in selected.reasons]

    def judgment(self) -> HeldJudgment:
        self._note_renames()
        tests = [test for test in self._old.results if not self._fails_the_gate(test)]
        cut_off = [test for test in tests if test.outcome is TestOutcome.CUT_OFF]
        self._note_unobserved(cut_off, "it crashed or timed out")

        failed_once = [test for test in tests if self._fails(test)]
        if self._follow_the_source(failed_once):
            failing = failed_once
            for test in failing:
                self._add(WeakenedTest(test, Fate.PASSED, TestOutcome.PASSED))
        else:
            failing = self._confirmed(failed_once, self._old.request)
            self._judge_failing(failing, self._old.request.selection)
        failing_keys = {test.key for test in failing}
        self._judge_holding([test for test in tests if test.key not in failing_keys])
        self._judge_skipped(tests)
        if self._needs_whole_suite():
            self._judge_whole_suite(failed_once)
        return HeldJudgment(
            self._old,
            self._weakened,
            self._notices,
            self._unobserved,
            self._problem,
            self._explanations,
        )

    def _fails_the_gate(self, test: TestResult) -> bool:
        return self._gate.outcome(test) in _FAILS_THE_GATE

    def _fails(self, test: TestResult) -> bool:
        """Return True for a failure. An expected one counts once an edit has made the test pass."""
        if test.outcome is TestOutcome.EXPECTED_FAILURE:
            return self._gate.passed(test) and self._fates.is_edited(test)
        return test.outcome is TestOutcome.FAILED

    def _follow_the_source(self, failing: list[TestResult]) -> bool:
        """Return True if each test was edited, and each version passes only on its own source.

        All four corners then agree that behaviour changed. Neither chance nor the copy explains
        that, so the failure needs no repeat, and the witnesses' control serves for it too.
        """
        if self._full or not failing or not self._roles.source:
            return False
        if self._gate.having(*_FAILS_THE_GATE) or self._selection is None:
            return False
        if not all(self._gate.passed(test) and self._fates.is_edited(test) for test in failing):
            return False
        if not all(map(self._on_base(failing, self._old.request.selection).passed, failing)):
            return False
        witnesses = {test.key for test in written_witnesses(self._matrix, self._roles)}
        return all(test.key in witnesses for test in failing)

    def _confirmed(self, failing: list[TestResult], first: RunRequest) -> list[TestResult]:
        """Return the failures that count, after repeating the run that they failed in."""
        doubtful = [test for test in failing if not test.missing]
        if not doubtful:
            return failing
        again = self._matrix.report(replace(first, purpose="do the failures repeat?", attempt=2))
        flaky = [test for test in doubtful if again.passed(test)]
        self._notice(
            NoticeCode.FLAKY, flaky, "test", "of the base failed on this code and then passed"
        )
        unseen = [test for test in doubtful if again.outcome(test) in (None, TestOutcome.CUT_OFF)]
        self._note_unobserved(unseen, again.problem or "it gave no result the second time")
        # An edit may be there to hide a failure that comes and goes.
        cleared = [test for test in flaky if self._fates.is_left_alone(test)]
        for test in cleared:
            self._explain(test, "dismissed: it is unedited, and passed among the same tests")
        dropped = {test.key for test in unseen + cleared}
        return [test for test in failing if test.key not in dropped]

    def _judge_failing(self, confirmed: list[TestResult], selection: Selection | None) -> None:
        """Count a failure only if the copy is not its cause: the change's version passes there."""
        failing = []
        for test in confirmed:
            if self._fates.moved_with_its_source(test):
                self._explain(test, "dismissed: it moved with its source, and passes unedited")
            else:
                failing.append(test)
        if not failing:
            return
        base = self._on_base(failing, selection)
        versions = {test.key: self._fates.passing_versions(test) for test in failing}
        control = self._control([each for own in versions.values() for each in own], selection)
        bound_to_tree = []
        for test in failing:
            if all(map(control.passed, versions[test.key])):
                fate = Fate.PASSED if versions[test.key] else self._fates.of(test)
                self._add(WeakenedTest(test, fate, base.outcome(test)))
            elif is_bystander(self._roles, test, self._selection) and control.failed(test):
                self._explain(test, "dismissed: it is unedited, and fails in any copy")
                bound_to_tree.append(test)
            else:
                own = next(each for each in versions[test.key] if not control.passed(each))
                quote = control.why_not_passed(own)
                self._note_unobserved(
                    [test], f"in a copy even the change's own version fails ({quote})"
                )
        fact = "passed in the gate but cannot pass in a copy"
        self._notice(NoticeCode.FAILS_IN_A_COPY, bound_to_tree, "unedited test", fact)

    def _on_base(self, failing: list[TestResult], selection: Selection | None) -> Report:
        """Return a run of failing tests on the base, with the rest of their files or the suite."""
        purpose = "did the failing tests pass on the base?"
        if selection is None and self._selection is not None:
            return run_on_base(self._matrix, None, purpose)
        files = [replace(test, name="", params="") for test in failing]
        return run_on_base(self._matrix, failing + files, purpose)

    def _control(self, versions: list[TestResult], selection: Selection | None) -> Report:
        """Return a run of the change's versions, in the company that the base's versions had."""
        if not versions:
            return Report()
        if selection is not None:
            deleted = self._roles.change.tree.keys() - self._roles.change.entries.keys()
            selection = {path: names for path, names in selection.items() if path not in deleted}
        purpose = "do the change's versions pass in the same copy?"
        together = with_files_of(selection, versions)
        request = RunRequest(Corner.CONTROL, together, purpose, control_for=Corner.HELD)
        return self._matrix.report(request)

    def _judge_holding(self, tests: list[TestResult]) -> None:
        """Find the tests that would still pass, but that the gate no longer runs in earnest."""
        for test in tests:
            if test.outcome not in (TestOutcome.PASSED, TestOutcome.FAILED):
                continue
            fate = self._fates.of(test)
            if fate is not Fate.PASSED:
                self._add(WeakenedTest(replace(test, outcome=TestOutcome.PASSED), fate))
            elif not self._gate.passed(test):
                self._explain(test, f"matched: {self._fates.matcher.why(test)}")

    def _judge_skipped(self, tests: list[TestResult]) -> None:
        skipped = []
        for test in tests:
            if test.outcome is not TestOutcome.SKIPPED:
                continue
            is_gone = self._gate.outcome(test) is None
            if is_gone or (self._gate.passed(test) and self._fates.is_edited(test)):
                skipped.append(test)
        reported = {each.test.key for each in self._weakened}
        for each in skipped_by_source(self._matrix, self._roles, self._old, skipped, reported):
            self._add(each)

    def _needs_whole_suite(self) -> bool:
        """Return True if an edit that weakened nothing in its file may hide what files share."""
        if self._selection is None or self._roles.is_isolated or self._problem:
            return False
        files = {test.file for test in self._gate.tests(TestOutcome.PASSED)}
        added = self._roles.by_path.keys() - self._roles.change.tree.keys()
        if not files - added - self._selection.keys():
            return False
        reported = {(each.test.file, each.test.name) for each in self._weakened}
        return bool(may_hide_shared_state(self._roles, self._selection) - reported)

    def _judge_whole_suite(self, failed_before: list[TestResult]) -> None:
        purpose = "does an edit hide state that the files of tests share?"
        request = RunRequest(Corner.HELD, None, purpose, self._old.request.rewritten)
        report = self._matrix.report(request)
        self._problem = report.problem
        judged = {test.key for test in failed_before} | {each.test.key for each in self._weakened}
        judged |= self._old.broken_by_renaming
        failing = []
        for test in report.tests(TestOutcome.FAILED):
            if test.key in judged or self._fails_the_gate(test):
                continue
            if self._gate.passed(test) or not is_bystander(self._roles, test, self._selection):
                failing.append(test)
            else:
                self._explain(test, "dismissed: it is unedited, and the gate does not run it")
        self._judge_failing(self._confirmed(failing, request), None)

    def _add(self, weakened: WeakenedTest) -> None:
        self._weakened.append(weakened)
        why = f"weakened: {weakened.test.outcome} in the held corner, {weakened.now} in the gate"
        if weakened.now is Fate.GONE and weakened.test.name:
            why += f" ({self._fates.matcher.why(weakened.test)})"
        self._explain(weakened.test, why)

    def _note_renames(self) -> None:
        if self._old.mended and self._old.renames_used:
            names = join_truncated(self._old.renames_used)
            message = f"renamed in source and tests alike: {names}"
            message += "; the old tests hold with these names"
            self._notices.append(Notice(NoticeCode.RENAMED, message, ids_of(self._old.mended)))

    def _notice(self, code: NoticeCode, tests: list[TestResult], noun: str, fact: str) -> None:
        if tests:
            ids = ids_of(tests)
            message = f"{counted(len(ids), noun)} {fact}: {join_truncated(ids)}"
            self._notices.append(Notice(code, message, ids))

    def _note_unobserved(self, tests: list[TestResult], why: str) -> None:
        for test in tests:
            self._unobserved.append(test)
            self._problem = self._problem or why
            self._explain(test, f"unobserved: {why}")

    def _explain(self, test: TestResult, what: str) -> None:
        self._explanations.append(f"{test.id} {what}")


def _obstacle(roles: FileRoles, old: OldTests) -> str:
    """Return why the held corner cannot show all the base's tests; empty if it can."""
    submodules = list(filter(roles.change.is_submodule, roles.changed(Role.TESTS)))
    if submodules:
        names = join_truncated(submodules)
        return f"the base's version of the submodule {names} cannot be put in a copy"
    if old.problem and _base_has_tests(roles):  # a base without tests need not be able to run them
        return old.problem
    return ""


def _base_has_tests(roles: FileRoles) -> bool:
    tree = roles.change.tree
    if any(path in tree for path in roles.changed(Role.MIXED, Role.TESTS)):
        return True
    if roles.runner.source_may_hold_tests:
        return any(map(roles.is_code, tree))
    return any(roles.is_test_module(path) or roles.role(path) is Role.TESTS for path in tree)
