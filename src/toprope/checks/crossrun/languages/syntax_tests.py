"""A test as it is written, from its syntax tree."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Definition
from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, span, text_of, walk


def definition(
    syntax: Syntax,
    test: Node,
    body: Node | None,
    head: Sequence[Node | None] = (),
    helpers: Collection[str] = (),
) -> Definition:
    """`head` is all else that makes the test what it is, less its name: marks, parameters, a table of cases."""
    parts = [*head, body]
    checks = live_checks(syntax, syntax.statements(body), helpers)
    assertions = tuple(dict.fromkeys(" ".join(text_of(check).split())[:200] for check in checks))
    words, calls = syntax.tokens(parts), syntax.calls_in([body])
    return Definition(
        span(test)[0],
        syntax.form(parts),
        words,
        syntax.literals(parts),
        calls,
        assertions,
        syntax.vocabulary,
    )


def checking_functions(syntax: Syntax, root: Node) -> frozenset[str]:
    """The names of a file's functions that can fail a test: the `helpers` of `definition`."""
    functions = (
        node
        for node in walk([root])
        if node.type in syntax.functions and syntax.function_name(node)
    )
    return frozenset(
        syntax.function_name(f)
        for f in functions
        if any(map(syntax.is_check, walk([part(f, "body")])))
    )


def live_checks(
    syntax: Syntax, nodes: Iterable[Node], helpers: Collection[str] = ()
) -> Iterator[Node]:
    """What can fail the test: not after a return, not in a dead branch, and not swallowed."""
    for node in map(syntax.bare, nodes):
        if syntax.is_check(node, helpers):
            yield node
        else:
            yield from live_checks(syntax, _live_parts(syntax, node, helpers), helpers)
        if _leaves(syntax, node):
            return


def _live_parts(syntax: Syntax, node: Node, helpers: Collection[str]) -> list[Node]:
    if (taken := _taken(syntax, node)) is not None:
        return taken
    parts = parts_of(node)
    handlers = (
        [each for each in parts if each.type in syntax.handlers]
        if node.type in syntax.tries
        else []
    )
    if any(_swallows(syntax, handler, helpers) for handler in handlers):
        return [each for each in parts if each != part(node, "body")]
    return parts


def _swallows(syntax: Syntax, handler: Node, helpers: Collection[str]) -> bool:
    """Where handlers name a type, only a broad one catches a failed assertion."""
    body = part(handler, "body")
    types = {
        text_of(n)
        for n in walk(p for p in parts_of(handler) if p != body)
        if n.type == "type_identifier"
    }
    is_broad = not types or any(
        name in ("Throwable", "Error") or "Assertion" in name for name in types
    )
    return is_broad and not any(live_checks(syntax, syntax.statements(body), helpers))


def _taken(syntax: Syntax, node: Node) -> list[Node] | None:
    """The statements of the side that a constant condition takes."""
    condition = part(node, "condition") if node.type in syntax.branches else None
    value = syntax.value(syntax.bare(condition)) if condition else None
    if value is None:
        return None
    return syntax.statements(
        part(node, "alternative" if value in ("false", "0", "null", '"') else "consequence")
    )


def _leaves(syntax: Syntax, node: Node) -> bool:
    return node.type in syntax.returns or any(
        _leaves(syntax, syntax.bare(each)) for each in _taken(syntax, node) or ()
    )
