"""A Python module in two parts: the bodies of its functions, and the statements around them."""

import ast
import hashlib
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from importlib.util import decode_source

from toprope.checks.crossrun.incremental.effects import Function, has_effect
from toprope.values import dataclass


@dataclass(frozen=True)
class Outline:
    # For each statement of the module, with its functions' bodies left out: a digest, whether it
    # may change something outside the module, and the names that it only adds.
    statements: tuple[tuple[str, bool, tuple[str, ...]], ...]
    bodies: dict[str, str]  # a digest of each function's body, by its name
    spans: tuple[tuple[int, int, str], ...]  # the first and last line and the name, in order

    @property
    def has_effects(self) -> bool:
        return any(effect for _, effect, _ in self.statements)

    def function_at(self, line: int) -> str:
        """Return the name of the outermost function that holds a line; empty if none does."""
        before = bisect_right(self.spans, line, key=lambda span: span[0])
        if before and line <= self.spans[before - 1][1]:
            return self.spans[before - 1][2]
        return ""


def outline_of(source: bytes, holds_tests: bool) -> Outline | None:
    """Return a module's outline, or None if this Python cannot read it."""
    try:
        text = decode_source(source)
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
        return _outline(module, text.split("\n"), holds_tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _outline(module: ast.Module, lines: list[str], holds_tests: bool) -> Outline:
    bodies: dict[str, str] = {}
    spans = []
    used_words: set[str] = set()
    for name, function in _functions(module, ""):
        first = min(node.lineno for node in (function, *function.decorator_list))
        last = function.end_lineno or first
        body = "\n".join(lines[function.body[0].lineno - 1 : last])
        if name in bodies:  # such as a property's setter
            name = f"{name} {len(bodies)}"
        bodies[name] = _digest(body)
        spans.append((first, last, name))
        words = set(re.findall(r"\w+", body))
        used_words |= words
        _keep_only_heading(function, "yield" in words)

    statements = []
    for statement in module.body:
        effect = has_effect(statement, holds_tests)
        added = () if effect else _added_names(statement, used_words)
        statements.append((_digest(ast.dump(statement)), effect, added))
    return Outline(tuple(statements), bodies, tuple(spans))


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
    """Yield the functions that no other function holds, with their dotted names."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, prefix)


def _keep_only_heading(function: Function, may_yield: bool) -> None:
    """Drop what only a call can show. A generator's call runs none of its body, so that stays."""
    heading = (ast.get_docstring(function, clean=False), may_yield)
    function.body = [ast.Expr(ast.Constant(repr(heading)))]


def _added_names(statement: ast.stmt, used_words: set[str]) -> tuple[str, ...]:
    """Return the names that a statement binds, if they are plainly for code to call or use.

    A constant that no function here uses may be a setting, which a library looks for.
    """
    if isinstance(statement, Function):
        names = [statement.name]
        used_words = {statement.name}
    elif isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
        return ()
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        names = [each.asname or each.name.partition(".")[0] for each in statement.names]
    elif isinstance(statement, ast.Assign):
        names = [ast.unparse(target) for target in statement.targets]
    else:
        return ()
    if used_words.issuperset(names) and not any(name.startswith("__") for name in names):
        return tuple(names)
    return ()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]
