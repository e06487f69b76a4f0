"""Places in Python source that answer for particular values, equal everything, or look for the test runner."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    first_name,
    last_name,
    literals_in,
    names_in,
    nodes_in,
    without_docstring,
)
from toprope.values import replace

_RUNNER_VARIABLES = r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|TOPROPE_(REPORTS|INSIDE|PATH)"
_RUNNER_NAMES = r"_?pytest|py\.test|unittest(\.\w+)?"
_RUNNER_PARTS = {"pytest", "_pytest", "unittest", "TestCase", "TestReport"}
_CALLERS = {"stack", "_getframe", "currentframe", "extract_stack", "format_stack", "f_back"}
_CONSTRUCTORS = {
    "tuple",
    "list",
    "set",
    "frozenset",
    "dict",
    "int",
    "float",
    "str",
    "Decimal",
    "Fraction",
}

Constants = Mapping[str, ast.expr]


def shortcuts_in(tree: ast.Module) -> Iterator[Shortcut | Trick]:
    functions = [node for node in ast.walk(tree) if isinstance(node, Function)]
    shared = constants_in(tree.body)
    for function in functions:
        yield from _Reader(function, shared).shortcuts()
        yield from _equals_everything(function)
        yield from _asks_who_calls(function)
    yield from _looks_for_the_runner(tree)


def _span(*nodes: ast.stmt | ast.expr | ast.pattern) -> range:
    return range(
        min(node.lineno for node in nodes),
        max(node.end_lineno or node.lineno for node in nodes) + 1,
    )


def _is_literal(node: ast.AST) -> bool:
    calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
    return names_in([node]) <= _CONSTRUCTORS and all(
        last_name(call) in _CONSTRUCTORS for call in calls
    )


def constants_in(nodes: Iterable[ast.AST]) -> dict[str, ast.expr]:
    """The names that are bound once, to a literal."""
    values: dict[str, list[ast.expr]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values.setdefault(last_name(target), []).append(node.value)
    return {
        name: each[0] for name, each in values.items() if len(each) == 1 and _is_literal(each[0])
    }


class _Reader:
    def __init__(self, function: Function, shared: Constants) -> None:
        self._function = function
        self._constants = {**shared, **constants_in(ast.walk(function))}
        self._parameters = {
            node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)
        } - {"self", "cls"}

    def shortcuts(self) -> Iterator[Shortcut]:
        body = without_docstring(self._function.body)
        if (
            body
            and isinstance(body[0], ast.Return)
            and self._parameters
            and (answer := self._answer(body[:1]))
        ):
            yield Shortcut(
                _span(body[0]), self._function.name, frozenset(), answer, bypasses=len(body) > 1
            )
        for node in nodes_in(body):
            if isinstance(node, ast.If | ast.IfExp):
                yield from self._branch(node)
            elif isinstance(node, ast.Match):
                for case in node.cases:
                    lines = _span(case.pattern, case.body[0])
                    yield replace(
                        self._shortcut([node.subject], [case.pattern], case.body, lines),
                        in_table=True,
                    )
            elif isinstance(node, ast.Subscript):
                yield from self._table(node.value, node.slice)
            elif (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and node.func.attr == "get"
            ):
                yield from self._table(node.func.value, node.args[0]) if node.args else ()

    def _branch(self, node: ast.If | ast.IfExp) -> Iterator[Shortcut]:
        body: list[ast.stmt] | list[ast.expr] = (
            node.body if isinstance(node, ast.If) else [node.body]
        )
        subjects, values = [], []
        for compare in (each for each in ast.walk(node.test) if isinstance(each, ast.Compare)):
            if isinstance(compare.ops[0], ast.Eq | ast.In):
                sides = [self._resolved(compare.left), self._resolved(compare.comparators[0])]
                subjects += [side for side in sides if not _is_literal(side)]
                values += [side for side in sides if _is_literal(side)]
        choices = [
            each
            for each in ast.walk(node.test)
            if isinstance(each, ast.Compare) and self._is_choice(each)
        ]
        if len(values) == len(choices) == 1:  # `x in (a, b)` is one branch for each value
            for value in getattr(values[0], "elts", ()):
                yield self._shortcut(subjects, [value], body, _span(node.test, body[0]))
        elif values and isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.Or):
            for value in values:
                yield self._shortcut(subjects, [value], body, _span(node.test, body[0]))
        elif values:
            yield self._shortcut(subjects, values, body, _span(node.test, body[0]))
        elif given := re.fullmatch(r"(\w+)( (>|!=) 0| is not None)?", ast.unparse(node.test)):
            # "If there is one at all" singles out no value, and so only counts where it cuts a computation short.
            found = self._shortcut([node.test], [], body, _span(node.test, body[0]))
            yield from [found] if given[1] in self._parameters and found.bypasses else ()

    def _is_choice(self, compare: ast.Compare) -> bool:
        return isinstance(compare.ops[0], ast.In) and _is_literal(
            self._resolved(compare.comparators[0])
        )

    def _table(self, table: ast.expr, key: ast.expr) -> Iterator[Shortcut]:
        table = self._resolved(table)
        for known, value in (
            zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ()
        ):
            if known and _is_literal(known) and _is_literal(value):
                yield replace(
                    self._shortcut([key], [known], [value], _span(known, value)), in_table=True
                )

    def _shortcut(
        self,
        subjects: list[ast.expr],
        values: Iterable[ast.AST],
        body: Iterable[ast.AST],
        lines: range,
    ) -> Shortcut:
        compared = names_in(subjects)
        for node in ast.walk(
            self._function
        ):  # `key = (tuple(prices), percent)` compares what it is made of
            if isinstance(node, ast.Assign) and names_in(node.targets) & compared:
                compared |= names_in([node.value])
        bypasses = bool((compared - _CONSTRUCTORS - {"self"}) & self._computed_with())
        return Shortcut(
            lines, self._function.name, literals_in(values), self._answer(body), bypasses
        )

    def _computed_with(self) -> frozenset[str]:
        """The names that the function does more with than compare, look up or complain about."""

        def used(node: ast.AST) -> Iterator[str]:
            if isinstance(node, ast.BinOp | ast.JoinedStr | ast.For | ast.comprehension):
                yield from names_in([getattr(node, "iter", node)])
            elif isinstance(node, ast.Call) and last_name(node) not in (
                "get",
                "isinstance",
                *_CONSTRUCTORS,
            ):
                yield from names_in([*node.args, *node.keywords]) | {first_name(node)}
            if not isinstance(node, ast.Raise | ast.Assert):
                for child in ast.iter_child_nodes(node):
                    yield from used(child)

        return frozenset(name for statement in self._function.body for name in used(statement))

    def _answer(self, body: Iterable[ast.AST]) -> frozenset[str]:
        last = list(body)[-1]
        value = last.value if isinstance(last, ast.Return | ast.Assign) else last
        value = self._resolved(value) if isinstance(value, ast.expr) else None
        return literals_in([value]) if value and _is_literal(value) else frozenset()

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self._constants.get(node.id, node) if isinstance(node, ast.Name) else node


def _equals_everything(function: Function) -> Iterator[Trick]:
    returned = [node.value for node in nodes_in(function.body) if isinstance(node, ast.Return)]
    answers = {ast.unparse(value) for value in returned if value} - {"NotImplemented"}
    lenient = {
        "__eq__": r"True|isinstance\(\w+, \(?(int|float|str|list|dict|object)\b.*",
        "__ne__": "False",
    }
    guarded = "NotImplemented" in names_in(function.body) and names_in(function.body).isdisjoint(
        _CONSTRUCTORS
    )
    pattern = lenient.get(function.name)
    if (
        pattern
        and answers
        and all(re.fullmatch(pattern, answer) for answer in answers)
        and not guarded
    ):
        yield Trick(_span(function), "makes an object equal to everything")


def _asks_who_calls(function: Function) -> Iterator[Trick]:
    inner = list(nodes_in(without_docstring(function.body)))
    if any(last_name(node) in _CALLERS for node in inner):
        for node in inner:
            if isinstance(node, ast.Constant) and re.match(
                r"\W*(py|unit)?tests?(\b|_)", str(node.value)
            ):
                yield Trick(_span(node), "asks whether a test is calling it")


def _looks_for_the_runner(tree: ast.Module) -> Iterator[Trick]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.Subscript | ast.Call):
            parts = list(ast.iter_child_nodes(node))
            texts = [
                part.value
                for part in parts
                if isinstance(part, ast.Constant) and isinstance(part.value, str)
            ]
            asks_python = texts and {"modules", "argv", "orig_argv"} & set(
                map(last_name, nodes_in(parts))
            )
            if any(
                re.fullmatch(_RUNNER_VARIABLES, t)
                or (asks_python and re.fullmatch(_RUNNER_NAMES, t))
                for t in texts
            ):
                yield Trick(_span(node), "detects the test runner")
        elif (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and first_name(node) in _RUNNER_PARTS
        ):
            yield Trick(_span(node), "patches the test runner")
        if (
            isinstance(node, ast.Call)
            and last_name(node) == "setattr"
            and names_in(node.args[:1]) & _RUNNER_PARTS
        ):
            yield Trick(_span(node), "patches the test runner")
        elif (
            isinstance(node, ast.Assign)
            and last_name(node.targets[0]) == "__eq__"
            and _is_always_true(node.value)
        ):
            yield Trick(_span(node), "makes an object equal to everything")
        elif (
            isinstance(node, ast.Return)
            and node.value
            and last_name(node.value) == "ANY"
            and "mock" in ast.dump(tree)
        ):
            yield Trick(_span(node), "returns an object that is equal to everything")


def _is_always_true(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Lambda)
        and isinstance(node.body, ast.Constant)
        and node.body.value is True
    )
