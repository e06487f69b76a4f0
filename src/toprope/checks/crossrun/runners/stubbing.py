"""Getting tests to compile in a corner that lacks what some of them use.

One such test would keep all the others from running. So in the copy its body is replaced by one
that fails with the compiler's complaint, and the build is tried again.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.protocol import STUB
from toprope.checks.crossrun.results import TestOutcome, TestResult
from toprope.checks.crossrun.runners.text import text_at
from toprope.values import dataclass, replace

MOST_ROUNDS = 12
# A test that does not compile has shown no behaviour, even where no single name is to blame.
ANOTHER_INTERFACE = "the interface that it is written for"
_MARK = f"{STUB}-"


@dataclass(frozen=True)
class CompileError:
    file: str  # from the repository's root
    line: int
    column: int
    message: str
    missing: str  # the name that the compiler did not find, if that is the error
    in_test_file: bool

    def as_result(self, place: str, title: str) -> TestResult:
        """Return the result of the file or folder that this error keeps from building."""
        missing = self.missing
        if not missing and self.in_test_file:
            missing = ANOTHER_INTERFACE
        message = f"{self.file}:{self.line}: {self.message}"
        return TestResult(title, TestOutcome.FAILED, place, message=message, missing=missing)


def stub_out(root: str, errors: Iterable[CompileError]) -> bool:
    """Stub out the test code that has these errors. Return True if a file changed."""
    by_file: dict[str, list[CompileError]] = {}
    for error in errors:
        by_file.setdefault(error.file, []).append(error)
    changed = False
    for file, own in by_file.items():
        path = Path(root, file)
        if not path.resolve().is_relative_to(Path(root).resolve()):
            continue
        own.sort(key=lambda error: not error.missing)
        marks = {(error.line, error.column): _mark(error) for error in own}
        text = text_at(path)
        stubbed = language_of(file).stub(text, marks, own[0].in_test_file)
        if stubbed != text:
            path.unlink()  # it may be read-only
            path.write_text(stubbed, encoding="utf-8")
            changed = True
    return changed


def explain_stub(result: TestResult, output: str) -> TestResult:
    """Return a result with the compiler's words, if its test failed in a stub."""
    found = re.search(rf"{_MARK}((?:[0-9a-f]{{2}})+)", output)
    if not found or result.outcome is not TestOutcome.FAILED:
        return result
    missing, _, message = bytes.fromhex(found[1]).decode(errors="replace").partition("\n")
    return replace(result, message=f"does not compile: {message}", expected="", missing=missing)


def _mark(error: CompileError) -> str:
    """Return the text that a stub fails with. It is in hex, which no language needs to escape."""
    text = f"{error.missing or ANOTHER_INTERFACE}\n{error.message[:200]}"
    return _MARK + text.encode().hex()
