"""The tests of a Python file, and what surrounds them."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import partial

from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement, Step
from toprope.checks.crossrun.languages.python.assertions import checking_functions, live_checks
from toprope.checks.crossrun.languages.python.leaks import has_side_effects, leaks_in
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    bound_name,
    has_keyword,
    is_main_guard,
    last_name,
    literals_in,
    nodes_in,
    span,
    tokens_in,
    without_docstring,
)
from toprope.checks.crossrun.languages.python.vocabulary import VOCABULARY

# Names that take effect without any test naming them.
_READ_BY_THE_RUNNER = (
    r"(?i)pytest\w+|(async)?(set_?up|tear_?down)\w*|load_tests|run|__\w+__"
    r"|assert\w+|fail\w*|test\w*"
)


def outline_of(tree: ast.Module, text: str) -> Outline:
    lines = text.split("\n")
    helpers = checking_functions(tree)
    tests: dict[str, Definition] = {}
    statements: list[Statement] = []
    for group, node in _members(tree.body, ""):
        if isinstance(node, Function) and _is_test(node):
            tests[group + node.name] = _definition(node, lines, helpers)
        elif isinstance(node, ast.ClassDef):
            statements.append(_class_head(node, group))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            statements += _imports(node, group)
        elif not is_main_guard(node):
            statements.append(_statement(node, group))
    leaks = frozenset(map(ast.dump, leaks_in(tree)))
    return Outline(tests, tuple(statements), leaks)


def _members(body: list[ast.stmt], group: str) -> Iterator[tuple[str, ast.stmt]]:
    """Yield the statements of a module and of its classes, each with the classes around it."""
    for node in without_docstring(body):
        yield group, node
        if isinstance(node, ast.ClassDef):
            yield from _members(node.body, f"{group}{node.name}::")


def _is_test(function: Function) -> bool:
    is_fixture = any(last_name(decorator) == "fixture" for decorator in function.decorator_list)
    return function.name.startswith("test") and not is_fixture


def _form(nodes: Iterable[ast.AST]) -> str:
    return " ".join(map(ast.dump, nodes))


def _parts(function: Function) -> list[ast.AST]:
    """Return what makes a function, less its name and docstring."""
    return [*function.decorator_list, function.args, *without_docstring(function.body)]


def _definition(test: Function, lines: list[str], helpers: set[str]) -> Definition:
    parts = _parts(test)
    calls = frozenset(last_name(node) for node in nodes_in(test.body) if isinstance(node, ast.Call))
    checks = live_checks(test.body, helpers - {test.name})
    return Definition(
        line=test.lineno,
        lines=span(test, *test.decorator_list),
        form=f"{type(test).__name__} {_form(parts)}",
        tokens=tokens_in(parts),
        literals=literals_in(parts),
        calls=calls - {""},
        assertions=tuple(_as_one_line(check, lines) for check in checks),
        vocabulary=VOCABULARY,
        steps=partial(_steps, test, helpers),
    )


def _steps(test: Function, helpers: set[str]) -> list[Step]:
    steps = []
    for node in without_docstring(test.body):
        is_simple = isinstance(node, ast.Assert | ast.Expr)
        is_assertion = is_simple and any(live_checks([node], helpers))
        steps.append(Step(_form([node]), tokens_in([node]), is_assertion))
    return steps


def _as_one_line(node: ast.stmt, lines: list[str]) -> str:
    """Return a statement's text. Of one with a body, such as `with`, only the first line."""
    last = node.lineno if hasattr(node, "body") else node.end_lineno
    return " ".join(line.strip() for line in lines[node.lineno - 1 : last])


def _class_head(node: ast.ClassDef, group: str) -> Statement:
    head = [*node.decorator_list, *node.bases, *node.keywords]
    form = f"class {node.name} {_form(head)}"
    return Statement(form, Effect.DEFINES, frozenset([node.name]), tokens_in(head), group)


def _imports(node: ast.Import | ast.ImportFrom, group: str) -> Iterator[Statement]:
    level = getattr(node, "level", 0)
    module = getattr(node, "module", "")
    for alias in node.names:
        name = bound_name(alias)
        effect = Effect.FILE if name == "*" else Effect.IMPORT
        form = f"{level} {module} {ast.dump(alias)}"
        yield Statement(form, effect, frozenset([name]), group=group)


def _statement(node: ast.stmt, group: str) -> Statement:
    if isinstance(node, Function):
        binds = {node.name}
        parts = _parts(node)
    else:
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        binds = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        parts = [node]
    effect = Effect.DEFINES if _only_defines(node, binds) else Effect.FILE
    form = f"{sorted(binds)} {_form(parts)}"
    return Statement(form, effect, frozenset(binds), tokens_in(parts), group)


def _only_defines(node: ast.stmt, binds: set[str]) -> bool:
    """Return True if a statement touches only the tests that name it. In doubt, it is False."""
    if any(re.fullmatch(_READ_BY_THE_RUNNER, name) for name in binds):
        return False
    if isinstance(node, Function):
        # A fixture may be used by every test, or under another name.
        return not any(has_keyword(each, "autouse", "name") for each in node.decorator_list)
    return isinstance(node, ast.Assign | ast.AnnAssign | ast.Pass) and not has_side_effects(node)
