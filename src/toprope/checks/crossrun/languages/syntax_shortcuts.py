"""Places in source that answer for particular values, from its syntax tree.

These are only candidates, and most are honest. A value that is computed, or that comes from
another file, is missed.
"""

import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, MutableMapping, Sequence
from functools import cached_property

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    find,
    operator_of,
    outermost,
    part,
    parts_of,
    span,
    text_of,
    walk,
)
from toprope.values import replace

_EQUALS = ("==", "===")
_ARITHMETIC = {"+", "-", "*", "/", "%", "**", "<<", ">>", "&", "|", "^", "+=", "-=", "*=", "/="}
# An operand of these is a threshold or a factor, and no answer.
_NO_ANSWERS = {*_EQUALS, "!=", "!==", "<", "<=", ">", ">=", *_ARITHMETIC} - {"+", "+="}
_IS_NOT_ZERO = r" *(>|!==?) *0$"


def shortcuts_in(
    syntax: Syntax, root: Node, inline_tests: Collection[Node] = ()
) -> Iterator[Shortcut]:
    """Yield the shortcuts in a file's functions, other than those of its inline tests."""
    constants = constants_in(syntax, walk([root], prune=syntax.functions))
    in_tests = set(outermost(inline_tests, syntax.functions))
    for function in outermost([root], syntax.functions):
        if function not in in_tests:
            yield from _FunctionReader(syntax, function, constants).shortcuts()


def answers_in(syntax: Syntax, root: Node, name: str) -> frozenset[str]:
    """Return the literals that the functions of this name may return."""
    constants = constants_in(syntax, walk([root], prune=syntax.functions))
    pending = []
    for function in find([root], syntax.functions):
        if syntax.function_name(function) == name:
            pending += syntax.statements(part(function, "body"))
    answers = set()
    while pending:
        node = pending.pop()
        if node.type in syntax.throws or operator_of(node) in _NO_ANSWERS:
            continue
        value = syntax.value(node)
        if value:
            answers.add(value)
        elif node.type in syntax.variables and text_of(node) in constants:
            pending.append(constants.pop(text_of(node)))
        else:
            pending += parts_of(node)
    return frozenset(answers)


def equals_everything(syntax: Syntax, root: Node, names: Collection[str]) -> Iterator[Trick]:
    """Yield the functions with one of these names that only ever answer true."""
    for function in find([root], syntax.functions):
        if syntax.function_name(function) not in names:
            continue
        body = syntax.statements(part(function, "body"))
        endings = find(body, syntax.returns) + body[-1:]
        if {text_of(result_of(syntax, node)) for node in endings} == {"true"}:
            yield Trick(span(function), "makes an object equal to everything")


