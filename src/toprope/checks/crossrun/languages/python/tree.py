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
    """Return the tree of a text, or None and the reason why it has none."""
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
        # The project may run on a newer Python than toprope does. Only then is tree-sitter loaded.
        from toprope.checks.crossrun.languages.python.newer import parse_newer

        return parse_newer(text)


def nodes_in(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def last_name(node: ast.AST) -> str:
    """Return `c` for `a.b.c` and for `a.b.c()`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def first_name(node: ast.AST) -> str:
    """Return `a` for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def literals_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    constants = (node for node in nodes_in(nodes) if isinstance(node, ast.Constant))
    return frozenset(literal(constant.value) for constant in constants)


def names_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(node.id for node in nodes_in(nodes) if isinstance(node, ast.Name))


def tokens_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    """Return the identifiers and literals in these nodes."""
    return frozenset(map(_token, nodes_in(nodes))) - {"", "self"}


def _token(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return literal(node.value)
    if isinstance(node, ast.arg | ast.keyword):
        return node.arg or ""
    return last_name(node)


def bound_name(alias: ast.alias) -> str:
    """Return `a` for `import a.b`, and `c` for `import a.b as c`."""
    return alias.asname or alias.name.partition(".")[0]


def has_keyword(node: ast.AST, *names: str) -> bool:
    """Return True for a call that has a keyword argument with one of these names."""
    return isinstance(node, ast.Call) and any(keyword.arg in names for keyword in node.keywords)


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def span(*nodes: ast.stmt | ast.expr | ast.pattern) -> range:
    """Return the numbers of the lines from the first of these nodes to the last."""
    first = min(node.lineno for node in nodes)
    last = max(node.end_lineno or node.lineno for node in nodes)
    return range(first, last + 1)


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    """Return a body without its docstring, or any other statement that is only a constant."""
    return [statement for statement in body if not _is_constant(statement)]


def _is_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
