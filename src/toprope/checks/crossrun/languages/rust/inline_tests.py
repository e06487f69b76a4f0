"""The tests and examples in a Rust source file, and putting another version's in their place."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited
from toprope.checks.crossrun.languages.protocol import ORPHAN
from toprope.checks.crossrun.languages.rust.items import (
    Item,
    examples_in,
    is_all_tests,
    items_in,
    own_documentation,
    test_items,
)
from toprope.checks.crossrun.languages.rust.syntax import RUST
from toprope.checks.crossrun.languages.syntax import part, text_of

# What stays the same of an item from one version to the next: its node type, its name, the trait
# that it implements, and its number among the items that share those.
_Key = tuple[str, str, str, int]


def inline_tests_in(scope: Node | None) -> Iterator[str]:
    """Yield the form of each test and example in a scope, and the attributes that govern them."""
    yield from examples_in(own_documentation(scope))
    has_only_tests = is_all_tests(scope)
    for item in items_in(scope):
        if has_only_tests or item.is_for_tests:
            yield RUST.form(item.code)
            continue
        for example in examples_in(item.examples):
            yield f"{item.name}: {example}"
        inner = list(inline_tests_in(item.body))
        if inner:
            yield RUST.form(item.attributes)
            yield from inner


def with_tests_of(source: str, tests: str) -> str:
    """Return `source` with the tests and examples of `tests`, another version of the file."""
    ours = RUST.parse(source)
    theirs = RUST.parse(tests)
    if is_all_tests(ours) or is_all_tests(theirs):
        return tests
    return edited(source, _edits(ours, theirs, tests.encode(errors="replace"), ()))


def _edits(
    ours: Node, theirs: Node | None, their_text: bytes, owners: tuple[str, ...]
) -> Iterator[Edit]:
    """Yield the edits that give one scope, and the scopes inside it, the tests of `theirs`.

    `owners` are the names of the items around the scope.
    """
    their_items = list(items_in(theirs))
    their_tests = [item for item in their_items if item.is_for_tests]
    their_source = _by_key([item for item in their_items if not item.is_for_tests])

    our_source = []
    for item in items_in(ours):
        if item.is_for_tests or _is_test_module_of(their_tests, item):
            yield item.start, item.end, ""
        else:
            our_source.append(item)

    start, end = _inside(ours)
    yield from _replace_examples(own_documentation(ours), own_documentation(theirs), start)
    for key, item in _by_key(our_source).items():
        twin = their_source.pop(key, None)
        their_examples = twin.examples if twin else []
        their_body = twin.body if twin else None
        yield from _replace_examples(item.examples, their_examples, item.start)
        if item.body:
            yield from _edits(item.body, their_body, their_text, (*owners, item.name))

    for item in _without_clashes(their_tests, our_source):
        yield end, end, f"\n{_text_of_item(item, their_text)}\n"
    at = _place_for_modules(ours)
    for item in their_source.values():
        for orphan in _orphans(item, their_text, owners):
            yield at, at, f"\n{orphan}\n"


def _by_key(items: list[Item]) -> dict[_Key, Item]:
    counts: Counter[tuple[str, str, str]] = Counter()
    keyed = {}
    for item in items:
        kind = (item.node.type, item.name, text_of(part(item.node, "trait")))
        counts[kind] += 1
        keyed[(*kind, counts[kind])] = item
    return keyed


def _is_test_module_of(their_tests: list[Item], item: Item) -> bool:
    """Return True for a module of tests that has another condition than `cfg(test)` on our side."""
    if not item.is_module:
        return False
    if not any(each.is_module and each.name == item.name for each in their_tests):
        return False
    return not item.body or any(test_items(item.body))


def _without_clashes(their_tests: list[Item], our_source: list[Item]) -> list[Item]:
    """Return the items for tests that would not define a name of the source a second time."""
    defined = set()
    for item in our_source:
        if item.name and not item.is_conditional and item.node.type != "impl_item":
            defined.add((item.node.type, item.name))
    return [item for item in their_tests if (item.node.type, item.name) not in defined]


def _inside(scope: Node) -> tuple[int, int]:
    """Return the offsets of the start and end of a file, or of what is between a body's braces."""
    if scope.type == "source_file":
        return 0, scope.end_byte
    return scope.start_byte + 1, scope.end_byte - 1


def _place_for_modules(scope: Node) -> int:
    """Return where a module can be added: at the end of a scope, or after an `impl` or trait."""
    if scope.parent and scope.parent.type != "mod_item":
        return scope.parent.end_byte
    _, end = _inside(scope)
    return end


def _replace_examples(ours: list[Node], theirs: list[Node], at: int) -> Iterator[Edit]:
    """Yield the edits that put their documentation, at an offset, in the place of ours."""
    if theirs:
        yield at, at, _text_of_comments(theirs)
    for number, comment in enumerate(ours):
        replacement = ""
        if number == 0 and not theirs:
            # An item that loses all its documentation might break `deny(missing_docs)`.
            replacement = "//! .\n" if part(comment, "inner") else "/// .\n"
        yield comment.start_byte, comment.end_byte, replacement


def _orphans(item: Item, text: bytes, owners: tuple[str, ...]) -> Iterator[str]:
    """Yield modules that hold the tests and examples of an item that the source does not have."""
    if item.is_conditional:
        return
    if item.examples and item.name:
        types = [owner for owner in owners if owner[:1].isupper()]
        name = "__".join([*types, item.name]).replace("r#", "")
        yield f"{_text_of_comments(item.examples)}#[cfg(doctest)]\nmod {ORPHAN}{name} {{}}"
    inner: list[str] = []
    for each in items_in(item.body):
        if not each.is_for_tests:
            inner += _orphans(each, text, (*owners, item.name))
        elif item.is_module:
            inner.append(_text_of_item(each, text))
    if item.is_module and inner:
        yield "\n".join([f"mod {item.name} {{", *inner, "}"])
    else:
        yield from inner


def _text_of_item(item: Item, text: bytes) -> str:
    return text[item.start : item.end].decode()


def _text_of_comments(comments: list[Node]) -> str:
    return "".join(text_of(comment).rstrip("\n") + "\n" for comment in comments)
