"""Reading JUnit XML, which has no standard: what Surefire, Gradle, pytest, RSpec, CTest and their like write."""

import codecs
import re
from pathlib import Path
from xml.parsers import expat

from toprope.checks.crossrun.results import TestOutcome
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.values import dataclass, replace

LARGEST_REPORT_BYTES = 256 * MIB
MOST_TEXT_KEPT = 4000

_NOT_RUN = ("notrun", "disabled", "skipped", "skip", "ignored", "pending", "suppressed")
_FAILED = ("fail", "failed", "failure", "error")
# Runners copy colour codes into their reports, though XML has no way to spell them.
_NOT_XML = r"[\x01-\x08\x0b\x0c\x0e-\x1f]|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"


@dataclass(frozen=True)
class Case:
    classname: str
    name: str  # empty for a failure of a whole suite
    file: str
    outcome: TestOutcome = TestOutcome.PASSED
    message: str = ""
    text: str = ""
    retried: bool = False


def read_cases(path: Path, name: str) -> list[Case] | None:
    """Each test of a report; None for XML of another kind. The counts in its headers are not read."""
    reader, parser = _Reader(name), expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = reader.characters, reader.refuse_entity
    parser.buffer_text = True
    if not (text := re.sub(_NOT_XML, "", _text(path, name)).rstrip("\0")).strip():
        raise Refusal(f"{name} is empty")
    blank_lines = text[: len(text) - len(text := text.lstrip())].count("\n")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        is_cut = reader.depth and re.match(
            "no element|unclosed|partial", expat.ErrorString(error.code)
        )
        cause = "is cut short" if is_cut else f"is not XML: {expat.ErrorString(error.code)}"
        raise Refusal(f"{name} {cause} (line {error.lineno + blank_lines})") from error
    return reader.cases if reader.is_junit else None


def _text(path: Path, name: str) -> str:
    try:
        if path.stat().st_size > LARGEST_REPORT_BYTES:
            raise Refusal(f"{name} is larger than the limit of {LARGEST_REPORT_BYTES // MIB} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}") from error
    # The first bytes count for more than the declaration, which a shell's redirection leaves as it was.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if data.startswith((b"<\0", b"\0<")):
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    declared = re.match(rb"\s*<\?xml[^>]*encoding=.([\w-]+)", data)
    try:
        is_legacy = declared and not declared[1].lower().startswith(b"utf")
        return data.decode(
            declared[1].decode() if declared and is_legacy else "utf-8-sig", "replace"
        )
    except (LookupError, UnicodeError) as error:
        raise Refusal(f"{name} declares an encoding that is not known") from error


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self.cases: list[Case] = []
        self.is_junit, self.depth = False, 0
        self._suites: list[dict[str, str]] = [{}]
        self._case: Case | None = None
        self._in_failure = False

    def refuse_entity(self, *_: object) -> None:
        raise Refusal(f"{self._name} declares XML entities, which no test report needs")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, suite, self.depth = tag.rpartition(":")[2], self._suites[-1], self.depth + 1
        if tag in ("testsuites", "testsuite"):
            self.is_junit = True
            self._suites.append({"file": suite.get("file", ""), **attributes})
        elif tag == "testcase":
            status = {attributes.get(key, "").lower() for key in ("status", "result")}
            outcome = (
                TestOutcome.SKIPPED
                if status & {*_NOT_RUN}
                else TestOutcome.FAILED
                if status & {*_FAILED}
                else TestOutcome.PASSED
            )
            classname = attributes.get("classname", attributes.get("class", suite.get("name", "")))
            self._case = Case(
                classname,
                attributes.get("name", ""),
                attributes.get("file", suite.get("file", "")),
                outcome,
            )
        elif self._case:
            self._case = self._told(self._case, tag, attributes)
        elif tag in ("failure", "error"):
            self.cases.append(
                Case(
                    suite.get("name", ""),
                    "",
                    suite.get("file", ""),
                    TestOutcome.FAILED,
                    _message(attributes),
                )
            )

    def _told(self, case: Case, tag: str, attributes: dict[str, str]) -> Case:
        """Surefire adds `rerunFailure` to a test that failed each time, and gives `flakyFailure` to one that passed."""
        if tag in ("failure", "error") and not case.message:
            self._in_failure = True
            return replace(case, outcome=TestOutcome.FAILED, message=_message(attributes))
        if tag == "skipped" and case.outcome is not TestOutcome.FAILED:
            return replace(
                case,
                outcome=TestOutcome.EXPECTED_FAILURE
                if "xfail" in attributes.get("type", "")
                else TestOutcome.SKIPPED,
            )
        return replace(case, retried=True) if tag in ("flakyFailure", "flakyError") else case

    def characters(self, text: str) -> None:
        if self._in_failure and self._case and len(self._case.text) < MOST_TEXT_KEPT:
            self._case = replace(self._case, text=(self._case.text + text)[:MOST_TEXT_KEPT])

    def end(self, tag: str) -> None:
        tag, self.depth, self._in_failure = tag.rpartition(":")[2], self.depth - 1, False
        if tag in ("testsuites", "testsuite"):
            self._suites.pop()
        elif tag == "testcase" and self._case:
            self.cases.append(self._case)
            self._case = None


def _message(attributes: dict[str, str]) -> str:
    return attributes.get("message", "")[:MOST_TEXT_KEPT]
