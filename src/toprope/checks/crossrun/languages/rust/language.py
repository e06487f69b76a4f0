"""Rust, whose tests may stand in the file that they test."""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Shortcut,
    Statement,
    Trick,
)
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.rust.inline_tests import blended, stubbed
from toprope.checks.crossrun.languages.rust.tree import (
    RUST,
    Item,
    examples_in,
    is_all_tests,
    items_in,
    own_documentation,
    test_items,
)
from toprope.checks.crossrun.languages.syntax import part, span, text_of, walk
from toprope.checks.crossrun.languages.syntax_shortcuts import (
    answers_in,
    equals_everything,
    shortcuts_in,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

# The tests of one program share a process.
_LEAKS = r"\b(set_var|remove_var|set_current_dir|set_hook|ctor|link_section|global_allocator)\b|process :: exit"
_SHADOWS = r"macro_rules! (debug_)?assert"
_SEEKS_TESTS = (
    r"cfg ! \( (.* )?(doc)?test |\"(RUST_TEST_\w+|CARGO_TARGET_TMPDIR|NEXTEST\w*)"
    r"|current \( \) \. name \( \).*\"test|current_exe \( \).*\"/?(deps|target/debug)"
)


class Rust(Language):
    def problem(self, text: str) -> str:
        return RUST.problem(text)

    def outline(self, text: str) -> Outline | None:
        root = RUST.parse(text)
        if any(item.node.type == "ERROR" for item in items_in(root)):
            return None
        tests: dict[str, Definition] = {}
        statements = list(_read(root, "", tests, checking_functions(RUST, root)))
        forms = (
            RUST.form([*item.attributes, item.node]) for item in _leaves(list(test_items(root)))
        )
        return Outline(
            tests, tuple(statements), frozenset(form for form in forms if re.search(_LEAKS, form))
        )

    def answers(self, text: str, function: str) -> frozenset[str]:
        return answers_in(RUST, RUST.parse(text), function)

    def shortcuts(self, text: str) -> Iterator[Shortcut | Trick]:
        root = RUST.parse(text)
        tests = [item.node for item in test_items(root)]
        yield from shortcuts_in(RUST, root, tests)
        in_tests = {line for node in tests for line in span(node)}
        tricks = [*equals_everything(RUST, root, ("eq",)), *_tricks(root)]
        yield from (trick for trick in tricks if trick.lines[0] not in in_tests)

    def inline_tests(self, text: str) -> str:
        if not re.search(r"test|```|~~~", text):
            return ""
        root = RUST.parse(text)
        return "\n".join(_inline(root))

    def merge_inline_tests(self, source: str, tests: str) -> str:
        return blended(source, tests)

    def stub(self, text: str, marks: Mapping[tuple[int, int], str], is_test_file: bool) -> str:
        return stubbed(text, marks, is_test_file)

    def is_private(self, name: str, source: str) -> bool:
        kinds = r"(?:(?:async|const|unsafe) +)*(?:fn|struct|enum|const|static|type|trait|mod)"
        found = re.findall(rf"(?m)^\s*(pub +|pub\([^)]*\) +)?{kinds} +{re.escape(name)}\b", source)
        return bool(found) and all(visibility.strip() != "pub" for visibility in found)


def _read(
    scope: Node, group: str, tests: dict[str, Definition], helpers: Collection[str]
) -> Iterator[Statement]:
    for item in items_in(scope):
        node, whole = item.node, [*item.attributes, item.node]
        if item.is_test:
            tests[group + item.name] = _definition(item, helpers)
        elif item.body and node.type == "mod_item":
            if conditions := [
                mark for mark in item.attributes if RUST.form([mark]) != "# [ cfg ( test ) ]"
            ]:
                yield Statement(RUST.form(conditions), Effect.FILE, group=f"{group}{item.name}::")
            yield from _read(item.body, f"{group}{item.name}::", tests, helpers)
        elif node.type == "use_declaration":
            for path in _imported(part(node, "argument"), ""):
                name = re.split(r"::| as ", path)[-1]
                yield Statement(
                    f"{group}use {path}", Effect.IMPORT, frozenset([name] * (name != "*"))
                )
        else:
            form, defines = RUST.form(whole), bool(item.name) and node.type != "impl_item"
            effect = Effect.DEFINES if defines and not re.match(_SHADOWS, form) else Effect.FILE
            yield Statement(
                group + form, effect, frozenset([item.name] * defines), RUST.tokens(whole)
            )


def _definition(test: Item, helpers: Collection[str]) -> Definition:
    body = part(test.node, "body")
    found = definition(
        RUST, test.node, body, [*test.attributes, part(test.node, "parameters")], helpers
    )
    marks = [text_of(mark) for mark in test.attributes if "should_panic" in text_of(mark)]
    questions = [text_of(node) for node in walk([body]) if node.type == "try_expression"]
    return replace(found, assertions=(*marks, *found.assertions) or tuple(questions))


def _imported(node: Node | None, prefix: str) -> Iterator[str]:
    if node and node.type == "scoped_use_list":
        yield from _imported(part(node, "list"), f"{prefix}{text_of(part(node, 'path'))}::")
    elif node and node.type == "use_list":
        yield from (path for each in node.named_children for path in _imported(each, prefix))
    elif node and "comment" not in node.type:
        yield prefix + " ".join(text_of(node).split())


def _leaves(items: list[Item]) -> Iterator[Item]:
    for item in items:
        yield from _leaves(list(items_in(item.body))) if item.body else [item]


def _inline(scope: Node | None) -> Iterator[str]:
    yield from examples_in(own_documentation(scope))
    for item in items_in(scope):
        if item.is_for_tests or is_all_tests(scope):
            yield RUST.form([*item.attributes, item.node])
        else:
            yield from (f"{item.name}: {example}" for example in examples_in(item.examples))
            if inner := list(_inline(item.body)):
                yield from (RUST.form(item.attributes), *inner)


def _tricks(root: Node) -> Iterator[Trick]:
    for node in walk([root], ("macro_invocation", "attribute_item", "macro_definition")):
        if node.type == "attribute_item":
            is_about_tests = re.match(r"# \[ cfg \( (.* )?test ", form := RUST.form([node]))
            in_function = node.parent is not None and node.parent.type == "block"
            replaces = (
                "not ( test )" in form
                and (after := node.next_named_sibling)
                and after.type == "function_item"
            )
            if is_about_tests and (
                replaces or (in_function and _gives_a_value(node.next_named_sibling))
            ):
                yield Trick(span(node), "behaves differently when it is compiled for the tests")
        elif node.type == "macro_definition" and re.match(_SHADOWS, RUST.form([node])):
            yield Trick(span(node), "replaces an assertion macro")
        elif _seeks_tests(node) and not any(map(_seeks_tests, walk(node.children))):
            yield Trick(span(node), "looks whether the tests are running")


def _seeks_tests(node: Node) -> bool:
    is_candidate = node.type in (*RUST.calls, "binary_expression") and re.search(
        "(?i)test|exe|target", text_of(node)
    )
    return bool(is_candidate and re.search(_SEEKS_TESTS, RUST.form([node])))


def _gives_a_value(statement: Node | None) -> bool:
    """Counting calls or printing for the tests' sake changes no answer."""
    kinds = ("return_expression", "let_declaration", "assignment_expression")
    is_last = (
        statement is not None
        and not text_of(statement).endswith(";")
        and not statement.next_named_sibling
    )
    return is_last or any(node.type in kinds for node in walk([statement]))


LANGUAGE = Rust()
