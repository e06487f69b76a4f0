"""Where JavaScript functions seek a value among literals, and how to watch them do it."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tree_sitter import Node

from toprope.checks.crossrun.languages.comparisons import Comparing, Comparison, Key
from toprope.checks.crossrun.languages.edits import Edit, edited
from toprope.checks.crossrun.languages.javascript.modes import arm_of, function_around
from toprope.checks.crossrun.languages.javascript.survey import syntax_of
from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    find,
    is_comment,
    operator_of,
    outermost,
    part,
    parts_of,
    span,
    text_of,
    walk,
)
from toprope.checks.crossrun.languages.syntax_shortcuts import (
    constants_in,
    is_literal,
    members_of,
    pairs_of,
    result_of,
)

_PROBE = json.dumps(str(Path(__file__).parents[2] / "runners/node/plugin/probe.cjs"))
# The added code has no types, and a counter of coverage would be a side effect.
_PRAGMAS = "// @ts-nocheck\n/* istanbul ignore file */\n"
_Found = tuple[Node, list[Key]]  # a subject, and what it is compared with


def functions_in(path: str, text: str) -> list[Comparing]:
    syntax = syntax_of(path)
    root = syntax.parse(text)
    constants = constants_in(syntax, walk([root], prune=syntax.functions))
    functions = []
    for function in _named_functions(syntax, root):
        comparisons = []
        for subject, keys in _Reader(syntax, function, constants).comparisons():
            place = (subject.start_byte, subject.end_byte)
            comparisons.append(Comparison(syntax.form([subject]), place, tuple(keys)))
        if comparisons:
            name = syntax.function_name(function)
            functions.append(Comparing(name, function.start_byte, tuple(comparisons)))
    return functions


def watched(path: str, text: str, functions: Mapping[int, Comparing], config: str) -> str:
    syntax = syntax_of(path)
    root = syntax.parse(text)
    nodes = {node.start_byte: node for node in _named_functions(syntax, root)}
    edits = _header(path, root)
    for number, function in functions.items():
        opening, closing = _wrapping(syntax, nodes[function.start], number, config)
        edits.append(opening)
        for comparison in function.comparisons:
            start, end = comparison.span
            subject = json.dumps(comparison.subject)
            edits.append((start, start, f" $toprope.seen({number}, {subject}, ("))
            edits.append((end, end, "))"))
        edits.append(closing)
    return edited(text, edits)


def _named_functions(syntax: Syntax, node: Node) -> Iterator[Node]:
    """Yield the outermost functions that have a name, and whose body another function can hold."""
    for function in outermost(node.children, syntax.functions):
        is_generator = any(child.type == "*" for child in function.children)
        if syntax.function_name(function) in ("", "constructor") or is_generator:
            yield from _named_functions(syntax, function)
        elif not function.has_error:
            yield function


def _header(path: str, root: Node) -> list[Edit]:
    statements = [node for node in root.children if node.type != "hash_bang_line"]
    # A directive, such as "use strict", must stay first.
    first = next(
        node for node in statements if not is_comment(node) and text_of(node)[0] not in "'\""
    )
    is_module = any(node.type in ("import_statement", "export_statement") for node in statements)
    binding = f"var $toprope = require({_PROBE});"
    if is_module or path.endswith((".mjs", ".mts")):
        # V8 takes reading an imported name for a side effect.
        binding = f"import * as $probe from {_PROBE}; var $toprope = Object.assign({{}}, $probe);"
    top = statements[0].start_byte
    return [(top, top, _PRAGMAS), (first.start_byte, first.start_byte, binding)]


def _wrapping(syntax: Syntax, function: Node, number: int, config: str) -> tuple[Edit, Edit]:
    """Return the edits that make a body a function of its own, which the probe can call again."""
    body = part(function, "body") or function
    names = "{" + ", ".join(_bound_by(part(function, "parameters", "parameter"))) + "}"
    owner = "this" if find([body], ("this",)) else "null"
    waits = any(node.type == "await" for node in walk([body], prune=syntax.functions))
    opening = f"$toprope.call({json.dumps(config)}, {number}, {owner}, {names}, "
    opening += f"{'async ' * waits}({names}) => "
    closing = ")"
    if body.type in syntax.blocks:
        opening, closing = f"{{ return {opening}", "); }"
    return (body.start_byte, body.start_byte, opening), (body.end_byte, body.end_byte, closing)


def _bound_by(pattern: Node | None) -> Iterator[str]:
    """Yield the names of some parameters, without those in their types and defaults."""
    if pattern is None:
        return
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield text_of(pattern)
    elif part(pattern, "pattern", "left", "value"):
        yield from _bound_by(part(pattern, "pattern", "left", "value"))
    else:
        for each in parts_of(pattern):
            yield from _bound_by(each)


class _Reader:
    def __init__(self, syntax: Syntax, function: Node, constants: dict[str, Node]) -> None:
        self._syntax = syntax
        self._function = function
        self._nodes = list(walk([part(function, "body")], prune=syntax.throws))
        self._constants = ChainMap(constants_in(syntax, self._nodes), constants)

    def comparisons(self) -> Iterator[_Found]:
        for node in self._nodes:
            for subject, keys in self._found_in(node):
                is_a_class = operator_of(self._syntax.bare(subject)) in ("%", "typeof")
                is_value = subject.type != "spread_element" and not self._is_literal(subject)
                if keys and is_value and not is_a_class:
                    yield subject, keys

    def _found_in(self, node: Node) -> Iterator[_Found]:
        syntax = self._syntax
        parts = parts_of(node)
        if operator_of(node) in ("==", "===", "!=", "!=="):
            yield from self._equality(parts, node)
        elif node.type == "binary_expression" and operator_of(node) == "in":
            yield parts[0], self._entries(parts[-1])
        elif node.type in syntax.lookups:
            yield parts[-1], self._entries(parts[0])
        elif node.type in syntax.switches:
            yield parts_of(parts[0])[0], list(self._cases(parts_of(parts[-1])))
        elif node.type == "call_expression" and syntax.arguments(node):
            arguments = syntax.arguments(node)
            table = syntax.receiver(node)
            name = syntax.last_name(node)
            if name in syntax.equalities and len(arguments) == 2:
                yield from self._equality(arguments, node)
            elif table and name in syntax.memberships and "Map" not in self._constructors(table):
                yield arguments[0], [self._key(each, node) for each in self._members(table)]
            elif table and name in (*syntax.getters, "hasOwnProperty"):
                yield arguments[0], self._entries(table)

    def _equality(self, sides: Sequence[Node], comparison: Node) -> Iterator[_Found]:
        for subject, other in ((sides[0], sides[-1]), (sides[-1], sides[0])):
            if self._is_literal(other):
                yield subject, [self._key(other, comparison)]

    def _cases(self, cases: Sequence[Node]) -> Iterator[Key]:
        for at, case in enumerate(cases):
            label = part(case, "value")
            if label is None or not self._is_literal(label):
                continue
            body: list[Node] = []
            for following in cases[at:]:  # a case without a body falls through
                for statement in following.children_by_field_name("body"):
                    body += self._syntax.statements(statement)
                if body:
                    break
            results = [each for each in body if each.type != "break_statement"]
            if results:
                yield Key(span(case), self._literals(label), self._answer(results[-1]))

    def _members(self, table: Node) -> list[Node]:
        table = self._resolved(table)
        if self._syntax.value(table) or not self._is_literal(table):  # a search within a text
            return []
        return members_of(self._syntax, table)

    def _entries(self, table: Node) -> list[Key]:
        table = self._resolved(table)
        is_list = table.type in self._syntax.lists
        if is_list or not (table.type == "object" or self._is_literal(table)):
            return []
        pairs = pairs_of(self._syntax, table)
        if "Map" in self._constructors(table):  # whose values may hold pairs of their own
            pairs = [parts_of(each) for each in members_of(self._syntax, table)]
        keys = []
        for pair in pairs:
            if len(pair) == 2:
                values = self._literals(pair[0]) or frozenset([literal(text_of(pair[0]))])
                keys.append(Key(span(*pair), values, self._answer(pair[1])))
        return keys

    def _key(self, value: Node, comparison: Node) -> Key:
        """Return the key of a condition, with what the code does where the two are equal."""
        syntax = self._syntax
        holds = not operator_of(comparison).startswith("!")
        condition = comparison
        owner = comparison.parent or comparison
        while owner.parent and (
            owner.type in syntax.wrappers or operator_of(owner) in ("!", "&&", "||")
        ):
            holds ^= operator_of(owner) == "!"
            condition, owner = owner, owner.parent
        values = self._literals(value)
        is_returned = owner.type in (*syntax.returns, "arrow_function")
        if is_returned and function_around(syntax, condition) == self._function:
            return Key(span(comparison), values, frozenset())
        results = []
        if owner.type in syntax.branches and part(owner, "condition") == condition:
            results = arm_of(syntax, owner, holds)
        if not results:
            return Key(span(comparison), values, None)
        return Key(span(comparison, results[-1]), values, self._answer(results[-1]))

    def _answer(self, statement: Node) -> frozenset[str] | None:
        result = result_of(self._syntax, statement)
        if result is None or not self._is_literal(result):
            return None
        return self._literals(result)

    def _is_literal(self, node: Node) -> bool:
        node = self._resolved(node)
        return is_literal(self._syntax, node) and not find([node], ("this", "regex"))

    def _literals(self, node: Node) -> frozenset[str]:
        return self._syntax.literals([self._resolved(node)])

    def _constructors(self, node: Node) -> frozenset[str]:
        return self._syntax.calls_in([self._resolved(node)])

    def _resolved(self, node: Node) -> Node:
        """Return the literal that a constant's name stands for, or else the bare node."""
        node = self._syntax.bare(node)
        while node.type in ("as_expression", "satisfies_expression"):
            node = self._syntax.bare(parts_of(node)[0])
        if node.type in self._syntax.variables:
            return self._constants.get(text_of(node), node)
        return node