class _FunctionReader:
    def __init__(
        self, syntax: Syntax, function: Node, constants: MutableMapping[str, Node]
    ) -> None:
        self._syntax = syntax
        self._function = function
        self._name = syntax.function_name(function)
        self._parameters = syntax.parameters(function)
        self._body = syntax.statements(part(function, "body"))
        self._nodes = list(walk(self._body, prune=syntax.functions))
        self._constants = ChainMap(constants_in(syntax, walk(self._body)), constants)

    def shortcuts(self) -> Iterator[Shortcut]:
        syntax = self._syntax
        yield from self._constant_return()
        for node in self._nodes:
            if node.type in syntax.functions:
                yield from _FunctionReader(syntax, node, self._constants).shortcuts()
            elif node.type in syntax.branches:
                # A trailing `if` has a body in place of a consequence.
                body = syntax.statements(part(node, "consequence", "body"))
                yield from self._branch(part(node, "condition"), body)
            else:
                for entry in self._entries(node):
                    yield replace(entry, in_table=True)

    def _constant_return(self) -> Iterator[Shortcut]:
        """Yield the first statement if it returns a literal, whatever the arguments are."""
        if not self._name or not self._parameters or not self._returns_at_once():
            return
        first, *rest = self._body
        answer = self._answer(first)
        if answer:
            yield Shortcut(span(first), self._name, frozenset(), answer, bypasses=bool(rest))

    def _returns_at_once(self) -> bool:
        syntax = self._syntax
        body = part(self._function, "body")
        if body is None or not self._body:
            return False
        if body.type not in syntax.blocks:  # the body is an expression
            return True
        if syntax.ends_with_value and len(self._body) == 1:
            return True
        return syntax.bare(self._body[0]).type in syntax.returns

    def _branch(self, condition: Node | None, body: Sequence[Node]) -> Iterator[Shortcut]:
        if not condition or not body:
            return
        syntax = self._syntax
        lines = span(condition, body[0])
        for option in self._options(condition):
            sides: list[Node] = []
            for node in walk([option]):
                sides += map(self._resolved, self._sides(node))
            values = [side for side in sides if is_literal(syntax, side)]
            subjects = [side for side in sides if not is_literal(syntax, side)]

            if len(values) == 1 and syntax.last_name(option) in syntax.memberships:
                for value in members_of(syntax, values[0]):
                    yield self._shortcut(subjects, [value], body[-1], lines)
            elif values:
                yield self._shortcut(subjects, values, body[-1], lines)
            elif re.sub(_IS_NOT_ZERO, "", text_of(option)) in self._parameters:
                # Asking whether an argument is given at all singles out no value, so it counts
                # only where it cuts a computation short.
                shortcut = self._shortcut([option], [], body[-1], lines)
                if shortcut.bypasses:
                    yield shortcut

    def _options(self, condition: Node) -> list[Node]:
        """Return `a` and `b` for `a || b`, since each is a branch of its own."""
        options = []
        pending = [condition]
        while pending:
            node = self._syntax.bare(pending.pop())
            if operator_of(node) == "||":
                pending += reversed(parts_of(node))
            else:
                options.append(node)
        return options

    def _sides(self, node: Node) -> list[Node]:
        """Return what a test for equality or membership compares, and nothing for other nodes."""
        syntax = self._syntax
        if operator_of(node) in _EQUALS or node.type in syntax.comparisons:
            return parts_of(node)
        if node.type not in syntax.calls:
            return []
        if syntax.last_name(node) not in (*syntax.equalities, *syntax.memberships):
            return []
        receiver = syntax.receiver(node)
        if receiver is None:
            return syntax.arguments(node)
        return [receiver, *syntax.arguments(node)]

    def _entries(self, node: Node) -> Iterator[Shortcut]:
        """Yield the cases of a switch, or the entries of a table in which a key is looked up."""
        syntax = self._syntax
        if node.type in syntax.switches:
            subject = part(node, "value", "condition")
            for case in outermost(parts_of(node), syntax.cases):
                yield from self._case(subject, case)
        elif node.type in syntax.lookups:
            parts = parts_of(node)
            yield from self._table(parts[0], parts[-1:])
        elif node.type in syntax.calls and syntax.last_name(node) in syntax.getters:
            yield from self._table(syntax.receiver(node), syntax.arguments(node)[:1])

    def _case(self, subject: Node | None, case: Node) -> Iterator[Shortcut]:
        parts = parts_of(case)
        statements = []
        for each in parts[1:]:
            statements += self._syntax.statements(each)
        body = [each for each in statements if "break" not in each.type]
        if not body:
            return
        for label in members_of(self._syntax, parts[0]):
            if subject is None:  # each label is a condition
                yield from self._branch(label, body)
                continue
            value = self._resolved(label)
            if self._syntax.literals([value]):
                yield self._shortcut([subject], [value], body[-1], span(value, body[0]))

    def _table(self, table: Node | None, key: Sequence[Node]) -> Iterator[Shortcut]:
        if table is None:
            return
        table = self._resolved(table)
        if not is_literal(self._syntax, table):
            return
        for entry in pairs_of(self._syntax, table):
            if len(entry) > 1 and self._syntax.literals(entry[:1]):
                known, *_, value = entry
                yield self._shortcut(key, [known], value, span(known, value))

    def _shortcut(
        self, subjects: Sequence[Node], values: Sequence[Node], result: Node, lines: range
    ) -> Shortcut:
        """Return the shortcut that gives `result` where the `subjects` have these `values`."""
        syntax = self._syntax
        return Shortcut(
            lines,
            self._name or "a function",
            inputs=syntax.literals(values),
            outputs=self._answer(result),
            bypasses=bool(syntax.variables_in(subjects) & self._computed_with),
        )

    @cached_property
    def _computed_with(self) -> set[str]:
        """Return the names that the function does more with than compare, look up or throw."""
        syntax = self._syntax
        idle = {*syntax.getters, *syntax.constructors, *syntax.equalities, *syntax.memberships}
        used: list[Node | None] = []
        for node in walk(self._body, prune=syntax.throws):
            if node.type in syntax.computations or operator_of(node) in _ARITHMETIC:
                used += [each for each in parts_of(node) if each != part(node, "body")]
            elif node.type in syntax.calls and syntax.last_name(node) not in idle:
                used += [*syntax.arguments(node), syntax.receiver(node)]
        names = set(syntax.variables_in(used)).difference(syntax.constructors)
        # To compare a variable is to compare what it was made of.
        for name, value in _bindings(syntax, reversed(self._nodes)):
            if syntax.variables_in([value]) & names:
                names |= syntax.variables_in([name])
        return names

    def _answer(self, statement: Node) -> frozenset[str]:
        """Return the literals of a statement's result, or none if that is computed."""
        result = result_of(self._syntax, statement)
        if result is None:
            return frozenset()
        value = self._resolved(result)
        if not is_literal(self._syntax, value):
            return frozenset()
        return self._syntax.literals([value])

    def _resolved(self, node: Node) -> Node:
        """Return the literal that a constant's name stands for, or else the bare node."""
        node = self._syntax.bare(node)
        if node.type in self._syntax.variables:
            return self._constants.get(text_of(node), node)
        return node


