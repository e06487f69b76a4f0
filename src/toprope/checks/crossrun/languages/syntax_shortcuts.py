"""Places in source that answer for particular values, from its syntax tree."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Shortcut, Trick
from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, span, text_of, walk
from toprope.values import replace

_EQUALS = ("==", "===")
_ARITHMETIC = {"+", "-", "*", "/", "%", "**", "<<", ">>", "&", "|", "^", "+=", "-=", "*=", "/="}
# An operand of these is a threshold or a factor, and no answer.
_NO_ANSWERS = {*_EQUALS, "!=", "!==", "<", "<=", ">", ">=", *_ARITHMETIC} - {"+", "+="}
_LOOKS_UP = ("get", "getOrDefault", "has", "containsKey", "contains_key")


def shortcuts_in(syntax: Syntax, root: Node, left_out: Collection[Node] = ()) -> Iterator[Shortcut]:
    """`left_out` are the file's inline tests."""
    outside = list(walk([root], syntax.functions))
    shared = _constants(syntax, outside)
    for function in outside:
        if function.type in syntax.functions and not any(
            _is_in(function, node) for node in left_out
        ):
            yield from _Reader(syntax, function, shared).shortcuts()


def answers_in(syntax: Syntax, root: Node, name: str) -> frozenset[str]:
    """The literals that the functions of this name may return."""
    shared = _constants(syntax, walk([root], syntax.functions))
    pending = []
    for node in walk([root]):
        if node.type in syntax.functions and syntax.function_name(node) == name:
            pending += syntax.statements(part(node, "body"))
    answers = set()
    while pending:
        node = pending.pop()
        if node.type in syntax.throws or text_of(part(node, "operator")) in _NO_ANSWERS:
            continue
        value = syntax.value(node)
        if value:
            answers.add(value)
        elif node.type in syntax.variables and text_of(node) in shared:
            pending.append(shared.pop(text_of(node)))
        else:
            pending += parts_of(node)
    return frozenset(answers)


def equals_everything(syntax: Syntax, root: Node, names: Collection[str]) -> Iterator[Trick]:
    """The functions with one of these names that only ever answer true."""
    for function in walk([root]):
        if function.type in syntax.functions and syntax.function_name(function) in names:
            body = syntax.statements(part(function, "body"))
            results = [node for node in walk(body) if node.type in syntax.returns] + body[-1:]
            if {text_of(_result(syntax, node)) for node in results} == {"true"}:
                yield Trick(span(function), "makes an object equal to everything")


def _as_table(entries: Iterable[Shortcut]) -> Iterator[Shortcut]:
    return (replace(entry, in_table=True) for entry in entries)


def _is_in(node: Node, outer: Node) -> bool:
    return outer.start_byte <= node.start_byte < outer.end_byte


def _is_literal(syntax: Syntax, node: Node) -> bool:
    names = syntax.variables_in([node]) | syntax.calls_in([node])
    has_member = any(n.type in syntax.members for n in walk([node], syntax.calls))
    return all(name in syntax.constructors for name in names) and not has_member


def _bound(syntax: Syntax, nodes: Iterable[Node]) -> Iterator[tuple[Node, Node]]:
    for node in nodes:
        name, value = (part(node, field) for field in syntax.bindings.get(node.type, ("", "")))
        if name and value:
            yield syntax.bare(name), syntax.bare(value)


def _constants(syntax: Syntax, nodes: Iterable[Node]) -> dict[str, Node]:
    """The names that are bound once, to a literal."""
    values: dict[str, list[Node]] = {}
    for name, value in _bound(syntax, nodes):
        values.setdefault(text_of(name), []).append(value)
    return {
        name: each[0]
        for name, each in values.items()
        if len(each) == 1 and _is_literal(syntax, each[0])
    }


def _result(syntax: Syntax, statement: Node) -> Node | None:
    """What a statement returns or assigns, or the expression that it is."""
    node = syntax.bare(statement)
    if node.type in syntax.returns:
        return next(map(syntax.bare, parts_of(node)), None)
    return next((value for _, value in _bound(syntax, [node])), node)


