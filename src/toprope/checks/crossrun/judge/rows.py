"""Following one row of a parametrised test, when an edit gave it another number or another form."""

import re

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.judge.matching import definition_of, source_calls
from toprope.checks.crossrun.languages import part_of
from toprope.checks.crossrun.languages.tables import Table
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult

_Row = tuple[str, ...]  # a test's name, and its parameters with rows in place of numbers


class Rows:
    def __init__(self, roles: FileRoles, gate: Report) -> None:
        self._roles = roles
        self._gate = gate
        self._by_content: dict[str, dict[_Row, TestResult]] = {}
        self._by_title: dict[str, TestResult] = {}

    def is_renumbered(self, test: TestResult) -> bool:
        """Return True if a row's id holds its position, in a table that has lost rows."""
        if not test.params or test.file not in self._roles.by_path:
            return False
        old = _tables(self._roles, test.file, True).get(test.name, [])
        new = _tables(self._roles, test.file, False).get(test.name, [])
        if [table.number for table in old] != [table.number for table in new]:
            return False
        for before, after in zip(old, new, strict=True):
            # One that is there twice cannot be followed by its content.
            is_distinct = len(set(before.rows)) == len(before.rows)
            if is_distinct and len(after.rows) < len(before.rows) and before.row_in(test.params):
                return True
        return False

    def renumbered(self, test: TestResult) -> TestResult | None:
        """Return the gate's result for the row with the same content, if there is one."""
        if test.file not in self._by_content:
            own = [each for each in self._gate.tests() if each.file == test.file]
            self._by_content[test.file] = {self._row(each, old=False): each for each in own}
        return self._by_content[test.file].get(self._row(test, old=True))

    def retitled(self, test: TestResult) -> TestResult | None:
        """Return the passing test that has this row's title, as when a loop became `it.each`."""
        if not test.params or test.file not in self._roles.by_path:
            return None
        if not self._by_title:
            self._by_title = {_title(each): each for each in self._gate.tests(TestOutcome.PASSED)}
        found = self._by_title.get(_title(test))
        if not found or found.name == test.name:
            return None
        old = definition_of(test, self._roles, old=True)
        new = definition_of(found, self._roles, old=False)
        if old and new and new.assertions and source_calls(old) & source_calls(new):
            return found
        return None

    def _row(self, test: TestResult, old: bool) -> _Row:
        params = test.params
        rows = []
        for table in _tables(self._roles, test.file, old).get(test.name, []):
            rows.append(table.row_in(test.params) or "")
            params = re.sub(table.number, "", params)
        return test.name, params, *rows


def _title(test: TestResult) -> str:
    """Return a test's id without quote marks, which `each` puts around a text."""
    return re.sub(r"[\"']", "", test.id)


@remembered
def _tables(roles: FileRoles, path: str, old: bool) -> dict[str, list[Table]]:
    read = roles.change.old_text if old else roles.change.new_text
    try:
        module = part_of(path, "tables")
    except ImportError:  # its parser is not installed
        return {}
    if module is None:
        return {}
    tables: dict[str, list[Table]] = module.tables_in(path, read(path))
    return tables
