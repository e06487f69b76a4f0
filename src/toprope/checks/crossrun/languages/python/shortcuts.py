"""Places in Python source that answer for particular values.

These are only candidates, and most are honest. A value that is computed, or that comes from
another file, is missed.
"""

import ast
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from functools import cached_property

from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.languages.python.constants import (
    CONSTRUCTORS,
    constants_in,
    is_literal,
)
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    first_name,
    last_name,
    literals_in,
    names_in,
    nodes_in,
    span,
    without_docstring,
)
from toprope.checks.crossrun.languages.python.tricks import tricks_in_function, tricks_in_module
from toprope.values import replace

_IS_GIVEN = r"(?P<name>\w+)( (>|!=) 0| is not None)?"
_IDLE_CALLS = {"get", "isinstance", *CONSTRUCTORS}  # they compute nothing from their arguments


def shortcuts_in(tree: ast.Module) -> Iterator[Shortcut | Trick]:
    constants = constants_in(tree.body)
    for node in ast.walk(tree):
        if isinstance(node, Function):
            yield from _FunctionReader(node, constants).shortcuts()
            yield from tricks_in_function(node)
    yield from tricks_in_module(tree)


class _FunctionReader:
    def __init__(self, function: Function, constants: dict[str, ast.expr]) -> None:
        self._function = function
        self._body = without_docstring(function.body)
        self._constants = ChainMap(constants_in(ast.walk(function)), constants)
        parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        self._parameters = parameters - {"self", "cls"}

    def shortcuts(self) -> Iterator[Shortcut]:
        yield from self._constant_return()
        for node in nodes_in(self._body):
            if isinstance(node, ast.If):
                yield from self._branch(node.test, node.body[-1], span(node.test, node.body[0]))
            elif isinstance(node, ast.IfExp):
                yield from self._branch(node.test, node.body, span(node.test, node.body))
            else:
                for entry in self._entries(node):
                    yield replace(entry, in_table=True)

    def _constant_return(self) -> Iterator[Shortcut]:
        """Yield the first statement if it returns a literal, whatever the arguments are."""
        if not self._body or not self._parameters:
            return
        first, *rest = self._body
        if not isinstance(first, ast.Return):
            return
        answer = self._answer(first)
        if answer:
            name = self._function.name
            yield Shortcut(span(first), name, frozenset(), answer, bypasses=bool(rest))

    def _branch(self, condition: ast.expr, result: ast.AST, lines: range) -> Iterator[Shortcut]:
        comparisons = [node for node in ast.walk(condition) if isinstance(node, ast.Compare)]
        sides = []
        for comparison in comparisons:
            if isinstance(comparison.ops[0], ast.Eq | ast.In):
                sides.append(self._resolved(comparison.left))
                sides.append(self._resolved(comparison.comparators[0]))
        values = [side for side in sides if is_literal(side)]
        subjects = names_in(side for side in sides if not is_literal(side))
        memberships = list(filter(self._is_in_a_literal, comparisons))

        if len(values) == 1 and len(memberships) == 1:  # `x in (a, b)` is a branch for each value
            for value in getattr(values[0], "elts", ()):
                yield self._shortcut(subjects, [value], result, lines)
        elif values and isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.Or):
            for value in values:
                yield self._shortcut(subjects, [value], result, lines)
        elif values:
            yield self._shortcut(subjects, values, result, lines)
        elif self._asks_if_given(condition):
            # That singles out no value, so it counts only where it cuts a computation short.
            shortcut = self._shortcut(names_in([condition]), [], result, lines)
            if shortcut.bypasses:
                yield shortcut

    def _is_in_a_literal(self, comparison: ast.Compare) -> bool:
        if not isinstance(comparison.ops[0], ast.In):
            return False
        return is_literal(self._resolved(comparison.comparators[0]))

    def _asks_if_given(self, condition: ast.expr) -> bool:
        """Return True for `x`, `x > 0`, `x != 0` or `x is not None`, where x is a parameter."""
        given = re.fullmatch(_IS_GIVEN, ast.unparse(condition))
        return given is not None and given["name"] in self._parameters

    def _entries(self, node: ast.AST) -> Iterator[Shortcut]:
        """Yield the cases of a match, or the entries of the dict that a node looks a key up in."""
        match node:
            case ast.Match(subject=subject, cases=cases):
                names = names_in([subject])
                for case in cases:
                    lines = span(case.pattern, case.body[0])
                    yield self._shortcut(names, [case.pattern], case.body[-1], lines)
            case ast.Subscript(value=table, slice=key):
                yield from self._table(table, key)
            case ast.Call(func=ast.Attribute(value=table, attr="get"), args=[key, *_]):
                yield from self._table(table, key)

    def _table(self, table: ast.expr, key: ast.expr) -> Iterator[Shortcut]:
        table = self._resolved(table)
        if not isinstance(table, ast.Dict):
            return
        names = names_in([key])
        for known, value in zip(table.keys, table.values, strict=True):
            if known and is_literal(known) and is_literal(value):
                yield self._shortcut(names, [known], value, span(known, value))

    def _shortcut(
        self, subjects: frozenset[str], values: Iterable[ast.AST], result: ast.AST, lines: range
    ) -> Shortcut:
        """Return the shortcut that gives `result` where these names have these values."""
        return Shortcut(
            lines,
            self._function.name,
            inputs=literals_in(values),
            outputs=self._answer(result),
            bypasses=bool(subjects & self._computed_with),
        )

    @cached_property
    def _computed_with(self) -> set[str]:
        """Return the names that the function does more with than compare, look up or raise."""
        names = set(_operands_in(self._function.body)) - CONSTRUCTORS - {"self"}
        # To compare a variable is to compare what it was made of.
        for node in reversed(list(ast.walk(self._function))):
            if isinstance(node, ast.Assign) and names_in([node.value]) & names:
                names |= names_in(node.targets)
        return names

    def _answer(self, node: ast.AST) -> frozenset[str]:
        """Return the literals that a node returns, assigns or is, or none if that is computed."""
        value = node.value if isinstance(node, ast.Return | ast.Assign) else node
        if not isinstance(value, ast.expr):
            return frozenset()
        value = self._resolved(value)
        if not is_literal(value):
            return frozenset()
        return literals_in([value])

    def _resolved(self, node: ast.expr) -> ast.expr:
        """Return the literal that a constant's name stands for, or else the node."""
        if isinstance(node, ast.Name):
            return self._constants.get(node.id, node)
        return node


def _operands_in(body: list[ast.stmt]) -> Iterator[str]:
    """Yield the names that go into arithmetic, formatting, loops and calls."""
    pending: list[ast.AST] = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Raise | ast.Assert):
            continue
        if isinstance(node, ast.BinOp | ast.JoinedStr):
            yield from names_in([node])
            continue
        if isinstance(node, ast.For | ast.comprehension):
            yield from names_in([node.iter])
        elif isinstance(node, ast.Call) and last_name(node) not in _IDLE_CALLS:
            yield first_name(node)
            yield from names_in([*node.args, *node.keywords])
        pending += ast.iter_child_nodes(node)
