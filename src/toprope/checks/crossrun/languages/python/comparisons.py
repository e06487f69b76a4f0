"""Where Python functions seek a value among literals, and how to watch them do it."""

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping
from itertools import accumulate

from toprope.checks.crossrun.languages.comparisons import Comparing, Comparison, Key
from toprope.checks.crossrun.languages.edits import Edit, edited
from toprope.checks.crossrun.languages.python.constants import constants_in, is_literal
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    last_name,
    literals_in,
    parsed,
    span,
)

_PROBE = '__import__("toprope_probe")'  # the runner's plugin folder is on the path
_Found = tuple[ast.expr, list[Key]]  # a subject, and what it is compared with


def functions_in(path: str, text: str) -> list[Comparing]:
    tree = parsed(text)
    if tree is None:
        return []
    lines = text.encode(errors="replace").split(b"\n")
    starts = [0, 0, *accumulate(len(line) + 1 for line in lines)]  # by line number
    outside = list(_outside_functions(tree))
    constants = constants_in(outside)
    functions = []
    for function in outside:
        if not isinstance(function, Function):
            continue
        comparisons = []
        for subject, keys in _Reader(function, constants).comparisons():
            start = starts[subject.lineno] + subject.col_offset
            end = starts[subject.end_lineno or 0] + (subject.end_col_offset or 0)
            comparisons.append(Comparison(ast.unparse(subject), (start, end), tuple(keys)))
        if comparisons:
            start = starts[function.lineno] + function.col_offset
            functions.append(Comparing(function.name, start, tuple(comparisons)))
    return functions


def watched(path: str, text: str, functions: Mapping[int, Comparing], config: str) -> str:
    data = text.encode(errors="replace")
    edits: list[Edit] = []
    for number, function in functions.items():
        indent = data[: function.start].rpartition(b"\n")[2].decode()
        decorator = f"@{_PROBE}.watch({config!r}, {number})\n{indent}"
        edits.append((function.start, function.start, decorator))
        for comparison in function.comparisons:
            start, end = comparison.span
            edits.append((start, start, f" {_PROBE}.seen({number}, {comparison.subject!r}, ("))
            edits.append((end, end, "))"))
    return edited(text, edits)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements of a module and of its classes. Functions are not entered."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
            if not isinstance(child, Function):
                yield from _outside_functions(child)


