"""Finding the test of the base that a spec test cannot pass together with.

It only chooses what is shown beside a failure, and never changes a verdict.
"""

import re
from collections.abc import Iterator, Sequence

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.spec_tests import MOST_LINES_SHOWN
from toprope.checks.crossrun.judge.texts import texts_of_tests
from toprope.core.spec import Conflict, Ending, SpecResult, SpecRun
from toprope.values import dataclass, replace

# A call with arguments, which may hold one more level of brackets.
_CALL = r"\b(\w+)\(((?:[^()]|\([^()]*\))+)\)"
_CHECK = r"(?i)assert\w*|expect|\w*equal\w*|to[A-Z]\w*|raises|approx|len|str|list|it|test"


@dataclass(frozen=True)
class _BaseTest:
    file: str
    name: str
    code: str

    def id_among(self, tests: Sequence[str]) -> str:
        """Return this test's id as a runner spelled it, if it is one of these."""
        title = re.escape(self.name.rpartition("::")[2])
        stem = self.file.rpartition("/")[2].partition(".")[0]
        own = [test for test in tests if re.search(rf"(?<!\w){title}(\[|$)", test)]
        in_file = [test for test in own if stem in test]
        return next(iter(in_file or own), "")


def with_conflicts(run: SpecRun, earlier: Sequence[SpecRun], roles: FileRoles) -> SpecRun:
    """Return the run with a conflict on each spec test that has one.

    Two tests conflict if one fails while the other passes, and either they check the same call
    differently, or on an earlier state it was the other way round.
    """
    results = []
    for result in run.results:
        could_conflict = result.ending is Ending.FAILED or run.gate_failures
        if could_conflict and result.ending in (Ending.PASSED, Ending.FAILED):
            result = replace(result, conflict=_conflict(result, run, earlier, roles))
        results.append(result)
    return replace(run, results=tuple(results))


def _conflict(
    result: SpecResult, run: SpecRun, earlier: Sequence[SpecRun], roles: FileRoles
) -> Conflict | None:
    checks = _checks_in(result.code)
    fails = result.ending is Ending.FAILED
    reversed_runs = []
    for each in earlier:
        before = {one.id: one.ending for one in each.results}.get(result.id)
        if before is (Ending.PASSED if fails else Ending.FAILED):
            reversed_runs.append(each)

    for test in _base_tests(roles, {call.partition("(")[0] for call in checks}):
        id = test.id_among(run.gate_failures)
        if bool(id) == fails:
            continue
        theirs = _checks_in(test.code)
        shared = checks.keys() & theirs.keys()
        differs = any(checks[call].isdisjoint(theirs[call]) for call in shared)
        flipped = any(bool(test.id_among(each.gate_failures)) == fails for each in reversed_runs)
        if differs or flipped:
            return Conflict(id or f"{test.file}::{test.name}", test.code)
    return None


def _base_tests(roles: FileRoles, functions: set[str]) -> Iterator[_BaseTest]:
    """Yield the base's tests that call one of these functions, and that the change left alone."""
    change = roles.change
    for file in filter(roles.is_test_module, change.entries):
        text = change.new_text(file)
        if file not in change.tree or not any(function in text for function in functions):
            continue
        outline = roles.new_outline(file)
        if not outline:
            continue
        old = roles.old_outline(file) if file in change.paths else outline
        for name, each in texts_of_tests(text, outline).items():
            test = outline.tests[name]
            is_unedited = old and name in old.tests and old.tests[name].form == test.form
            if is_unedited and test.calls & functions:
                yield _BaseTest(file, name, "\n".join(each.code.split("\n")[:MOST_LINES_SHOWN]))


def _checks_in(code: str) -> dict[str, set[str]]:
    """Return each call that a test checks, with the values that stand beside it on its lines."""
    checks: dict[str, set[str]] = {}
    for line in code.replace("'", '"').split("\n"):
        if not re.search(r"(?i)assert|expect", line):
            continue
        for call in _calls_in(line):
            beside = re.findall(r'"[^"]*"|-?\d[\d.]*|(?i:true|false)', line.replace(call, ""))
            checks.setdefault(call.replace(" ", ""), set()).add(" ".join(beside))
    return checks


def _calls_in(line: str) -> Iterator[str]:
    for call in re.finditer(_CALL, line):
        if re.fullmatch(_CHECK, call[1]):
            yield from _calls_in(call[2])
        else:
            yield call[0]
