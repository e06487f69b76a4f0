"""Ruby's syntax tree, and what counts as an expectation in it."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import tree_sitter_ruby
from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.ruby.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import Syntax, one_line, part, parts_of, text_of, walk

_EXPECTATIONS = ("to", "not_to", "to_not", "should", "should_not")
_SYMBOLS = ("simple_symbol", "hash_key_symbol")
# A failed expectation is no StandardError, so a bare `rescue` lets it through.
_CATCHES_EXPECTATIONS = r"(::)?Exception|.*ExpectationNotMetError"


class RubySyntax(Syntax):
    names = ("identifier", "constant", "instance_variable", "global_variable")
    variables = names
    strings = ("string", "bare_string", "bare_symbol", "heredoc_content", "regex", *_SYMBOLS)
    numbers = ("integer", "float")
    keywords: Mapping[str, object] = {"true": True, "false": False, "nil": None}
    wrappers = ("parenthesized_statements", "argument_list", "pattern")
    calls: Mapping[str, str] = {"call": "method"}
    members: Mapping[str, tuple[str, str]] = {
        "call": ("receiver", "method"),
        "scope_resolution": ("scope", "name"),
    }
    functions = ("method", "singleton_method")
    blocks = ("body_statement", "block_body", "then", "else")
    returns = ("return", "next")
    throws = ()  # `raise` is a method
    branches = ("if", "elsif", "if_modifier", "conditional")
    switches = ("case",)
    cases = ("when",)
    tries = ()  # see `_is_rescued`
    bindings: Mapping[str, tuple[str, str]] = {"assignment": ("left", "right")}
    lookups = ("element_reference",)
    pairs = ("pair",)
    lists = ("array", "string_array", "symbol_array")
    computations = ("for", "while", "until", "interpolation")
    equalities = ("eql?", "equal?")
    memberships = ("include?", "member?")
    getters = ("fetch", "key?")
    checks = r"(assert|refute|expect_|verify_)\w*"
    ends_with_value = True

    def value(self, node: Node) -> str | None:
        if node.type in _SYMBOLS:
            return literal(text_of(node).removeprefix(":"))
        if node.type == "heredoc_content":  # its indentation is layout
            return literal(one_line(text_of(node)))
        return super().value(node)

    def bare(self, node: Node) -> Node:
        node = super().bare(node)
        frozen = part(node, "receiver")
        if frozen and method_of(node) == "freeze":
            return self.bare(frozen)
        return node

    def variables_in(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        return super().variables_in(nodes) - {"freeze"}

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        name = method_of(node)
        if name in _EXPECTATIONS:
            can_fail = self._is_expectation(node) and not self.always_holds(node)
        elif name in ("raise", "fail"):
            can_fail = True
        else:
            can_fail = name in helpers or bool(re.fullmatch(self.checks, name))
        return can_fail and not _is_rescued(node)

    def always_holds(self, check: Node) -> bool:
        """Return True for an expectation about literals alone, or that a value equals itself."""
        target = part(check, "receiver")
        if not target or method_of(target) != "expect":
            return False
        actual = self.arguments(target)
        expected = []
        for matcher in self.arguments(check)[:1]:
            expected = self.arguments(matcher)
        if not actual:
            return False
        if not self.variables_in([*actual, *expected]):
            return True
        return method_of(check) == "to" and self.form(actual) == self.form(expected)

    def _is_expectation(self, call: Node) -> bool:
        """Tell `expect(a).to` from `allow(a).to`, and from a `to` of the project's own."""
        if method_of(call).startswith("should"):
            return True
        return "expect" in self.last_name(part(call, "receiver"))


def method_of(node: Node) -> str:
    """Return the method that a node calls. A bare name may be a call too."""
    if node.type == "identifier":
        return text_of(node)
    return text_of(part(node, "method"))


def body_of(call: Node) -> Node | None:
    """Return the statements of a call's block."""
    return part(part(call, "block"), "body")


def _is_rescued(check: Node) -> bool:
    """Return True if a `rescue` around an expectation swallows its failure."""
    inner = check
    while inner.parent:
        if inner.type not in ("rescue", "else", "ensure") and _swallows_failures(inner.parent):
            return True
        inner = inner.parent
    return False


@lru_cache(maxsize=64)  # every expectation in a block asks the same of it
def _swallows_failures(block: Node) -> bool:
    return any(_swallows(each) for each in parts_of(block) if each.type == "rescue")


def _swallows(handler: Node) -> bool:
    caught = map(text_of, parts_of(part(handler, "exceptions")))
    if not any(re.fullmatch(_CATCHES_EXPECTATIONS, name) for name in caught):
        return False
    called = {method_of(node) for node in walk([part(handler, "body")])}
    return called.isdisjoint(("raise", "fail", *_EXPECTATIONS))


RUBY = RubySyntax(tree_sitter_ruby.language, VOCABULARY)