class _Reader:
    def __init__(self, function: Function, constants: dict[str, ast.expr]) -> None:
        self._constants = ChainMap(constants_in(ast.walk(function)), constants)
        self._parents: dict[ast.AST, ast.AST] = {}
        pending: list[ast.AST] = [function]
        while pending:
            node = pending.pop()
            # Positions inside an f-string are not to be trusted.
            if not isinstance(node, ast.JoinedStr | ast.Raise | ast.Assert | ast.arguments):
                for child in ast.iter_child_nodes(node):
                    self._parents[child] = node
                    pending.append(child)
        for decorator in function.decorator_list:
            for node in ast.walk(decorator):
                self._parents.pop(node, None)
        self._loops = [node for node in self._parents if isinstance(node, ast.For)]

    def comparisons(self) -> Iterator[_Found]:
        for node in self._parents:
            for subject, keys in self._found_in(node):
                is_remainder = isinstance(subject, ast.BinOp) and isinstance(subject.op, ast.Mod)
                is_value = not isinstance(subject, ast.Slice | ast.Starred)
                if keys and is_value and not is_remainder:
                    yield subject, keys

    def _found_in(self, node: ast.AST) -> Iterator[_Found]:
        match node:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[right]):
                for subject, other in ((left, right), (right, left)):
                    if not is_literal(self._resolved(subject)):
                        yield subject, self._equal_to(other, node)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[table]):
                members = self._members(table)
                yield left, self._entries(table) or [self._key(each, node) for each in members]
            case ast.Subscript(value=table, slice=subject, ctx=ast.Load()):
                yield subject, self._entries(table)
            case ast.Call(func=ast.Attribute(value=table, attr="get"), args=[subject, *_]):
                yield subject, self._entries(table)
            case ast.Match(subject=subject, cases=cases):
                yield subject, list(self._cases(cases))

    def _equal_to(self, other: ast.expr, comparison: ast.Compare) -> list[Key]:
        value = self._resolved(other)
        if is_literal(value):
            return [self._key(value, comparison)]
        # `for given, answer in CASES: if x == given: ...`
        for loop in self._loops:
            match loop:
                case ast.For(target=ast.Tuple(elts=[ast.Name(id=name), _]), iter=table):
                    if isinstance(other, ast.Name) and other.id == name:
                        return self._entries(table)
        return []

    def _cases(self, cases: list[ast.match_case]) -> Iterator[Key]:
        for case in cases:
            options = [case.pattern]
            if isinstance(case.pattern, ast.MatchOr):
                options = case.pattern.patterns
            for option in options:
                if literals_in([option]):
                    lines = span(option, case.body[0])
                    yield Key(lines, literals_in([option]), self._answer(case.body[-1]))

    def _members(self, table: ast.expr) -> list[ast.expr]:
        table = self._resolved(table)
        if isinstance(table, ast.Call) and is_literal(table) and table.args:
            table = table.args[0]
        members = map(self._resolved, getattr(table, "elts", ()))
        return list(filter(is_literal, members))

    def _entries(self, table: ast.expr) -> list[Key]:
        """Return the keys of a dict, or of the pairs that a loop goes through."""
        is_looped_over = isinstance(self._parents.get(table), ast.For)
        match table:
            case ast.Call(func=ast.Attribute(value=mapping, attr="items")):
                table = mapping
        table = self._resolved(table)
        pairs = []
        if isinstance(table, ast.Dict):
            pairs = list(zip(table.keys, table.values, strict=True))
        elif is_looped_over:
            for row in self._members(table):
                if isinstance(row, ast.Tuple | ast.List) and len(row.elts) == 2:
                    pairs.append((row.elts[0], row.elts[1]))
        keys = []
        for key, value in pairs:
            if key and is_literal(key):
                keys.append(Key(span(key, value), literals_in([key]), self._answer(value)))
        return keys

    def _key(self, value: ast.expr, comparison: ast.Compare) -> Key:
        """Return the key of a condition, with what the code does where the two are equal."""
        holds = isinstance(comparison.ops[0], ast.Eq | ast.In)
        condition: ast.AST = comparison
        while isinstance(self._parents[condition], ast.BoolOp | ast.UnaryOp):
            condition = self._parents[condition]
            holds ^= isinstance(condition, ast.UnaryOp)
        owner = self._parents[condition]
        values = literals_in([value])
        if isinstance(owner, ast.Return):
            return Key(span(comparison), values, frozenset())
        if not isinstance(owner, ast.If | ast.IfExp) or owner.test is not condition:
            return Key(span(comparison), values, None)
        result = self._result(owner, holds)
        if result is None:
            return Key(span(comparison), values, None)
        return Key(span(comparison, result), values, self._answer(result))

    def _result(self, branch: ast.If | ast.IfExp, holds: bool) -> ast.stmt | ast.expr | None:
        if isinstance(branch, ast.IfExp):
            return branch.body if holds else branch.orelse
        if holds:
            return branch.body[-1]
        if branch.orelse:
            return branch.orelse[-1]
        block = getattr(self._parents[branch], "body", [])
        if branch in block[:-1]:
            following: ast.stmt = block[block.index(branch) + 1]
            return following
        return None

    def _answer(self, node: ast.AST) -> frozenset[str] | None:
        value: ast.AST | None = node
        if isinstance(node, ast.Return | ast.Assign | ast.AugAssign):
            value = node.value
        if not isinstance(value, ast.expr) or not is_literal(self._resolved(value)):
            return None
        return literals_in([self._resolved(value)])

    def _resolved(self, node: ast.expr) -> ast.expr:
        """Return the literal that `NAME` or `self.NAME` stands for, or else the node."""
        is_attribute = isinstance(node, ast.Attribute) and node.attr.isupper()
        if is_attribute or isinstance(node, ast.Name):
            return self._constants.get(last_name(node), node)
        return node
