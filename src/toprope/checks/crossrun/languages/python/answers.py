"""The constants that a Python function may give as its answer."""

import ast
from collections.abc import Iterator

from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.python.constants import Constants, constants_in
from toprope.checks.crossrun.languages.python.tree import Function, without_docstring

_NO_ANSWERS = ast.Compare | ast.Raise | ast.Assert | ast.pattern


def answers_in(tree: ast.Module, name: str) -> frozenset[str]:
    shared = constants_in(tree.body)
    answers: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, Function) and node.name == name:
            for statement in without_docstring(node.body):
                answers.update(_answers(statement, shared))
    return frozenset(answers)


def _answers(node: ast.AST, shared: Constants) -> Iterator[str]:
    is_scaling = isinstance(node, ast.BinOp | ast.AugAssign) and not isinstance(node.op, ast.Add)
    if is_scaling or isinstance(node, _NO_ANSWERS):
        return
    if isinstance(node, ast.Constant):
        yield literal(node.value)
    elif isinstance(node, ast.Name) and node.id in shared:
        yield from _answers(shared[node.id], {})
    for child in ast.iter_child_nodes(node):
        yield from _answers(child, shared)
