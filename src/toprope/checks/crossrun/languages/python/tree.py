"""Small questions about Python syntax trees."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.protocol import TOO_DEEP, TOO_LITTLE_MEMORY, MissingGrammar

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parsed(text: str) -> ast.Module | None:
    return _parse(text)[0]


def parse_problem(text: str) -> str:
    return _parse(text)[1]


@lru_cache(maxsize=64)
def _parse(text: str) -> tuple[ast.Module | None, str]:
    """The tree, or why there is none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _tree_of(text), ""
    except SyntaxError as error:
        if error.lineno:
            return None, f"its syntax is not understood at line {error.lineno}"
        return None, error.msg
    except ImportError as error:
        return None, MissingGrammar(error.name).problem(text)
    except ValueError as error:
        return None, str(error)
    except RecursionError:
        return None, TOO_DEEP
    except MemoryError:
        return None, TOO_LITTLE_MEMORY


def _tree_of(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        # The project may run on a newer Python than toprope does.
        from toprope.checks.crossrun.languages.python.newer import parse_newer

        return parse_newer(text)


def nodes_in(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return (
        node.attr
        if isinstance(node, ast.Attribute)
        else node.id
        if isinstance(node, ast.Name)
        else ""
    )


def first_name(node: ast.AST) -> str:
    """`a` for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def literals_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(
        literal(node.value) for node in nodes_in(nodes) if isinstance(node, ast.Constant)
    )


def names_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(node.id for node in nodes_in(nodes) if isinstance(node, ast.Name))


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        node
        for node in body
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    ]
