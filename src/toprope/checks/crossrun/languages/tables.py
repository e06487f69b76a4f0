"""The rows of a parametrised test, where the runner tells them apart by their position.

A language may have a `tables.py` with a `tables_in(path, text)`, which gives them by test.
"""

import re

from toprope.values import dataclass


@dataclass(frozen=True)
class Table:
    # Finds a row's number in `TestResult.params`, as its only group. The first may have none.
    number: str
    rows: tuple[str, ...]  # their forms
    first: int = 0  # the number of the first row

    def row_in(self, params: str) -> str | None:
        """Return the row whose number is in these parameters, or None if none is."""
        found = re.search(self.number, params)
        if not found:
            return None
        index = int(found[1] or self.first) - self.first
        if index not in range(len(self.rows)):
            return None
        return self.rows[index]
