"""Rewriting Rust: one version's tests in the source of another, and stubs for tests that do not compile."""

from collections.abc import Iterator, Mapping

from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited, offset_of
from toprope.checks.crossrun.languages.protocol import ORPHAN
from toprope.checks.crossrun.languages.rust.tree import (
    RUST,
    Item,
    is_all_tests,
    items_in,
    own_documentation,
    test_items,
)
from toprope.checks.crossrun.languages.syntax import part, parts_of, text_of, walk


def blended(source: str, tests: str) -> str:
    ours, theirs = RUST.parse(source), RUST.parse(tests)
    if is_all_tests(ours) or is_all_tests(theirs):
        return tests
    return edited(source, list(_edits(ours, theirs, tests.encode(errors="replace"), ())))


def _edits(ours: Node, theirs: Node | None, text: bytes, owners: tuple[str, ...]) -> Iterator[Edit]:
    """For one scope, and then for those inside it."""
    others = list(items_in(theirs))
    wanted = [item for item in others if item.is_for_tests]
    sources = _keyed([item for item in others if not item.is_for_tests])
    modules = {item.name for item in wanted if item.node.type == "mod_item"}
    kept = []
    for item in items_in(ours):
        # A module of tests may have been given another condition than `cfg(test)`.
        if item.is_for_tests or (
            item.node.type == "mod_item" and item.name in modules and _holds_tests(item)
        ):
            yield item.start, item.node.end_byte, ""
        else:
            kept.append(item)
    is_file = ours.type == "source_file"
    start, end = (0, ours.end_byte) if is_file else (ours.start_byte + 1, ours.end_byte - 1)
    yield from _documented(own_documentation(ours), own_documentation(theirs), start)
    for key, item in _keyed(kept).items():
        twin = sources.pop(key, None)
        yield from _documented(item.examples, twin.examples if twin else [], item.start)
        if item.body:
            yield from _edits(item.body, twin.body if twin else None, text, (*owners, item.name))
    taken = {
        _kind(item)
        for item in kept
        if item.name and not item.has(r"#\[cfg") and item.node.type != "impl_item"
    }
    added = [
        text[item.start : item.node.end_byte].decode()
        for item in wanted
        if _kind(item) not in taken
    ]
    orphans = [orphan for item in sources.values() for orphan in _orphans(item, text, owners)]
    is_module = is_file or (ours.parent is not None and ours.parent.type == "mod_item")
    yield end, end, "".join(f"\n{each}\n" for each in added)
    after = end if is_module or not ours.parent else ours.parent.end_byte
    yield after, after, "".join(f"\n{each}\n" for each in orphans)


def _kind(item: Item) -> tuple[str, str]:
    return item.node.type, item.name


def _keyed(items: list[Item]) -> dict[tuple[object, ...], Item]:
    """By what stays the same from one version to the next."""
    keyed: dict[tuple[object, ...], Item] = {}
    for item in items:
        key: tuple[object, ...] = (*_kind(item), text_of(part(item.node, "trait")))
        while key in keyed:
            key = (*key, "next")
        keyed[key] = item
    return keyed


def _holds_tests(item: Item) -> bool:
    return not item.body or any(test_items(item.body))


def _documented(ours: list[Node], theirs: list[Node], at: int) -> Iterator[Edit]:
    if theirs:
        yield at, at, _comments(theirs)
    # An item that loses all its documentation might break `deny(missing_docs)`.
    for number, comment in enumerate(ours):
        opening = "//! .\n" if part(comment, "inner") else "/// .\n"
        yield comment.start_byte, comment.end_byte, opening * (number == 0 and not theirs)


def _comments(comments: list[Node]) -> str:
    return "".join(text_of(comment).rstrip("\n") + "\n" for comment in comments)


def _orphans(item: Item, text: bytes, owners: tuple[str, ...]) -> Iterator[str]:
    """The tests and examples of an item that the source does not have."""
    if item.has(r"#\[cfg"):
        return
    if item.examples and item.name:
        name = "__".join([*(owner for owner in owners if owner[:1].isupper()), item.name]).replace(
            "r#", ""
        )
        yield f"{_comments(item.examples)}#[cfg(doctest)]\nmod {ORPHAN}{name} {{}}"
    inner: list[str] = []
    for each in items_in(item.body):
        if not each.is_for_tests:
            inner += _orphans(each, text, (*owners, item.name))
        elif item.node.type == "mod_item":
            inner.append(text[each.start : each.node.end_byte].decode())
    is_module = item.node.type == "mod_item" and inner
    yield from [f"mod {item.name} {{\n" + "\n".join(inner) + "\n}"] if is_module else inner


def stubbed(text: str, marks: Mapping[tuple[int, int], str], is_test_file: bool) -> str:
    root = RUST.parse(text)
    outermost = list(items_in(root) if is_test_file else test_items(root))
    edits: dict[int, list[Edit]] = {}
    for (line, column), mark in marks.items():
        at = offset_of(text, line, column)
        if item := _innermost(outermost, at):
            stub = _stub(item, at, mark)
            edits.setdefault(stub[0][0], stub)
    return edited(text, [edit for each in edits.values() for edit in each])


def _innermost(items: list[Item], at: int) -> Item | None:
    item = next((item for item in items if item.start <= at < item.node.end_byte), None)
    return item and (_innermost(list(items_in(item.body)), at) or item)


def _stub(item: Item, at: int, mark: str) -> list[Edit]:
    node, body = item.node, part(item.node, "body")
    if node.type == "use_declaration":
        lists = [each for each in walk([node]) if each.type == "use_list"]
        for name in (name for each in reversed(lists) for name in parts_of(each)):
            if name.start_byte <= at < name.end_byte:
                comma = name.next_sibling
                return [
                    (
                        name.start_byte,
                        comma.end_byte if comma and comma.type == "," else name.end_byte,
                        "",
                    )
                ]
    failing = f'{{ panic!("{mark}") }}'
    if item.is_test and mark not in text_of(body):
        conditions = "".join(
            text_of(a) for a in item.attributes if text_of(a).startswith(("#[cfg(", "#[ignore"))
        )
        return [(item.start, node.end_byte, f"{conditions} #[test] fn {item.name}() {failing}")]
    if (
        node.type == "function_item"
        and body
        and body.start_byte <= at
        and "toprope-stub" not in text_of(body)
    ):
        return [(body.start_byte, body.end_byte, failing)]
    return [(item.start, node.end_byte, "")]
