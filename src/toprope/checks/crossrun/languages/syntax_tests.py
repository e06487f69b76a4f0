"""A test as it is written, from its syntax tree."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Definition, Step
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    find,
    one_line,
    part,
    parts_of,
    span,
    text_of,
    walk,
)

_LONGEST_ASSERTION = 200  # characters
_FALSY = ("false", "0", "null", '"')  # as `literal` spells them


def definition(
    syntax: Syntax,
    test: Node,
    body: Node | None,
    head: Sequence[Node | None] = (),
    helpers: Collection[str] = (),
) -> Definition:
    """Return the definition of a test.

    `head` is what makes the test besides its name and body: marks, parameters, a table of cases.
    `helpers` are the file's `checking_functions`.
    """
    parts = [*head, body]
    checks = _live_checks(syntax, syntax.statements(body), helpers)
    assertions = [as_assertion(text_of(check)) for check in checks]
    return Definition(
        line=span(test)[0],
        lines=span(test),
        form=syntax.form(parts),
        tokens=syntax.tokens(parts),
        literals=syntax.literals(parts),
        calls=syntax.calls_in([body]),
        assertions=tuple(dict.fromkeys(assertions)),
        vocabulary=syntax.vocabulary,
        steps=partial(_steps, syntax, body, helpers),
    )


def _steps(syntax: Syntax, body: Node | None, helpers: Collection[str]) -> list[Step]:
    steps = []
    for node in syntax.statements(body):
        is_assertion = syntax.is_check(syntax.bare(node), helpers)
        steps.append(Step(syntax.form([node]), syntax.tokens([node]), is_assertion))
    return steps


def as_assertion(code: str) -> str:
    """Return code as `Definition.assertions` has it: on one line, and not too long to show."""
    return one_line(code)[:_LONGEST_ASSERTION]


def checking_functions(syntax: Syntax, root: Node) -> frozenset[str]:
    """Return the names of a file's functions that have a check in them, reached or not."""
    names = set()
    for function in find([root], syntax.functions):
        name = syntax.function_name(function)
        if name and any(map(syntax.is_check, walk([part(function, "body")]))):
            names.add(name)
    return frozenset(names)


def _live_checks(syntax: Syntax, nodes: Iterable[Node], helpers: Collection[str]) -> Iterator[Node]:
    """Yield the checks that are not after a return, in a dead branch, or swallowed.

    Only a literal condition is known to kill a branch, so it errs towards too many.
    """
    for node in map(syntax.bare, nodes):
        if syntax.is_check(node, helpers):
            yield node
        else:
            yield from _live_checks(syntax, _live_parts(syntax, node, helpers), helpers)
        if _always_returns(syntax, node):
            return


def _live_parts(syntax: Syntax, node: Node, helpers: Collection[str]) -> list[Node]:
    """Return the parts of a node that run, and whose failure would be seen."""
    taken = _side_taken(syntax, node)
    if taken is not None:
        return taken
    parts = parts_of(node)
    if node.type in syntax.tries:
        handlers = [each for each in parts if each.type in syntax.handlers]
        if any(_swallows(syntax, handler, helpers) for handler in handlers):
            return [each for each in parts if each != part(node, "body")]
    return parts


def _swallows(syntax: Syntax, handler: Node, helpers: Collection[str]) -> bool:
    """Return True if a handler catches a failed assertion, and cannot fail the test itself."""
    body = part(handler, "body")
    head = [each for each in parts_of(handler) if each != body]
    caught = [text_of(node) for node in find(head, ("type_identifier",))]
    if caught and not any(map(_covers_assertions, caught)):
        return False
    return not any(_live_checks(syntax, syntax.statements(body), helpers))


def _covers_assertions(exception: str) -> bool:
    return exception in ("Throwable", "Error") or "Assertion" in exception


def _side_taken(syntax: Syntax, node: Node) -> list[Node] | None:
    """Return the statements that a branch on a literal runs, and None for any other node."""
    if node.type not in syntax.branches:
        return None
    condition = part(node, "condition")
    if condition is None:
        return None
    value = syntax.value(syntax.bare(condition))
    if value is None:
        return None
    if value in _FALSY:
        return syntax.statements(part(node, "alternative"))
    return syntax.statements(part(node, "consequence", "body"))  # a trailing `if` has a body


def _always_returns(syntax: Syntax, node: Node) -> bool:
    if node.type in syntax.returns:
        return True
    taken = _side_taken(syntax, node) or []
    return any(_always_returns(syntax, syntax.bare(each)) for each in taken)
