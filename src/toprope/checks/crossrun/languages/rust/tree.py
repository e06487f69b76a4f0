"""Rust's syntax: items with their attributes and documentation, and which of them are tests."""

import re
from collections.abc import Collection, Iterator

import tree_sitter_rust
from tree_sitter import Node

from toprope.checks.crossrun.languages.rust.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, text_of, walk
from toprope.values import dataclass

_TEST = r"#\[(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b"
_ONLY_IN_TESTS = r"#!?\[cfg\((all\((.*,)?)?(doc)?test[,)]"
_TEST_MODULE = r"(\w+_)?tests"
_FENCE = r"```|~~~"


class RustSyntax(Syntax):
    names = ("identifier", "field_identifier", "type_identifier", "shorthand_field_identifier")
    variables = ("identifier", "self")
    strings = ("string_literal", "raw_string_literal", "char_literal")
    numbers = ("integer_literal", "float_literal")
    keywords = {"true": True, "false": False, "None": None}  # noqa: RUF012
    wrappers = (
        *Syntax.wrappers,
        "reference_expression",
        "else_clause",
        "match_pattern",
        "try_expression",
    )
    calls = {  # noqa: RUF012
        "call_expression": "function",
        "macro_invocation": "macro",
        "generic_function": "function",
    }
    members = {"field_expression": ("value", "field"), "scoped_identifier": ("path", "name")}  # noqa: RUF012
    functions = ("function_item", "closure_expression")
    returns = ("return_expression",)
    throws = ()
    branches = ("if_expression",)
    switches = ("match_expression",)
    cases = ("match_arm",)
    bindings = {  # noqa: RUF012
        "let_declaration": ("pattern", "value"),
        "const_item": ("name", "value"),
        "static_item": ("name", "value"),
        "assignment_expression": ("left", "right"),
    }
    comparisons = ("let_condition",)
    lists = ("or_pattern", "match_pattern")
    computations = ("for_expression", "while_expression")
    constructors = (
        "Some",
        "Ok",
        "String",
        "from",
        "into",
        "to_string",
        "to_owned",
        "vec",
        "HashMap",
        "as_slice",
    )
    equalities = ("eq", "matches")
    checks = r"(debug_|prop_)?(assert|check|verify|expect|validate)\w*|panic|unreachable|unwrap(_err)?|bail|ensure"
    ends_with_value = True

    def arguments(self, call: Node) -> list[Node]:
        return (
            parts_of(parts_of(call)[-1])
            if call.type == "macro_invocation"
            else super().arguments(call)
        )

    def calls_in(self, nodes: Collection[Node | None]) -> frozenset[str]:  # type: ignore[override]
        """A macro's arguments are only tokens, in which a call is a name before parentheses."""
        in_macros = (
            text_of(node)
            for node in walk(nodes)
            if node.type == "identifier"
            and (after := node.next_sibling)
            and after.type == "token_tree"
            if text_of(after).startswith("(")
        )
        return super().calls_in(nodes).union(in_macros)

    def always_holds(self, check: Node) -> bool:
        if check.type != "macro_invocation" or "assert" not in self.last_name(check):
            return False
        arguments: list[list[Node]] = [[]]
        for token in parts_of(check)[-1].children[1:-1]:
            arguments = (
                [*arguments, []]
                if token.type == ","
                else [*arguments[:-1], [*arguments[-1], token]]
            )
        if self.last_name(check).endswith("_eq") and len(arguments) > 1:
            return self.form(arguments[0]) == self.form(arguments[1])
        return self.form(arguments[0]) == "true" or self.form(arguments[0]).endswith("|| true")


RUST = RustSyntax(tree_sitter_rust.language, VOCABULARY)


@dataclass(frozen=True)
class Item:
    node: Node
    marks: tuple[Node, ...]  # the attributes and documentation before it

    @property
    def start(self) -> int:
        return (*self.marks, self.node)[0].start_byte

    @property
    def name(self) -> str:
        if self.node.type == "impl_item":
            return next(
                iter(re.findall(r"(\w+)\s*(?:<.*)?$", text_of(part(self.node, "type")), re.DOTALL)),
                "",
            )
        return text_of(part(self.node, "name"))

    @property
    def attributes(self) -> list[Node]:
        return [mark for mark in self.marks if mark.type == "attribute_item"]

    @property
    def examples(self) -> list[Node]:
        """Its documentation, if that has code in it."""
        return with_examples([mark for mark in self.marks if mark.type != "attribute_item"])

    @property
    def body(self) -> Node | None:
        """Of what holds further items."""
        return (
            part(self.node, "body")
            if self.node.type in ("mod_item", "impl_item", "trait_item")
            else None
        )

    def has(self, attribute: str) -> bool:
        return any(re.match(attribute, "".join(text_of(mark).split())) for mark in self.attributes)

    @property
    def is_test(self) -> bool:
        return self.node.type == "function_item" and self.has(_TEST)

    @property
    def is_for_tests(self) -> bool:
        declares_tests = (
            self.node.type == "mod_item" and not self.body and re.fullmatch(_TEST_MODULE, self.name)
        )
        return (
            bool(declares_tests)
            or self.is_test
            or self.has(_ONLY_IN_TESTS)
            or is_all_tests(self.body)
        )


def items_in(scope: Node | None) -> Iterator[Item]:
    marks: list[Node] = []
    for node in scope.named_children if scope else ():
        if node.type == "attribute_item" or ("comment" in node.type and part(node, "outer")):
            marks.append(node)
        elif "comment" not in node.type and node.type != "empty_statement":
            yield Item(node, tuple(marks))
            marks = []


def is_all_tests(scope: Node | None) -> bool:
    inner = (node for node in parts_of(scope) if node.type == "inner_attribute_item")
    return any(re.match(_ONLY_IN_TESTS, "".join(text_of(node).split())) for node in inner)


def test_items(scope: Node | None) -> Iterator[Item]:
    """The outermost items that exist only for the tests."""
    for item in items_in(scope):
        yield from [item] if is_all_tests(scope) or item.is_for_tests else test_items(item.body)


def with_examples(comments: list[Node]) -> list[Node]:
    return comments if any(re.search(_FENCE, text_of(comment)) for comment in comments) else []


def examples_in(comments: list[Node]) -> list[str]:
    """The code in documentation, each piece with the words that say how it is run."""
    text = "\n".join(text_of(part(comment, "doc")).rstrip("\n") for comment in comments)
    return [" ".join(code.split()) for code in re.split(_FENCE, text)[1::2]]


def own_documentation(scope: Node | None) -> list[Node]:
    """What a file or module says of itself, if that has code in it."""
    children = scope.named_children if scope else []
    return with_examples(
        [node for node in children if "comment" in node.type and part(node, "inner")]
    )
