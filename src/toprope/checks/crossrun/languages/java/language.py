"""Java, with the tests of JUnit and TestNG."""

import re
from collections.abc import Collection, Iterator, Mapping

import tree_sitter_java
from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited
from toprope.checks.crossrun.languages.java.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Shortcut,
    Statement,
    Trick,
)
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, span, text_of, walk
from toprope.checks.crossrun.languages.syntax_shortcuts import (
    answers_in,
    equals_everything,
    shortcuts_in,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

_TEST = r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property)\b"
_TYPES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_MEMBERS = (
    "import_declaration",
    "field_declaration",
    "method_declaration",
    "constructor_declaration",
)
_LEAKS = r"System \. (set\w+|clearProperty|exit) |\. (setDefault|setAccessible|halt) |\bmockStatic\b|^static \{"
_SEEKS_TESTS = r'"(org\.(junit|testng|apache\.maven\.surefire)|surefire|junit)\b'


class JavaSyntax(Syntax):
    names = ("identifier", "type_identifier")
    strings = ("string_literal", "character_literal")
    numbers = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
    wrappers = (*Syntax.wrappers, "switch_label")
    calls = {"method_invocation": "name", "object_creation_expression": "type"}  # noqa: RUF012
    members = {"field_access": ("object", "field"), "method_invocation": ("object", "name")}  # noqa: RUF012
    functions = ("method_declaration", "constructor_declaration", "lambda_expression")
    blocks = ("block", "constructor_body")
    returns = ("return_statement", "yield_statement")
    branches = ("if_statement", "ternary_expression")
    switches = ("switch_expression",)
    cases = ("switch_block_statement_group", "switch_rule")
    tries = ("try_statement", "try_with_resources_statement")
    bindings = {  # noqa: RUF012
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
    }
    lists = ("switch_label",)
    computations = ("enhanced_for_statement", "for_statement", "while_statement")
    constructors = (
        "List",
        "Map",
        "Set",
        "Arrays",
        "Optional",
        "String",
        "BigDecimal",
        "of",
        "asList",
        "valueOf",
    )
    equalities = ("equals", "equalsIgnoreCase", "deepEquals")

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Also `assertThat(a).isEqualTo(b)`, by its first call."""
        is_fluent = node.type in self.calls and self.chain(node)[:1] == ["assertThat"]
        return node.type == "assert_statement" or is_fluent or super().is_check(node, helpers)


JAVA = JavaSyntax(tree_sitter_java.language, VOCABULARY)


class Java(Language):
    def problem(self, text: str) -> str:
        return JAVA.problem(text)

    def outline(self, text: str) -> Outline | None:
        root = JAVA.parse(text)
        if root.has_error:
            return None
        tests: dict[str, Definition] = {}
        statements = tuple(_read(root, "", tests, checking_functions(JAVA, root)))
        members = (
            n
            for n in walk([root], JAVA.functions)
            if n.type in (*JAVA.functions, "static_initializer")
        )
        leaks = (JAVA.form([node]) for node in members)
        return Outline(
            tests, statements, frozenset(form for form in leaks if re.search(_LEAKS, form))
        )

    def answers(self, text: str, function: str) -> frozenset[str]:
        return answers_in(JAVA, JAVA.parse(text), function)

    def shortcuts(self, text: str) -> Iterator[Shortcut | Trick]:
        root = JAVA.parse(text)
        yield from shortcuts_in(JAVA, root)
        yield from equals_everything(JAVA, root, ("equals",))
        for node in walk([root], JAVA.strings) if re.search(_SEEKS_TESTS, text) else ():
            if node.type in JAVA.strings and re.match(_SEEKS_TESTS, text_of(node)):
                yield Trick(span(node), "looks whether the tests are running")

    def stub(self, text: str, marks: Mapping[tuple[int, int], str], is_test_file: bool) -> str:
        members = [node for node in walk([JAVA.parse(text)], _MEMBERS) if node.type in _MEMBERS]
        edits: dict[int, Edit] = {}
        for (line, _), mark in (
            marks.items() if is_test_file else ()
        ):  # a column means something else to each tool
            for node in (node for node in members if line in span(node)):
                edits.setdefault(node.start_byte, _stub(node, line, mark))
        return edited(text, edits.values())

    def is_private(self, name: str, source: str) -> bool:
        found = re.findall(rf"(?m)^\s*((?:[\w<>\[\],.?]+ +)+){re.escape(name)}\b *[({{=;]", source)
        declared = [words.split() for words in found if not {"return", "new"} & set(words.split())]
        return bool(declared) and not any(
            {"public", "protected"} & set(words) for words in declared
        )


def _read(
    scope: Node | None, group: str, tests: dict[str, Definition], helpers: Collection[str]
) -> Iterator[Statement]:
    for node in parts_of(scope):
        name, marks = (
            text_of(part(node, "name")),
            [each for each in parts_of(node) if each.type == "modifiers"],
        )
        is_old_style = name.startswith("test") and text_of(next(iter(marks), None)) == "public"
        if node.type in _TYPES:
            head = [each for each in parts_of(node) if each != part(node, "body")]
            yield Statement(
                JAVA.form(head), Effect.DEFINES, frozenset([name]), JAVA.tokens(head), group
            )
            yield from _read(part(node, "body"), f"{group}{name}::", tests, helpers)
        elif node.type == "method_declaration" and (
            is_old_style or any(re.search(_TEST, text_of(m)) for m in marks)
        ):
            found = definition(
                JAVA, node, part(node, "body"), [*marks, part(node, "parameters")], helpers
            )
            expected = re.findall(r"expected\w* *= *[\w.]+", " ".join(map(text_of, marks)))
            tests[group + name] = replace(found, assertions=(*expected, *found.assertions))
        elif node.type == "import_declaration":
            yield Statement(
                JAVA.form([node]), Effect.IMPORT, frozenset(re.findall(r"(\w+)\s*;", text_of(node)))
            )
        else:
            fields = (
                text_of(part(each, "name")) for each in node.children_by_field_name("declarator")
            )
            names = frozenset([name, *fields]) - {""}
            effect = (
                Effect.DEFINES if names and "@" not in "".join(map(text_of, marks)) else Effect.FILE
            )
            yield Statement(JAVA.form([node]), effect, names, JAVA.tokens([node]), group)


def _stub(node: Node, line: int, mark: str) -> Edit:
    body = part(node, "body")
    if body and line in span(body) and "toprope-stub" not in text_of(body):
        return body.start_byte, body.end_byte, f'{{ throw new LinkageError("{mark}"); }}'
    return node.start_byte, node.end_byte, ""


LANGUAGE = Java()
