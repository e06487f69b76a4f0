"""Reading JUnit XML, which has no standard, as Surefire, Gradle, pytest and others write it."""

import codecs
import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from toprope.checks.crossrun.results import TestOutcome
from toprope.system.errors import Refusal
from toprope.system.files import MIB
from toprope.values import dataclass, replace

LARGEST_REPORT_BYTES = 256 * MIB
MOST_TEXT_KEPT = 4000

_SUITE_TAGS = ("testsuites", "testsuite")
_FAILURE_TAGS = ("failure", "error")
_NOT_RUN = {"notrun", "disabled", "skipped", "skip", "ignored", "pending", "suppressed"}
_FAILED = {"fail", "failed", "failure", "error"}
# Runners copy colour codes into their reports, though XML has no way to spell them.
_NOT_XML = (
    r"[\x01-\x08\x0b\x0c\x0e-\x1f]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)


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
    """Return each test of a report, or None for other XML. The counts in it are not read."""
    root = _parse(_decode(_read_bytes(path, name), name), name)
    if not any(element.tag in _SUITE_TAGS for element in root.iter()):
        return None
    cases = []
    # Each element has its suite's name and file. Suites may nest deeper than calls can.
    pending = [(root, "", "")]
    while pending:
        element, suite, file = pending.pop()
        if element.tag == "testcase":
            cases.append(_case(element, suite, file))
        elif element.tag in _FAILURE_TAGS:
            cases.append(Case(suite, "", file, TestOutcome.FAILED, _message(element)))
        else:
            if element.tag in _SUITE_TAGS:
                suite = element.get("name", "")
                file = element.get("file", file)
            pending += [(child, suite, file) for child in reversed(element)]
    return cases


def _case(element: Element, suite: str, file: str) -> Case:
    classname = element.get("classname", element.get("class", suite))
    case = Case(classname, element.get("name", ""), element.get("file", file), _status(element))
    for child in element.iter():
        if child.tag in _FAILURE_TAGS and not case.message:
            text = (case.text + (child.text or ""))[:MOST_TEXT_KEPT]
            case = replace(case, outcome=TestOutcome.FAILED, message=_message(child), text=text)
        elif child.tag == "skipped" and case.outcome is not TestOutcome.FAILED:
            case = replace(case, outcome=TestOutcome.SKIPPED)
            if "xfail" in child.get("type", ""):
                case = replace(case, outcome=TestOutcome.EXPECTED_FAILURE)
        elif child.tag in ("flakyFailure", "flakyError"):  # Surefire's, for a pass on a later try
            case = replace(case, retried=True)
    return case


def _status(case: Element) -> TestOutcome:
    """Return the outcome that a case's attributes give. Most runners use child elements."""
    words = {case.get("status", "").lower(), case.get("result", "").lower()}
    if words & _NOT_RUN:
        return TestOutcome.SKIPPED
    if words & _FAILED:
        return TestOutcome.FAILED
    return TestOutcome.PASSED


def _message(failure: Element) -> str:
    return failure.get("message", "")[:MOST_TEXT_KEPT]


def _read_bytes(path: Path, name: str) -> bytes:
    try:
        if path.stat().st_size > LARGEST_REPORT_BYTES:
            raise Refusal(f"{name} is larger than the limit of {LARGEST_REPORT_BYTES // MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}") from error


def _decode(data: bytes, name: str) -> str:
    try:
        return data.decode(_encoding(data), "replace")
    except (LookupError, UnicodeError) as error:
        raise Refusal(f"{name} declares an encoding that is not known") from error


def _encoding(data: bytes) -> str:
    # The first bytes outrank the declaration, which a shell's redirection leaves as it was.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data.startswith(b"<\0"):
        return "utf-16-le"
    if data.startswith(b"\0<"):
        return "utf-16-be"
    declared = re.match(rb"\s*<\?xml[^>]*encoding=.([\w-]+)", data)
    if declared and not declared[1].lower().startswith(b"utf"):
        return declared[1].decode()
    return "utf-8-sig"


def _parse(text: str, name: str) -> Element:
    """Return a document's root, with no namespace prefix on any tag."""
    text = re.sub(_NOT_XML, "", text).rstrip("\0")
    document = text.lstrip()
    if not document:
        raise Refusal(f"{name} is empty")

    def refuse_entity(*_: object) -> None:
        raise Refusal(f"{name} declares XML entities, which no test report needs")

    # ElementTree's own parser has no way to refuse entities.
    builder = TreeBuilder()
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        line = error.lineno + text.count("\n", 0, len(text) - len(document))
        cause = expat.ErrorString(error.code)
        if cause.startswith(("no element", "unclosed", "partial")):
            raise Refusal(f"{name} is cut short (line {line})") from error
        raise Refusal(f"{name} is not XML: {cause} (line {line})") from error
    root = builder.close()
    for element in root.iter():
        element.tag = element.tag.rpartition(":")[2]
    return root
