"""Python, read with the standard library's own parser."""

import ast
import re
from collections.abc import Iterable, Iterator

from toprope.checks.crossrun.languages.outline import Outline, Shortcut, Trick
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.python.outline import outline_of
from toprope.checks.crossrun.languages.python.tree import parse_problem, parsed

_Import = ast.Import | ast.ImportFrom


class Python(Language):
    def problem(self, text: str) -> str:
        return parse_problem(text)

    def outline(self, text: str) -> Outline | None:
        tree = parsed(text)
        return outline_of(tree, text) if tree else None

    def shortcuts(self, text: str) -> Iterable[Shortcut | Trick]:
        from toprope.checks.crossrun.languages.python.shortcuts import shortcuts_in

        tree = parsed(text)
        return shortcuts_in(tree) if tree else ()

    def answers(self, text: str, function: str) -> frozenset[str]:
        from toprope.checks.crossrun.languages.python.answers import answers_in

        tree = parsed(text)
        if not tree:
            return frozenset()
        return answers_in(tree, function)

    def inline_tests(self, text: str) -> str:
        """The examples in docstrings, each with the output that it expects."""
        docstrings = _docstrings(text) if ">>>" in text else {}
        examples = (
            re.findall(r"(?m)^\s*(>>> .*(?:\n[ \t]*\S.*)*)", str(node.value))
            for node in docstrings.values()
        )
        return " ".join(" ".join(example for each in examples for example in each).split())

    def merge_inline_tests(self, source: str, tests: str) -> str:
        """A docstring stays with its definition; where both versions have that, it is the second's."""
        theirs, lines = _docstrings(tests), source.encode().splitlines(keepends=True)
        for name, own in sorted(_docstrings(source).items(), key=lambda item: -item[1].lineno):
            if name in theirs and ">>>" in f"{own.value!s}{theirs[name].value!s}":
                _put(lines, own, repr(theirs[name].value))
        return b"".join(lines).decode()

    def make_imports_optional(self, text: str, imports_of: str = "") -> str:
        tree, other = parsed(text), parsed(imports_of)
        elsewhere = dict(each for node in _imports(other) for each in _single_imports(node))
        lines = text.encode().splitlines(keepends=True)
        for node in reversed(_imports(tree)):
            attempts = (_attempt(line, elsewhere.get(name)) for name, line in _single_imports(node))
            _put(lines, node, "\n".join(attempts))
        return b"".join(lines).decode()


def _put(lines: list[bytes], node: ast.stmt | ast.expr, text: str) -> None:
    last = node.end_lineno or node.lineno
    before, after = (
        lines[node.lineno - 1][: node.col_offset],
        lines[last - 1][node.end_col_offset :],
    )
    lines[node.lineno - 1 : last] = [before + text.encode(errors="backslashreplace") + after]


def _docstrings(text: str) -> dict[str, ast.Constant]:
    def within(
        node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, name: str
    ) -> None:
        first = node.body[0] if node.body else None
        if (
            isinstance(first, ast.Expr)
            and isinstance(first.value, ast.Constant)
            and isinstance(first.value.value, str)
        ):
            found[name] = first.value
        for child in node.body:
            if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                within(child, f"{name}.{child.name}")

    found: dict[str, ast.Constant] = {}
    if tree := parsed(text):
        within(tree, "")
    return found


def _imports(tree: ast.Module | None) -> list[_Import]:
    nodes = [node for node in tree.body if isinstance(node, _Import)] if tree else []
    return [
        node
        for node in nodes
        if not node.col_offset and getattr(node, "module", "") != "__future__"
    ]


def _single_imports(node: _Import) -> Iterator[tuple[str, str]]:
    """Each name that a statement binds, and a statement that imports it alone."""
    origin = (
        f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
    )
    for alias in node.names:
        yield alias.asname or alias.name, f"{origin}import {ast.unparse(alias)}"


def _attempt(line: str, otherwise: str | None) -> str:
    # A name that now comes from the tests' own files has not moved: it was replaced by a stand-in.
    moved = (
        otherwise
        and otherwise != line
        and not re.search(r"test|mock|fake|stub|helper", otherwise.split()[1])
    )
    fallback = f"try: {otherwise}\n    except ImportError: pass" if moved else "pass"
    return f"try: {line}\nexcept ImportError:\n    {fallback}"


LANGUAGE = Python()
