"""Maven's and Gradle's build files, which are source and harness in one."""

import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_RUNS_TESTS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_TEST_PROPERTY = r"skip\w*|maven\.test\..*|(surefire|failsafe)\..*|test|(excluded)?[gG]roups|argLine|enableAssertions"
_TEST_ELEMENTS = ("testSourceDirectory", "testResources", "testExcludes", "testIncludes")
_TEST_BLOCK = r"(?m)^[ \t]*(test|tasks\.(test|withType\W+Test\b.*?|(named|getByName).*[\"']test[\"'].*?))\s*\{"
_TEST_LINE = r"(?m)^[ \t]*(tasks\.)?test\.\w+.*\n?"
_TEST_DEPENDENCY = r"(?m)^[ \t]*test(?:Implementation|RuntimeOnly|CompileOnly)\b.*[^{,(\s]$"


def blended_pom(source: str, tests: str, is_module: Callable[[str], bool]) -> str:
    """The first, with what the second says about running tests, and the libraries and modules that they need."""
    if "<!ENTITY" in source + tests:
        return source
    try:
        ours, theirs = (
            ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", text))
            for text in (source, tests)
        )
        for element in (*ours.iter(), *theirs.iter()):
            element.tag, element.text, element.tail = (
                element.tag.rpartition("}")[2],
                (element.text or "").strip(),
                "",
            )
        _exchange_harness(ours, theirs)
        for folder in ("dependencies", "dependencyManagement/dependencies"):
            known = {_name(each) for each in ours.findall(f"{folder}/*")}
            _add(
                ours,
                folder,
                [each for each in theirs.findall(f"{folder}/*") if _name(each) not in known],
            )
        _add(
            ours,
            "properties",
            [p for p in theirs.findall("properties/*") if p.tag not in _tags(ours, "properties/*")],
        )
        modules = {each.text for each in ours.findall("modules/*")}
        _add(
            ours,
            "modules",
            [
                m
                for m in theirs.findall("modules/*")
                if m.text not in modules and is_module(m.text or "")
            ],
        )
        ours.attrib = {"xmlns": "http://maven.apache.org/POM/4.0.0"}
        return ElementTree.tostring(ours, encoding="unicode")
    except (ElementTree.ParseError, RecursionError):  # Maven will say what is wrong with it
        return source


def _exchange_harness(ours: Element, theirs: Element) -> None:
    for child in list(ours):
        if _is_harness(child, ours):
            ours.remove(child)
        elif len(child):
            twin = next((each for each in theirs if _name(each) == _name(child)), Element(""))
            _exchange_harness(child, twin)
            if not len(child):
                ours.remove(child)
    known = {_name(child) for child in ours}
    for child in theirs:
        if _is_harness(child, theirs):
            ours.append(child)
        elif _name(child) not in known and (only_harness := _harness_in(child)) is not None:
            ours.append(only_harness)


def _harness_in(element: Element) -> Element | None:
    inner = [each if _is_harness(each, element) else _harness_in(each) for each in element]
    if not (kept := [each for each in inner if each is not None]):
        return None
    found = Element(element.tag)
    found.extend(
        [
            *(
                each
                for each in element
                if each.tag in ("id", "groupId", "artifactId", "activation")
            ),
            *kept,
        ]
    )
    return found


def _is_harness(element: Element, parent: Element) -> bool:
    if parent.tag == "properties":
        return bool(re.fullmatch(_TEST_PROPERTY, element.tag))
    return element.tag in _TEST_ELEMENTS or (
        element.tag == "plugin" and element.findtext("artifactId") in _RUNS_TESTS
    )


def _name(element: Element) -> tuple[str | None, ...]:
    return (
        element.tag,
        element.findtext("artifactId"),
        element.findtext("id"),
        element.findtext("type"),
    )


def _tags(root: Element, path: str) -> set[str]:
    return {each.tag for each in root.findall(path)}


def _add(root: Element, path: str, elements: list[Element]) -> None:
    for tag in path.split("/") if elements else ():
        root = found if (found := root.find(tag)) is not None else ElementTree.SubElement(root, tag)
    root.extend(elements)


def blended_gradle(source: str, tests: str) -> str:
    """The first, with the second's `test` blocks and the libraries that its tests need."""
    (rest, _), (_, blocks) = _split(source), _split(tests)
    needed = [line for line in re.findall(_TEST_DEPENDENCY, tests) if line.strip() not in source]
    return "\n".join([rest, *blocks, *(f"dependencies {{\n{line}\n}}" for line in needed)])


def _split(text: str) -> tuple[str, list[str]]:
    """A build script less its outermost settings for the tests, and those."""
    blocks, at = [], 0
    while found := re.compile(f"{_TEST_BLOCK}|{_TEST_LINE.removeprefix('(?m)')}").search(text, at):
        end = found.end()
        while end < len(text) and text.count("{", found.start(), end) > text.count(
            "}", found.start(), end
        ):
            end = text.find("}", end) + 1 or len(text)
        if text.count("{", 0, found.start()) > text.count("}", 0, found.start()):
            at = end
        else:
            blocks.append(text[found.start() : end])
            text, at = text[: found.start()] + text[end:], found.start()
    return text, blocks
