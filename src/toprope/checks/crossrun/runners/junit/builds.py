"""Maven's and Gradle's build files, which are source and harness in one."""

import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_TEST_PROPERTY = (
    r"skip\w*|maven\.test\..*|(surefire|failsafe)\..*|test|(excluded)?[gG]roups"
    r"|argLine|enableAssertions"
)
_TEST_ELEMENTS = ("testSourceDirectory", "testResources", "testExcludes", "testIncludes")
_IDENTIFYING_ELEMENTS = ("id", "groupId", "artifactId", "activation")

_TEST_TASK = r"test|tasks\.(test|withType\W+Test\b.*?|(named|getByName).*[\"']test[\"'].*?)"
# The opening of a block that sets up the tests, or a whole line that does.
_TEST_SETTING = re.compile(rf"(?m)^[ \t]*(({_TEST_TASK})\s*\{{|(tasks\.)?test\.\w+.*\n?)")
_TEST_DEPENDENCY = r"(?m)^[ \t]*test(?:Implementation|RuntimeOnly|CompileOnly)\b.*[^{,(\s]$"


def blended_pom(source: str, tests: str, is_module: Callable[[str], bool]) -> str:
    """Return the POM `source` with the harness of `tests`, and what those tests depend on."""
    if "<!ENTITY" in source + tests:
        return source
    try:
        ours = _parse_pom(source)
        theirs = _parse_pom(tests)
        _exchange_harness(ours, theirs)
        _add_what_tests_need(ours, theirs, is_module)
        ours.attrib = {"xmlns": "http://maven.apache.org/POM/4.0.0"}
        return ElementTree.tostring(ours, encoding="unicode")
    except (ElementTree.ParseError, RecursionError):
        return source  # Maven will say what is wrong with it


def _parse_pom(text: str) -> Element:
    """Parse a POM, and drop its namespaces and layout so that two can be compared."""
    root = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", text))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.text = (element.text or "").strip()
        element.tail = ""
    return root


def _add_what_tests_need(ours: Element, theirs: Element, is_module: Callable[[str], bool]) -> None:
    for path in ("dependencies", "dependencyManagement/dependencies"):
        dependencies = {_identity(each) for each in ours.findall(f"{path}/*")}
        for dependency in theirs.findall(f"{path}/*"):
            if _identity(dependency) not in dependencies:
                _add(ours, path, dependency)
    properties = {each.tag for each in ours.findall("properties/*")}
    for element in theirs.findall("properties/*"):
        if element.tag not in properties:
            _add(ours, "properties", element)
    modules = {each.text for each in ours.findall("modules/*")}
    for module in theirs.findall("modules/*"):
        if module.text not in modules and is_module(module.text or ""):
            _add(ours, "modules", module)


def _exchange_harness(ours: Element, theirs: Element) -> None:
    """Replace the harness within `ours` by that within `theirs`."""
    for child in list(ours):
        if _is_harness(child, ours):
            ours.remove(child)
        elif len(child):
            _exchange_harness(child, _counterpart(child, theirs))
            if not len(child):
                ours.remove(child)
    known = {_identity(child) for child in ours}
    for child in theirs:
        if _is_harness(child, theirs):
            ours.append(child)
        elif _identity(child) not in known:
            harness = _only_harness(child)
            if harness is not None:
                ours.append(harness)


def _counterpart(element: Element, parent: Element) -> Element:
    """Return the child of `parent` that is another version of `element`, or an empty one."""
    for child in parent:
        if _identity(child) == _identity(element):
            return child
    return Element("")


def _only_harness(element: Element) -> Element | None:
    """Return a copy of an element with only its harness and its name, or None if it has none."""
    kept = []
    for child in element:
        if _is_harness(child, element):
            kept.append(child)
            continue
        inner = _only_harness(child)
        if inner is not None:
            kept.append(inner)
    if not kept:
        return None
    copy = Element(element.tag)
    copy.extend([child for child in element if child.tag in _IDENTIFYING_ELEMENTS])
    copy.extend(kept)
    return copy


def _is_harness(element: Element, parent: Element) -> bool:
    if parent.tag == "properties":
        return bool(re.fullmatch(_TEST_PROPERTY, element.tag))
    if element.tag == "plugin":
        return element.findtext("artifactId") in _TEST_PLUGINS
    return element.tag in _TEST_ELEMENTS


def _identity(element: Element) -> tuple[str | None, ...]:
    return element.tag, *map(element.findtext, ("artifactId", "id", "type"))


def _add(root: Element, path: str, element: Element) -> None:
    """Append an element under a path, and make the parts of the path that are not there."""
    parent = root
    for tag in path.split("/"):
        child = parent.find(tag)
        if child is None:
            child = ElementTree.SubElement(parent, tag)
        parent = child
    parent.append(element)


def blended_gradle(source: str, tests: str) -> str:
    """Return the script `source` with the `test` blocks of `tests`, and its tests' libraries."""
    rest, _ = _split_off_test_settings(source)
    _, settings = _split_off_test_settings(tests)
    parts = [rest, *settings]
    for line in re.findall(_TEST_DEPENDENCY, tests):
        if line.strip() not in source:
            parts.append(f"dependencies {{\n{line}\n}}")
    return "\n".join(parts)


def _split_off_test_settings(text: str) -> tuple[str, list[str]]:
    """Return a build script without its outermost settings for the tests, and those settings."""
    settings = []
    found = _TEST_SETTING.search(text)
    while found:
        start, end = found.span()
        while end < len(text) and _has_open_brace(text[start:end]):
            end = text.find("}", end) + 1 or len(text)
        if _has_open_brace(text[:start]):
            found = _TEST_SETTING.search(text, end)
        else:
            settings.append(text[start:end])
            text = text[:start] + text[end:]
            found = _TEST_SETTING.search(text, start)
    return text, settings


def _has_open_brace(text: str) -> bool:
    return text.count("{") > text.count("}")