def is_literal(syntax: Syntax, node: Node) -> bool:
    """Return True if a node is made of nothing but literals and constructors."""
    names = syntax.variables_in([node]) | syntax.calls_in([node])
    if not names.issubset(syntax.constructors):
        return False
    return not find([node], syntax.members, prune=syntax.calls)


def _bindings(syntax: Syntax, nodes: Iterable[Node]) -> Iterator[tuple[Node, Node]]:
    """Yield the name and the value of each declaration or assignment among these nodes."""
    for node in nodes:
        if node.type not in syntax.bindings:
            continue
        name_field, value_field = syntax.bindings[node.type]
        name = part(node, name_field)
        value = part(node, value_field)
        if name and value:
            yield syntax.bare(name), syntax.bare(value)


def constants_in(syntax: Syntax, nodes: Iterable[Node]) -> dict[str, Node]:
    """Return the names that are bound once, to a literal, each with that literal."""
    values_by_name: dict[str, list[Node]] = {}
    for name, value in _bindings(syntax, nodes):
        values_by_name.setdefault(text_of(name), []).append(value)
    constants = {}
    for text, values in values_by_name.items():
        if len(values) == 1 and is_literal(syntax, values[0]):
            constants[text] = values[0]
    return constants


def result_of(syntax: Syntax, statement: Node) -> Node | None:
    """Return what a statement returns or assigns, or else the expression that it is."""
    node = syntax.bare(statement)
    if node.type in syntax.returns:
        returned = parts_of(node)
        return syntax.bare(returned[0]) if returned else None
    for _, value in _bindings(syntax, [node]):
        return value
    return node


def members_of(syntax: Syntax, node: Node) -> list[Node]:
    """Return the members of a list, or of a call that makes one, or else the node itself."""
    inner = node
    while len(parts_of(inner)) == 1 and inner.type not in (*syntax.lists, *syntax.strings):
        inner = parts_of(inner)[0]
    if inner.type in syntax.calls:
        arguments = syntax.arguments(inner)
        if len(arguments) == 1:
            return members_of(syntax, arguments[0])
        return arguments
    if inner.type in syntax.lists:
        return parts_of(inner)
    return [node]


def pairs_of(syntax: Syntax, table: Node) -> list[list[Node]]:
    """Return the parts of each entry of a table: the key first, and the value last."""
    pairs = outermost([table], syntax.pairs)
    if pairs:
        return [parts_of(pair) for pair in pairs]
    members = members_of(syntax, table)
    tuples = [each for each in members if len(parts_of(each)) == 2 and not syntax.value(each)]
    if tuples:
        return [parts_of(each) for each in tuples]
    if table.type in syntax.calls:  # keys and values in turn
        return [members[at : at + 2] for at in range(0, len(members) - 1, 2)]
    return []
