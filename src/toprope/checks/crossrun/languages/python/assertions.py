"""The statements of a Python test that can fail it.

Calls are known by their names, so a helper in another file whose name does not say that it checks
is missed. Only a literal condition is known to kill a branch, so other dead checks still count.
"""

import ast
import re
from collections.abc import Collection, Iterator

from toprope.checks.crossrun.languages.python.tree import (
    Function,
    last_name,
    names_in,
    nodes_in,
    tokens_in,
)

_CHECKS = r"(?i)_?(assert|check|verify|expect|validate)\w*|raises|warns|deprecated_call|fail\w*"
_SIMPLE_ASSERTIONS = r"assert(True|False|Equal|Is\w*)"
_CATCH_ASSERTIONS = {"AssertionError", "Exception", "BaseException"}


def checking_functions(tree: ast.Module) -> set[str]:
    """Return the names of a file's functions that have a check in them, reached or not."""
    names = set()
    for function in ast.walk(tree):
        if isinstance(function, Function) and any(map(_may_fail, nodes_in(function.body))):
            names.add(function.name)
    return names


def live_checks(body: list[ast.stmt], helpers: Collection[str] = ()) -> Iterator[ast.stmt]:
    """Yield the checks that are not after a return, in a dead branch, or swallowed.

    `helpers` are the file's `checking_functions`.
    """
    for node in body:
        if isinstance(node, ast.Return) and not node.value:
            return
        if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
            taken = node.body if node.test.value else node.orelse
            yield from live_checks(taken, helpers)
            if node.test.value and isinstance(node.body[-1], ast.Return):
                return
            continue
        if _is_check(node, helpers):
            yield node
        for block in _live_blocks(node):
            yield from live_checks(block, helpers)


def _may_fail(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert | ast.Raise) or _is_checking_call(node, helpers=())


def _is_check(statement: ast.stmt, helpers: Collection[str]) -> bool:
    """Return True if a statement can fail a test by itself, whatever its blocks hold."""
    if isinstance(statement, ast.Assert):
        return not _always_holds(statement.test)
    if isinstance(statement, ast.Raise):
        return True
    children = ast.iter_child_nodes(statement)
    expressions = [child for child in children if isinstance(child, ast.expr | ast.withitem)]
    return any(_is_checking_call(node, helpers) for node in nodes_in(expressions))


def _is_checking_call(node: ast.AST, helpers: Collection[str]) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = last_name(node)
    if re.fullmatch(_SIMPLE_ASSERTIONS, name):
        return not _are_trivial(node.args)
    return name in helpers or bool(re.fullmatch(_CHECKS, name))


def _are_trivial(arguments: list[ast.expr]) -> bool:
    """Return True for nothing but constants, or for the same expression twice."""
    if all(isinstance(argument, ast.Constant) for argument in arguments):
        return True
    return len(arguments) == 2 and _are_same(*arguments)


def _are_same(left: ast.expr, right: ast.expr) -> bool:
    return ast.dump(left) == ast.dump(right)


def _always_holds(test: ast.expr) -> bool:
    """Return True if a condition is true whatever the code does, or is about no code at all."""
    if isinstance(test, ast.BoolOp):
        if isinstance(test.op, ast.Or):
            return any(map(_always_holds, test.values))
        return all(map(_always_holds, test.values))
    if isinstance(test, ast.Compare):
        if isinstance(test.ops[0], ast.Eq | ast.Is) and _are_same(test.left, test.comparators[0]):
            return True
        return not names_in([test])
    if isinstance(test, ast.Constant):
        return bool(test.value)
    return isinstance(test, ast.Tuple) and bool(test.elts)


def _live_blocks(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the blocks of a statement in which a failure would be seen."""
    if not _swallows(node):
        yield getattr(node, "body", [])
    yield getattr(node, "orelse", [])
    yield getattr(node, "finalbody", [])
    for clause in [*getattr(node, "handlers", []), *getattr(node, "cases", [])]:
        yield clause.body


def _swallows(node: ast.stmt) -> bool:
    """Return True if a statement catches a failed assertion in its body, and then goes on."""
    if isinstance(node, ast.With):
        managers = [item.context_expr for item in node.items]
        suppressors = [manager for manager in managers if last_name(manager) == "suppress"]
        return bool(tokens_in(suppressors) & _CATCH_ASSERTIONS)
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            catches = handler.type is None or tokens_in([handler.type]) & _CATCH_ASSERTIONS
            if catches and not any(live_checks(handler.body)):
                return True
    return False
