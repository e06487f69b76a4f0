"""Literal values in Python source, and the names that stand for them."""

import ast
from collections.abc import Iterable, Mapping

from toprope.checks.crossrun.languages.python.tree import last_name, names_in
from toprope.checks.crossrun.languages.vocabulary import words

# Names that leave a literal a literal.
CONSTRUCTORS = words("tuple list set frozenset dict int float str Decimal Fraction")

Constants = Mapping[str, ast.expr]


def is_literal(node: ast.AST) -> bool:
    """Return True if a node is made of nothing but literals and constructors."""
    calls = {last_name(each) for each in ast.walk(node) if isinstance(each, ast.Call)}
    return (names_in([node]) | calls) <= CONSTRUCTORS


def constants_in(nodes: Iterable[ast.AST]) -> dict[str, ast.expr]:
    """Return the names that are bound once, to a literal, each with that literal."""
    values_by_name: dict[str, list[ast.expr]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values_by_name.setdefault(last_name(target), []).append(node.value)
    constants = {}
    for name, values in values_by_name.items():
        if len(values) == 1 and is_literal(values[0]):
            constants[name] = values[0]
    return constants
