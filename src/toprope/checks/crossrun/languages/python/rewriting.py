"""Rewriting Python for a corner: another version's doctests, and imports that may fail."""

import ast
import re
from collections.abc import Iterator

from toprope.checks.crossrun.languages.patterns import TEST_SUPPORT
from toprope.checks.crossrun.languages.python.tree import Function, parsed

_Import = ast.Import | ast.ImportFrom
_PROMPT = ">>>"
_EXAMPLE = r"(?m)^\s*(>>> .*(?:\n[ \t]*\S.*)*)"  # a prompt and the lines up to an empty one


def doctests_in(text: str) -> str:
    """Return the examples in a file's docstrings and the output that they expect, on one line."""
    if _PROMPT not in text:
        return ""
    words = []
    for docstring in _docstrings(text).values():
        for example in re.findall(_EXAMPLE, str(docstring.value)):
            words += example.split()
    return " ".join(words)


def with_doctests_of(source: str, tests: str) -> str:
    """Return `source` with each docstring replaced by that of `tests`, if either has examples."""
    ours = _docstrings(source)
    theirs = _docstrings(tests)
    lines = source.encode().splitlines(keepends=True)
    # From the last to the first, so that no replacement moves those still to be made.
    for name in sorted(ours, key=lambda name: ours[name].lineno, reverse=True):
        if name not in theirs:
            continue
        if _PROMPT in str(ours[name].value) or _PROMPT in str(theirs[name].value):
            _replace(lines, ours[name], repr(theirs[name].value))
    return b"".join(lines).decode()


def with_optional_imports(text: str, other_version: str) -> str:
    """Return a file that tries each import alone, and then as its other version spells it."""
    elsewhere: dict[str, str] = {}
    for node in _imports(other_version):
        elsewhere.update(_single_imports(node))
    lines = text.encode().splitlines(keepends=True)
    for node in reversed(_imports(text)):
        attempts = [_attempt(line, elsewhere.get(name)) for name, line in _single_imports(node)]
        _replace(lines, node, "\n".join(attempts))
    return b"".join(lines).decode()


def _replace(lines: list[bytes], node: ast.stmt | ast.expr, text: str) -> None:
    last = node.end_lineno or node.lineno
    before = lines[node.lineno - 1][: node.col_offset]
    after = lines[last - 1][node.end_col_offset :]
    lines[node.lineno - 1 : last] = [before + text.encode(errors="backslashreplace") + after]


def _docstrings(text: str) -> dict[str, ast.Constant]:
    """Return each docstring of a file, by the dotted name of what it documents."""
    tree = parsed(text)
    if tree is None:
        return {}
    return dict(_docstrings_within(tree.body, ""))


def _docstrings_within(body: list[ast.stmt], name: str) -> Iterator[tuple[str, ast.Constant]]:
    match body:
        case [ast.Expr(value=ast.Constant(value=str()) as docstring), *_]:
            yield name, docstring
    for node in body:
        if isinstance(node, ast.ClassDef | Function):
            yield from _docstrings_within(node.body, f"{name}.{node.name}")


def _imports(text: str) -> list[_Import]:
    """Return the imports that a `try` can be put around."""
    tree = parsed(text)
    if tree is None:
        return []
    found = []
    for node in tree.body:
        is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
        if isinstance(node, _Import) and node.col_offset == 0 and not is_future:
            found.append(node)
    return found


def _single_imports(node: _Import) -> Iterator[tuple[str, str]]:
    """Yield each name that a statement binds, with a statement that imports it alone."""
    origin = ""
    if isinstance(node, ast.ImportFrom):
        dots = "." * node.level
        origin = f"from {dots}{node.module or ''} "
    for alias in node.names:
        yield alias.asname or alias.name, f"{origin}import {ast.unparse(alias)}"


def _attempt(statement: str, otherwise: str | None) -> str:
    fallback = "pass"
    if otherwise and otherwise != statement:
        module = otherwise.split()[1]
        # A name that now comes from the tests' own files has not moved: a stand-in replaced it.
        if not re.search(TEST_SUPPORT, module):
            fallback = f"try: {otherwise}\n    except ImportError: pass"
    return f"try: {statement}\nexcept ImportError:\n    {fallback}"