class _Reader:
    def __init__(self, syntax: Syntax, function: Node, shared: Mapping[str, Node]) -> None:
        self._syntax, self._name = syntax, syntax.function_name(function)
        self._body = syntax.statements(part(function, "body"))
        self._is_expression = (
            body := part(function, "body")
        ) is not None and body.type not in syntax.blocks
        self._nodes = list(walk(self._body, syntax.functions))
        self._constants = {**shared, **_constants(syntax, walk(self._body))}
        self._parameters = syntax.parameters(function)

    def shortcuts(self) -> Iterator[Shortcut]:
        syntax, body = self._syntax, self._body
        is_value = self._is_expression or (syntax.ends_with_value and len(body) == 1)
        returns = body and (is_value or syntax.bare(body[0]).type in syntax.returns)
        if returns and self._name and self._parameters and (answer := self._answer(body[:1])):
            yield Shortcut(span(body[0]), self._name, frozenset(), answer, bypasses=len(body) > 1)
        for node in self._nodes:
            if node.type in syntax.functions:
                yield from _Reader(syntax, node, self._constants).shortcuts()
            elif node.type in syntax.branches:
                yield from self._branch(
                    part(node, "condition"), syntax.statements(part(node, "consequence"))
                )
            elif node.type in syntax.switches:
                yield from _as_table(self._switch(node))
            elif node.type in syntax.lookups:
                yield from _as_table(self._table(parts_of(node)[0], parts_of(node)[-1:]))
            elif node.type in syntax.calls and syntax.last_name(node) in _LOOKS_UP:
                yield from _as_table(self._table(syntax.receiver(node), syntax.arguments(node)[:1]))

    def _branch(self, condition: Node | None, body: Sequence[Node]) -> Iterator[Shortcut]:
        if not condition or not body:
            return
        lines = span(condition, body[0])
        for option in self._options(condition):
            compared = [sides for each in walk([option]) if (sides := self._compared(each))]
            sides = [self._resolved(side) for each in compared for side in each]
            values = [side for side in sides if _is_literal(self._syntax, side)]
            subjects = [side for side in sides if side not in values]
            if len(values) == 1 and self._syntax.last_name(option) in self._syntax.memberships:
                yield from (
                    self._shortcut(subjects, [each], body, lines)
                    for each in self._choices(values[0])
                )
            elif values:
                yield self._shortcut(subjects, values, body, lines)
            elif re.sub(r" *(>|!==?) *0$", "", text_of(option)) in self._parameters:
                # "If there is one at all" singles out no value, so it only counts where it cuts a computation short.
                yield from (
                    each for each in [self._shortcut([option], [], body, lines)] if each.bypasses
                )

    def _options(self, condition: Node) -> list[Node]:
        """`a || b` is one branch for each."""
        node = self._syntax.bare(condition)
        if text_of(part(node, "operator")) != "||":
            return [node]
        return [option for side in parts_of(node) for option in self._options(side)]

    def _compared(self, node: Node) -> list[Node]:
        syntax = self._syntax
        if text_of(part(node, "operator")) in _EQUALS or node.type in syntax.comparisons:
            return parts_of(node)
        if node.type in syntax.calls and syntax.last_name(node) in (
            *syntax.equalities,
            *syntax.memberships,
        ):
            return [*filter(None, [syntax.receiver(node)]), *syntax.arguments(node)]
        return []

    def _choices(self, node: Node) -> list[Node]:
        """The members of a list, or else the one value."""
        inner = node
        while len(parts_of(inner)) == 1 and inner.type not in (
            *self._syntax.lists,
            *self._syntax.strings,
        ):
            inner = parts_of(inner)[0]
        if inner.type in self._syntax.calls:
            arguments = self._syntax.arguments(inner)
            return self._choices(arguments[0]) if len(arguments) == 1 else arguments
        return parts_of(inner) if inner.type in self._syntax.lists else [node]

    def _switch(self, node: Node) -> Iterator[Shortcut]:
        syntax, subject = self._syntax, part(node, "value", "condition")
        for case in walk(parts_of(node), syntax.cases):
            if case.type in syntax.cases and len(parts := parts_of(case)) > 1:
                body = [each for statement in parts[1:] for each in syntax.statements(statement)]
                body = [each for each in body if "break" not in each.type]
                for label in self._choices(parts[0]) if body else ():
                    if not subject:  # each label is a condition
                        yield from self._branch(label, body)
                    elif syntax.literals([label := self._resolved(label)]):
                        yield self._shortcut([subject], [label], body, span(label, body[0]))

    def _table(self, table: Node | None, key: Sequence[Node]) -> Iterator[Shortcut]:
        syntax, table = self._syntax, table and self._resolved(table)
        if not table or not _is_literal(syntax, table):
            return
        entries = [
            parts_of(node) for node in walk([table], syntax.pairs) if node.type in syntax.pairs
        ]
        if not entries:  # a list of pairs, or keys and values in turn
            flat = self._choices(table)
            entries = [
                parts_of(each)
                for each in flat
                if len(parts_of(each)) == 2 and not syntax.value(each)
            ]
            entries = entries or [
                flat[at : at + 2] for at in range(0, len(flat) - 1, 2) if table.type in syntax.calls
            ]
        for known, *_, value in (entry for entry in entries if len(entry) > 1):
            if syntax.literals([known]):
                yield self._shortcut(key, [known], [value], span(known, value))

    def _shortcut(
        self, subjects: Sequence[Node], values: Sequence[Node], body: Sequence[Node], at: range
    ) -> Shortcut:
        syntax = self._syntax
        compared = syntax.variables_in(subjects)
        for name, value in _bound(syntax, self._nodes):  # a key compares what it is made of
            if syntax.variables_in([name]) & compared:
                compared |= syntax.variables_in([value])
        bypasses = bool(compared.difference(syntax.constructors) & self._computed_with)
        return Shortcut(
            at, self._name or "a function", syntax.literals(values), self._answer(body), bypasses
        )

    @cached_property
    def _computed_with(self) -> frozenset[str]:
        """The names that the function does more with than compare, look up or complain about."""
        syntax, used = self._syntax, list[Node | None]()
        idle = {*_LOOKS_UP, *syntax.constructors, *syntax.equalities, *syntax.memberships}
        for node in walk(self._body, syntax.throws):
            if node.type in syntax.computations or text_of(part(node, "operator")) in _ARITHMETIC:
                used += [each for each in parts_of(node) if each != part(node, "body")]
            elif node.type in syntax.calls and syntax.last_name(node) not in idle:
                used += [*syntax.arguments(node), syntax.receiver(node)]
        return syntax.variables_in(used)

    def _answer(self, body: Sequence[Node]) -> frozenset[str]:
        value = (result := _result(self._syntax, body[-1])) and self._resolved(result)
        return (
            self._syntax.literals([value])
            if value and _is_literal(self._syntax, value)
            else frozenset()
        )

    def _resolved(self, node: Node) -> Node:
        node = self._syntax.bare(node)
        return (
            self._constants.get(text_of(node), node)
            if node.type in self._syntax.variables
            else node
        )
