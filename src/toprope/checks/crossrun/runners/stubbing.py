"""Getting tests to compile in a corner that lacks what some of them use.

One such test would keep all the others from running. So in the copy its body is replaced by one that fails with the
compiler's complaint, and the build is tried again.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.compiled import text_at
from toprope.values import dataclass, replace

MOST_ROUNDS = 12
# A test that does not compile has shown no behaviour, even where no single name is to blame.
ANOTHER_INTERFACE = "the interface that it is written for"
_MARK = "toprope-stub-"


@dataclass(frozen=True)
class Fault:
    """A compiler's error."""

    file: str  # from the repository's root
    line: int
    column: int
    message: str
    missing: str
    in_test_file: bool

    def failing(self, place: str, title: str) -> TestResult:
        """The result of a whole folder that it keeps from building."""
        missing = self.missing or ANOTHER_INTERFACE * self.in_test_file
        return TestResult(
            title,
            TestOutcome.FAILED,
            place,
            message=f"{self.file}:{self.line}: {self.message}",
            missing=missing,
        )


def mend(root: str, faults: Iterable[Fault]) -> bool:
    """Stub out the test code that has these faults, and say whether there was any."""
    by_file: dict[str, list[Fault]] = {}
    for fault in faults:
        by_file.setdefault(fault.file, []).append(fault)
    mended = False
    for file, own in by_file.items():
        if (path := Path(root, file)).resolve().is_relative_to(Path(root).resolve()):
            marks = {
                (fault.line, fault.column): _mark(fault)
                for fault in sorted(own, key=lambda f: not f.missing)
            }
            if (
                stubbed := language_of(file).stub(text := text_at(path), marks, own[0].in_test_file)
            ) != text:
                path.unlink()  # it may be read-only
                path.write_text(stubbed, encoding="utf-8")
                mended = True
    return mended


def unmarked(result: TestResult, output: str) -> TestResult:
    """The result of a test that met a stub, in the compiler's words."""
    found = re.search(rf"{_MARK}((?:[0-9a-f]{{2}})+)", output)
    if not found or result.outcome is not TestOutcome.FAILED:
        return result
    missing, _, message = bytes.fromhex(found[1]).decode(errors="replace").partition("\n")
    return replace(result, message=f"does not compile: {message}", expected="", missing=missing)


def _mark(fault: Fault) -> str:
    return _MARK + f"{fault.missing or ANOTHER_INTERFACE}\n{fault.message[:200]}".encode().hex()
