"""The tests of a Java file, what surrounds them, and what in it may reach other tests."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.java.syntax import JAVA
from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Statement,
)
from toprope.checks.crossrun.languages.syntax import (
    find,
    name_of,
    part,
    parts_of,
    text_of,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

_TEST = r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property)\b"
_EXPECTED_EXCEPTION = r"expected\w* *= *[\w.]+"
_TYPES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
# Searched for in a form, which has a space between any two tokens. A write to a static field of
# another class is missed.
_LEAKS = (
    r"System \. (set\w+|clearProperty|exit) |\. (setDefault|setAccessible|halt) "
    r"|\bmockStatic\b|^static \{"
)


def outline_of(root: Node) -> Outline:
    helpers = checking_functions(JAVA, root)
    tests = {}
    statements = []
    for group, node in _members(root, ""):
        if _is_test(node):
            tests[group + name_of(node)] = _definition(node, helpers)
        else:
            statements.append(_statement(node, group))
    code = find([root], (*JAVA.functions, "static_initializer"), prune=JAVA.functions)
    forms = [JAVA.form([node]) for node in code]
    leaks = frozenset(form for form in forms if re.search(_LEAKS, form))
    return Outline(tests, tuple(statements), leaks)


def _members(scope: Node | None, group: str) -> Iterator[tuple[str, Node]]:
    """Yield the declarations of a file and of its classes, each with the classes around it."""
    for node in parts_of(scope):
        yield group, node
        if node.type in _TYPES:
            yield from _members(part(node, "body"), f"{group}{name_of(node)}::")


def _modifiers(node: Node) -> Node | None:
    """Return the node that holds a declaration's annotations, and words such as `public`."""
    for each in parts_of(node):
        if each.type == "modifiers":
            return each
    return None


def _is_test(node: Node) -> bool:
    if node.type != "method_declaration":
        return False
    modifiers = text_of(_modifiers(node))
    is_junit_3 = name_of(node).startswith("test") and modifiers == "public"
    return is_junit_3 or bool(re.search(_TEST, modifiers))


def _definition(test: Node, helpers: Collection[str]) -> Definition:
    modifiers = _modifiers(test)
    head = [modifiers, part(test, "parameters")]
    found = definition(JAVA, test, part(test, "body"), head, helpers)
    expected = re.findall(_EXPECTED_EXCEPTION, text_of(modifiers))
    return replace(found, assertions=(*expected, *found.assertions))


def _statement(node: Node, group: str) -> Statement:
    if node.type == "import_declaration":
        imported = re.findall(r"(\w+)\s*;", text_of(node))
        return Statement(JAVA.form([node]), Effect.IMPORT, frozenset(imported))
    if node.type in _TYPES:
        head = [each for each in parts_of(node) if each != part(node, "body")]
        names = frozenset([name_of(node)])
        return Statement(JAVA.form(head), Effect.DEFINES, names, JAVA.tokens(head), group)
    declared = [node, *node.children_by_field_name("declarator")]
    names = frozenset(map(name_of, declared)) - {""}
    is_annotated = "@" in text_of(_modifiers(node))  # so the runner may use it for every test
    effect = Effect.DEFINES if names and not is_annotated else Effect.FILE
    return Statement(JAVA.form([node]), effect, names, JAVA.tokens([node]), group)
