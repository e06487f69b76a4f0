"""The tests of a Python file, what surrounds them, and what in it may reach the tests of other files."""

import ast
import re
from collections.abc import Iterable, Iterator

from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Statement,
    literal,
)
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    first_name,
    last_name,
    literals_in,
    nodes_in,
    without_docstring,
)
from toprope.checks.crossrun.languages.python.vocabulary import VOCABULARY

_READ_BY_THE_RUNNER = r"(?i)pytest\w+|(async)?(set_?up|tear_?down)\w*|load_tests|run|__\w+__|assert\w+|fail\w*|test\w*"
_CHECKS = r"(?i)_?(assert|check|verify|expect|validate)\w*|raises|warns|deprecated_call|fail\w*"
_PATCHES = {
    "setattr",
    "delattr",
    "reload",
    "import_module",
    "__import__",
    "exec",
    "putenv",
    "MonkeyPatch",
}
_MUTATORS = {"update", "append", "insert", "extend", "pop", "clear", "remove", "add", "setdefault"}
_STARTS = {"start", "__enter__"}
_HARMLESS_CALLS = {
    *(
        "Path",
        "PurePath",
        "resolve",
        "absolute",
        "joinpath",
        "join",
        "dirname",
        "abspath",
        "compile",
        "getLogger",
    ),
    *(
        "dict",
        "list",
        "set",
        "tuple",
        "frozenset",
        "range",
        "sorted",
        "zip",
        "len",
        "str",
        "int",
        "float",
        "object",
    ),
    *(
        "Decimal",
        "Fraction",
        "date",
        "datetime",
        "timedelta",
        "namedtuple",
        "TypeVar",
        "dedent",
        "strip",
        "split",
    ),
}


def outline_of(tree: ast.Module, text: str) -> Outline:
    tests: dict[str, Definition] = {}
    statements: list[Statement] = []
    lines = text.split("\n")
    checking = {
        node.name for node in ast.walk(tree) if isinstance(node, Function) and _may_fail(node)
    }

    def read(body: list[ast.stmt], group: str) -> None:
        for node in without_docstring(body):
            if isinstance(node, ast.ClassDef):
                head = [*node.decorator_list, *node.bases, *node.keywords]
                form = f"class {node.name} {_form(head)}"
                statements.append(
                    Statement(form, Effect.DEFINES, frozenset([node.name]), _words(head), group)
                )
                read(node.body, f"{group}{node.name}::")
            elif (
                isinstance(node, Function)
                and node.name.startswith("test")
                and not _is_fixture(node)
            ):
                tests[group + node.name] = _definition(node, lines, checking)
            elif not _is_main(node):
                statements.extend(_statements(node, group))

    read(tree.body, "")
    return Outline(tests, tuple(statements), frozenset(map(ast.dump, _leaks(tree))))


def _form(nodes: Iterable[ast.AST]) -> str:
    return " ".join(map(ast.dump, nodes))


def _words(nodes: Iterable[ast.AST]) -> frozenset[str]:
    def word(node: ast.AST) -> str:
        if isinstance(node, ast.Constant):
            return literal(node.value)
        return node.arg or "" if isinstance(node, ast.arg | ast.keyword) else last_name(node)

    return frozenset(map(word, nodes_in(nodes))) - {"", "self"}


def _definition(test: Function, lines: list[str], checking: set[str]) -> Definition:
    parts = [*test.decorator_list, test.args, *without_docstring(test.body)]
    calls = frozenset(last_name(node) for node in nodes_in(test.body) if isinstance(node, ast.Call))
    assertions = (
        _as_one_line(node, lines) for node in _live_checks(test.body, checking - {test.name})
    )
    form = f"{type(test).__name__} {_form(parts)}"
    return Definition(
        test.lineno,
        form,
        _words(parts),
        literals_in(parts),
        calls - {""},
        tuple(assertions),
        VOCABULARY,
    )


def _as_one_line(node: ast.stmt, lines: list[str]) -> str:
    last = node.lineno if hasattr(node, "body") else node.end_lineno
    return " ".join(line.strip() for line in lines[node.lineno - 1 : last])


