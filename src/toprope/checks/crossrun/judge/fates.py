"""What became of each of the base's tests in the change: kept, edited, moved, skipped or gone."""

from collections.abc import Mapping

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.matching import Matcher, definition_of, source_calls
from toprope.checks.crossrun.judge.moves import examples_live_on, is_written_alike
from toprope.checks.crossrun.judge.rows import Rows
from toprope.checks.crossrun.judge.weakened import Fate
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role


class Fates:
    def __init__(
        self, roles: FileRoles, gate: Report, old: list[TestResult], renames: Mapping[str, str]
    ) -> None:
        self._roles = roles
        self._gate = gate
        self._renames = renames
        self._rows = Rows(roles, gate)
        self.matcher = Matcher(roles, gate, old, renames)

    def of(self, test: TestResult) -> Fate:
        """Return the fate of a base test that the gate does not fail."""
        if not test.name:
            return Fate.GONE
        own = self._own(test)
        if own and own.outcome is TestOutcome.PASSED:
            return Fate.NO_ASSERTIONS if self._lost_its_assertions(test) else Fate.PASSED
        if not own and self._is_example_that_lives_on(test):
            return Fate.PASSED
        counterparts = self._counterparts(test)
        if not own:
            return Fate.PASSED if counterparts else Fate.GONE
        # It is still there but does not run, so only a new test can have taken its place.
        if any(map(self.matcher.is_new, counterparts)):
            return Fate.PASSED
        return Fate(own.outcome)

    def passing_versions(self, test: TestResult) -> list[TestResult]:
        """Return the change's versions of a base test, or of a whole file, that pass the gate."""
        if not test.name:
            passed = self._gate.tests(TestOutcome.PASSED)
            return [each for each in passed if each.file.startswith(test.file)]
        own = self._own(test)
        versions = [own] if own else self._counterparts(test)
        return [each for each in versions if each.outcome is TestOutcome.PASSED]

    def is_edited(self, test: TestResult) -> bool:
        old = definition_of(test, self._roles, old=True)
        new = definition_of(test, self._roles, old=False)
        return bool(old and new and old.form != new.form)

    def is_left_alone(self, test: TestResult) -> bool:
        """Return True if the gate passes this very test, as the base wrote it."""
        is_file_changed = test.file in self._roles.by_path
        if not test.name:
            return not is_file_changed
        if not self._gate.passed(test):
            return False
        if is_file_changed:
            return is_written_alike(self._roles, test, test)
        return not self.is_edited(test)

    def moved_with_its_source(self, test: TestResult) -> bool:
        """Return True if an inline test moved, unedited, to the file that its subject moved to.

        It cannot be asked in its old file. The gate ran the same code in the new one, and passed.
        """
        if not (test.missing and test.name and self._is_inline(test)):
            return False
        moved = [each for each in self.passing_versions(test) if each.file != test.file]
        if definition_of(test, self._roles, old=True) is None:
            return bool(moved) and examples_live_on(self._roles, test.file, self._renames)
        return any(is_written_alike(self._roles, test, each) for each in moved)

    def _own(self, test: TestResult) -> TestResult | None:
        """Return the gate's result for this very test, whose id an edit may have changed."""
        if self._rows.is_renumbered(test):
            return self._rows.renumbered(test)
        return self._gate.about(test) or self._rows.retitled(test)

    def _counterparts(self, test: TestResult) -> list[TestResult]:
        found = self.matcher.of(test)
        if self._rows.is_renumbered(test):  # another row has taken its number
            return [each for each in found if (each.file, each.name) != (test.file, test.name)]
        return found

    def _is_inline(self, test: TestResult) -> bool:
        return self._roles.by_path.get(test.file) is Role.MIXED

    def _is_example_that_lives_on(self, test: TestResult) -> bool:
        """Return True for an example in documentation, which travels with its source."""
        if test.outcome is not TestOutcome.PASSED or not self._is_inline(test):
            return False
        if definition_of(test, self._roles, old=True):
            return False
        return examples_live_on(self._roles, test.file, self._renames)

    def _lost_its_assertions(self, test: TestResult) -> bool:
        may_be_inherited = "::" in test.name and self._roles.changed(Role.TESTS)
        if test.file not in self._roles.by_path and not may_be_inherited:
            return False
        old = definition_of(test, self._roles, old=True)
        new = definition_of(test, self._roles, old=False)
        if not old or not new or not old.assertions or new.assertions:
            return False
        # What it newly calls may be a helper that asserts.
        new_calls = source_calls(new) - source_calls(old)
        return new_calls <= vocabulary_of(test.file).never_asserts
