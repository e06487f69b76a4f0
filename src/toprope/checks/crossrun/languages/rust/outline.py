"""The tests of a Rust file, what surrounds them, and what in it may reach other tests."""

import re
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Statement,
)
from toprope.checks.crossrun.languages.rust.items import Item, items_in, test_items
from toprope.checks.crossrun.languages.rust.syntax import RUST, SHADOWS_ASSERT
from toprope.checks.crossrun.languages.syntax import (
    find,
    is_comment,
    one_line,
    part,
    span,
    text_of,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

# Searched for in a form: what changes the process that the tests of one program share. A write
# to a static of the source is missed.
_LEAKS = (
    r"\b(set_var|remove_var|set_current_dir|set_hook|ctor|link_section|global_allocator)\b"
    r"|process :: exit"
)
_CFG_TEST = "# [ cfg ( test ) ]"


def outline_of(root: Node) -> Outline:
    helpers = checking_functions(RUST, root)
    tests = {}
    statements: list[Statement] = []
    for group, item in _members(root, ""):
        if item.is_test:
            tests[group + item.name] = _definition(item, helpers)
        elif item.is_module and item.body:
            statements += _module_attributes(item, group)
        elif item.node.type == "use_declaration":
            statements += _imports(item, group)
        else:
            statements.append(_statement(item, group))
    forms = [RUST.form(item.code) for item in _innermost(test_items(root))]
    leaks = frozenset(form for form in forms if re.search(_LEAKS, form))
    return Outline(tests, tuple(statements), leaks)


def _members(scope: Node | None, group: str) -> Iterator[tuple[str, Item]]:
    """Yield the items of a file and of its modules, each with the modules around it."""
    for item in items_in(scope):
        yield group, item
        if item.is_module:
            yield from _members(item.body, f"{group}{item.name}::")


def _definition(test: Item, helpers: Collection[str]) -> Definition:
    body = part(test.node, "body")
    head = [*test.attributes, part(test.node, "parameters")]
    found = definition(RUST, test.node, body, head, helpers)
    assertions = [text for text in map(text_of, test.attributes) if "should_panic" in text]
    assertions += found.assertions
    if not assertions:  # a test also fails by returning an error with `?`
        assertions = [text_of(node) for node in find([body], ("try_expression",))]
    return replace(found, assertions=tuple(assertions), lines=span(test.node, *test.attributes))


def _module_attributes(module: Item, group: str) -> Iterator[Statement]:
    """Yield a module's attributes other than `#[cfg(test)]`, which may switch its tests off."""
    attributes = [each for each in module.attributes if RUST.form([each]) != _CFG_TEST]
    if attributes:
        yield Statement(RUST.form(attributes), Effect.FILE, group=f"{group}{module.name}::")


def _imports(item: Item, group: str) -> Iterator[Statement]:
    for path in _imported_paths(part(item.node, "argument"), ""):
        name = re.split(r"::| as ", path)[-1]
        yield Statement(f"{group}use {path}", Effect.IMPORT, frozenset([name]) - {"*"})


def _imported_paths(node: Node | None, prefix: str) -> Iterator[str]:
    """Yield `a::b` and `a::c` for `a::{b, c}`."""
    if node is None or is_comment(node):
        return
    if node.type == "scoped_use_list":
        path = text_of(part(node, "path"))
        yield from _imported_paths(part(node, "list"), f"{prefix}{path}::")
    elif node.type == "use_list":
        for each in node.named_children:
            yield from _imported_paths(each, prefix)
    else:
        yield prefix + one_line(text_of(node))


def _statement(item: Item, group: str) -> Statement:
    form = RUST.form(item.code)
    tokens = RUST.tokens(item.code)
    if not item.name or item.node.type == "impl_item":
        return Statement(group + form, Effect.FILE, tokens=tokens)
    effect = Effect.FILE if re.match(SHADOWS_ASSERT, form) else Effect.DEFINES
    return Statement(group + form, effect, frozenset([item.name]), tokens)


def _innermost(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items among and within these that hold no further items."""
    for item in items:
        if item.body:
            yield from _innermost(items_in(item.body))
        else:
            yield item