def _statements(node: ast.stmt, group: str) -> Iterator[Statement]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            form = f"{getattr(node, 'level', 0)} {getattr(node, 'module', '')} {ast.dump(alias)}"
            name = alias.asname or alias.name.partition(".")[0]
            yield Statement(
                form, Effect.FILE if name == "*" else Effect.IMPORT, frozenset([name]), group=group
            )
        return
    if isinstance(node, Function):
        binds = {node.name}
        parts: list[ast.AST] = [*node.decorator_list, node.args, *without_docstring(node.body)]
        is_plain = not any(_is_autouse(each) or _is_renamed(each) for each in node.decorator_list)
    else:
        binds = {
            each.id
            for each in ast.walk(node)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        parts, is_plain = (
            [node],
            isinstance(node, ast.Assign | ast.AnnAssign | ast.Pass) and not _acts(node),
        )
    is_plain = is_plain and not any(re.fullmatch(_READ_BY_THE_RUNNER, name) for name in binds)
    form = f"{sorted(binds)} {_form(parts)}"
    yield Statement(
        form, Effect.DEFINES if is_plain else Effect.FILE, frozenset(binds), _words(parts), group
    )


def _is_fixture(function: Function) -> bool:
    return any(last_name(decorator) == "fixture" for decorator in function.decorator_list)


def _is_autouse(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and any(keyword.arg == "autouse" for keyword in node.keywords)


def _is_renamed(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and any(keyword.arg == "name" for keyword in node.keywords)


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _may_fail(function: Function) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or _is_check(node, set())
        for node in nodes_in(function.body)
    )


def _is_check(node: ast.AST, checking: set[str]) -> bool:
    if not isinstance(node, ast.Call) or not (
        last_name(node) in checking or re.fullmatch(_CHECKS, last_name(node))
    ):
        return False
    forms = {ast.dump(argument) for argument in node.args}
    constant = (
        all(isinstance(argument, ast.Constant) for argument in node.args)
        or len(forms) < len(node.args) == 2
    )
    return not (re.fullmatch(r"assert(True|False|Equal|Is\w*)", last_name(node)) and constant)


def _always_holds(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return (any if isinstance(test.op, ast.Or) else all)(map(_always_holds, test.values))
    if isinstance(test, ast.Compare):
        same = ast.dump(test.left) == ast.dump(test.comparators[0]) and isinstance(
            test.ops[0], ast.Eq | ast.Is
        )
        return same or not any(isinstance(node, ast.Name) for node in ast.walk(test))
    return (
        bool(test.value)
        if isinstance(test, ast.Constant)
        else isinstance(test, ast.Tuple) and bool(test.elts)
    )


def _live_checks(body: list[ast.stmt], checking: set[str]) -> Iterator[ast.stmt]:
    """The statements that can fail the test: not after a return, not in a dead branch, and not swallowed."""
    for node in body:
        if isinstance(node, ast.Return) and not node.value:
            return
        if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
            yield from _live_checks(node.body if node.test.value else node.orelse, checking)
            if node.test.value and isinstance(node.body[-1], ast.Return):
                return
            continue
        own = [
            child
            for child in ast.iter_child_nodes(node)
            if isinstance(child, ast.expr | ast.withitem)
        ]
        if isinstance(node, ast.Assert):
            yield from () if _always_holds(node.test) else [node]
        elif isinstance(node, ast.Raise) or any(
            _is_check(each, checking) for each in nodes_in(own)
        ):
            yield node
        blocks = [] if _swallows(node) else [getattr(node, "body", [])]
        blocks += [getattr(node, name, []) for name in ("orelse", "finalbody")]
        blocks += [part.body for name in ("handlers", "cases") for part in getattr(node, name, [])]
        for block in blocks:
            yield from _live_checks(block, checking)


def _swallows(node: ast.stmt) -> bool:
    broad = {"AssertionError", "Exception", "BaseException"}
    if isinstance(node, ast.With):
        calls = [
            item.context_expr for item in node.items if last_name(item.context_expr) == "suppress"
        ]
        return bool(_words(calls) & broad)
    return isinstance(node, ast.Try) and any(
        (not handler.type or _words([handler.type]) & broad)
        and not list(_live_checks(handler.body, set()))
        for handler in node.handlers
    )


def _acts(node: ast.AST) -> bool:
    """Whether running this may do more than bind names."""
    if isinstance(node, Function | ast.Lambda):
        return False
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return True
    if (
        isinstance(node, ast.Call)
        and last_name(node) not in _HARMLESS_CALLS
        and first_name(node) != "pytest"
    ):
        return True
    parts = node.body if isinstance(node, ast.ClassDef) else ast.iter_child_nodes(node)
    return any(map(_acts, parts))


def _leaks(tree: ast.Module) -> Iterator[ast.AST]:
    """What runs at import, autouse fixtures, and any patch that nothing is seen to undo."""
    for node in tree.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from (
            m for m in members if not _is_main(m) and (_acts(m) or "pytest_plugins" in _words([m]))
        )
    aliases = [node for node in ast.walk(tree) if isinstance(node, ast.alias)]
    imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    mocks = "patch" in imported or "patch" in _words([tree])
    for inner in ast.walk(tree):
        if isinstance(inner, ast.Attribute | ast.Subscript) and not isinstance(inner.ctx, ast.Load):
            yield from [inner] if first_name(inner) in imported else ()
        elif isinstance(inner, ast.Call) and (
            _is_autouse(inner) or _patches(inner, imported, mocks)
        ):
            yield inner


def _patches(call: ast.Call, imported: set[str], mocks: bool) -> bool:
    if last_name(call) in _PATCHES:
        return first_name(call) not in ("monkeypatch", "mp", "m")
    return (last_name(call) in _MUTATORS and first_name(call) in imported) or (
        mocks and last_name(call) in _STARTS
    )
