"""A change and its corners without a repository or a runner, for testing the pure judges."""

import textwrap

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import Change, Text
from toprope.checks.crossrun.matrix import Matrix, Run, RunRequest
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, is_selected
from toprope.checks.crossrun.runners.python import PytestConventions
from toprope.core.codec import digest
from toprope.core.policy.model import CrossRunPolicy


class InMemoryChange(Change):
    """The change from the files `old` to the files `new`, each a mapping from path to text."""

    def __init__(self, old, new):
        self._old = {path: textwrap.dedent(text) for path, text in old.items()}
        self._new = {path: textwrap.dedent(text) for path, text in new.items()}
        differing = {path for path, _ in self._old.items() ^ self._new.items()}
        super().__init__(_entries(self._old), _entries(self._new), sorted(differing))

    def read_old(self, path):
        return Text(self._old.get(path, ""))

    def read_new(self, path):
        return Text(self._new.get(path, ""))


def _entries(files):
    return {path: f"100644 {digest(text)[-40:]}" for path, text in files.items()}


def result(test_id, outcome=TestOutcome.PASSED, **fields):
    """Return the result of the test with this id, as pytest spells it."""
    file, _, rest = test_id.partition("::")
    name, bracket, params = rest.partition("[")
    return TestResult(test_id, outcome, file, name, bracket + params, **fields)


def report(*results):
    """Return the report of these results. A bare id stands for a pass."""
    return Report.of(result(each) if isinstance(each, str) else each for each in results)


def roles_of(old, new, gate, conventions=None):
    change = InMemoryChange(old, new)
    return FileRoles(change, conventions or PytestConventions(), CrossRunPolicy(), (), gate)


def complete(judge, gate, results_in):
    """Do the scheduler's part, and return the judge's answer with the matrix.

    `results_in(request)` gives the results that the whole suite would have in that run.
    """
    matrix = Matrix(gate)
    while True:
        answer = judge(matrix)
        if not isinstance(answer, RunRequest):
            return answer, matrix
        selected = [each for each in results_in(answer) if is_selected(each, answer.selection)]
        matrix = matrix.with_run(Run(answer, Report.of(selected)))
