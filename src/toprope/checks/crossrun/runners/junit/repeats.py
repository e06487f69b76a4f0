"""Cases with one name in a JUnit report: Gradle's tries of one test, or different tests.

Gradle writes each try of a retried test as a case of its own. It also names the rows of a
parameterised test without their method, so the rows of two methods can look alike. The report
cannot tell these apart. They count as tries only where the source shows that one test has the name.
"""

import re
from pathlib import Path

from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.text import text_at
from toprope.values import replace

_GRADLE_REPORT = r"(^|/)test-results/(.*/)?TEST-[^/]*\.xml$"
# With these, one method runs several times under one name, or a name does not show its method.
_NAMES_MAY_REPEAT = (
    r"invocationCount|@(RepeatedTest|(Test)?Factory|TestTemplate|ParameterizedClass)"
)
_MAY_INHERIT = r"\bclass\s+\w+[^{\n]*(\bextends\b|\bimplements\b|:)"


def with_tries_joined(results: list[TestResult], report: str, root: Path) -> list[TestResult]:
    """Return one report's results, with one result for all the tries of a retried test."""
    if not re.search(_GRADLE_REPORT, report):
        return results
    by_id: dict[str, list[TestResult]] = {}
    for result in results:
        by_id.setdefault(result.id, []).append(result)
    joined = []
    for cases in by_id.values():
        if not _are_tries(cases, root):
            joined += cases
        elif cases[-1].outcome is TestOutcome.PASSED:
            joined.append(replace(cases[-1], retried=True))
        else:
            joined.append(cases[0])
    return joined


def _are_tries(cases: list[TestResult], root: Path) -> bool:
    *earlier, last = cases
    if not earlier or not last.file or not last.name:
        return False
    # Only a failure is tried again.
    if any(case.outcome is not TestOutcome.FAILED for case in earlier):
        return False
    return _names_one_test(last.id.partition("#")[2], text_at(root / last.file))


def _names_one_test(name: str, source: str) -> bool:
    """Return True if only one test in a class's source can be reported under this name."""
    if re.search(_NAMES_MAY_REPEAT, source):
        return False
    if re.match(r"\[\d+\] ", name):  # a row, which its method's other rows cannot be taken for
        return source.count("@ParameterizedTest") == 1 and not re.search(_MAY_INHERIT, source)
    if f'"{name}"' in source:  # a display name, which any method may have
        return False
    method = re.escape(name.removesuffix("()"))
    declared = re.findall(rf"\b(?:void|fun|def)\s+`?{method}`?\s*\(\s*(\))?", source)
    return declared == [")"]
