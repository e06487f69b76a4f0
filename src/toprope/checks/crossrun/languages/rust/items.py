"""Rust's items with their attributes and documentation, and which of them are tests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.syntax import (
    is_comment,
    name_of,
    one_line,
    part,
    parts_of,
    text_of,
)
from toprope.values import dataclass

# These match attributes from which all white space was removed.
_TEST = r"#\[(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b"
_ONLY_IN_TESTS = r"#!?\[cfg\((all\((.*,)?)?(doc)?test[,)]"
_CONDITION = r"#\[cfg"

_TEST_MODULE = r"(\w+_)?tests"
_TYPE_NAME = r"(?s)(\w+)\s*(?:<.*)?$"  # without its path and its type arguments
_FENCE = r"```|~~~"


@dataclass(frozen=True)
class Item:
    node: Node
    marks: tuple[Node, ...]  # the attributes and documentation before it

    @property
    def start(self) -> int:
        """Return the offset at which the item begins, with its marks."""
        if self.marks:
            return self.marks[0].start_byte
        return self.node.start_byte

    @property
    def end(self) -> int:
        return self.node.end_byte

    @property
    def name(self) -> str:
        """Return the item's name. That of an `impl` is the name of its type."""
        if self.node.type != "impl_item":
            return name_of(self.node)
        found = re.search(_TYPE_NAME, text_of(part(self.node, "type")))
        return found[1] if found else ""

    @property
    def attributes(self) -> list[Node]:
        return [mark for mark in self.marks if mark.type == "attribute_item"]

    @property
    def code(self) -> list[Node]:
        """Return the item with its attributes, and without its documentation."""
        return [*self.attributes, self.node]

    @property
    def examples(self) -> list[Node]:
        """Return the item's documentation, if that has code in it."""
        return _if_examples([mark for mark in self.marks if mark.type != "attribute_item"])

    @property
    def body(self) -> Node | None:
        """Return the body of an item that holds further items."""
        if self.node.type in ("mod_item", "impl_item", "trait_item"):
            return part(self.node, "body")
        return None

    @property
    def is_module(self) -> bool:
        return self.node.type == "mod_item"

    @property
    def is_conditional(self) -> bool:
        return self._has_attribute(_CONDITION)

    @property
    def is_test(self) -> bool:
        return self.node.type == "function_item" and self._has_attribute(_TEST)

    @property
    def is_for_tests(self) -> bool:
        """Return True if the item exists only for the tests. `mod tests;` is taken to."""
        if self.is_module and not self.body and re.fullmatch(_TEST_MODULE, self.name):
            return True
        return self.is_test or self._has_attribute(_ONLY_IN_TESTS) or is_all_tests(self.body)

    def _has_attribute(self, pattern: str) -> bool:
        return any(_matches(pattern, attribute) for attribute in self.attributes)


def items_in(scope: Node | None) -> Iterator[Item]:
    if scope is None:
        return
    marks: list[Node] = []
    for node in scope.named_children:
        is_documentation = is_comment(node) and part(node, "outer")
        if node.type == "attribute_item" or is_documentation:
            marks.append(node)
        elif not is_comment(node) and node.type != "empty_statement":
            yield Item(node, tuple(marks))
            marks = []


def is_all_tests(scope: Node | None) -> bool:
    """Return True for a file or module that says `#![cfg(test)]`."""
    attributes = [node for node in parts_of(scope) if node.type == "inner_attribute_item"]
    return any(_matches(_ONLY_IN_TESTS, attribute) for attribute in attributes)


def test_items(scope: Node | None) -> Iterator[Item]:
    """Yield the outermost items that exist only for the tests."""
    has_only_tests = is_all_tests(scope)
    for item in items_in(scope):
        if has_only_tests or item.is_for_tests:
            yield item
        else:
            yield from test_items(item.body)


def own_documentation(scope: Node | None) -> list[Node]:
    """Return what a file or module says of itself, if that has code in it."""
    if scope is None:
        return []
    comments = filter(is_comment, scope.named_children)
    return _if_examples([comment for comment in comments if part(comment, "inner")])


def examples_in(comments: list[Node]) -> list[str]:
    """Return the code in documentation, each piece with the words that say how it is run."""
    text = "\n".join(text_of(part(comment, "doc")).rstrip("\n") for comment in comments)
    inside_fences = re.split(_FENCE, text)[1::2]
    return [one_line(code) for code in inside_fences]


def _if_examples(comments: list[Node]) -> list[Node]:
    if any(re.search(_FENCE, text_of(comment)) for comment in comments):
        return comments
    return []


def _matches(pattern: str, attribute: Node) -> bool:
    return bool(re.match(pattern, "".join(text_of(attribute).split())))
