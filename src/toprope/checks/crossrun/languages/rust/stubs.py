"""Stubs for Rust tests that do not compile, so that the others can run."""

from collections.abc import Iterable

from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited, offset_of
from toprope.checks.crossrun.languages.protocol import STUB, Marks
from toprope.checks.crossrun.languages.rust.items import Item, items_in, test_items
from toprope.checks.crossrun.languages.rust.syntax import RUST
from toprope.checks.crossrun.languages.syntax import (
    find,
    part,
    parts_of,
    text_of,
)


def stubbed(text: str, marks: Marks, is_test_file: bool) -> str:
    root = RUST.parse(text)
    items = list(items_in(root) if is_test_file else test_items(root))
    edits: dict[int, Edit] = {}
    for (line, column), mark in marks.items():
        at = offset_of(text, line, column)
        item = _item_at(items, at)
        if item:
            edit = _stub(item, at, mark)
            start, _, _ = edit
            edits.setdefault(start, edit)
    return edited(text, edits.values())


def _item_at(items: Iterable[Item], at: int) -> Item | None:
    """Return the innermost item around an offset."""
    for item in items:
        if item.start <= at < item.end:
            return _item_at(items_in(item.body), at) or item
    return None


def _stub(item: Item, at: int, mark: str) -> Edit:
    """Make a test or a function's body fail with the mark. Remove anything else."""
    removal = (item.start, item.end, "")
    if item.node.type == "use_declaration":
        return _removal_from_list(item.node, at) or removal

    body = part(item.node, "body")
    failing = f'{{ panic!("{mark}") }}'
    if item.is_test and mark not in text_of(body):
        attributes = map(text_of, item.attributes)
        kept = "".join(each for each in attributes if each.startswith(("#[cfg(", "#[ignore")))
        return item.start, item.end, f"{kept} #[test] fn {item.name}() {failing}"
    if item.node.type != "function_item" or body is None:
        return removal
    if at < body.start_byte or STUB in text_of(body):
        return removal
    return body.start_byte, body.end_byte, failing


def _removal_from_list(declaration: Node, at: int) -> Edit | None:
    """Remove the one name at an offset from `use a::{b, c}`, with its comma."""
    for names in reversed(find([declaration], ("use_list",))):  # inner lists first
        for name in parts_of(names):
            if name.start_byte <= at < name.end_byte:
                after = name.next_sibling
                last = after if after and after.type == "," else name
                return name.start_byte, last.end_byte, ""
    return None
