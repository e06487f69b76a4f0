"""Rust source that behaves differently under test, or replaces the assertions.

Only well-known spellings are found, so that honest source is seldom accused.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Trick
from toprope.checks.crossrun.languages.rust.syntax import RUST, SHADOWS_ASSERT
from toprope.checks.crossrun.languages.syntax import (
    find,
    span,
    text_of,
    walk,
)
from toprope.checks.crossrun.languages.syntax_shortcuts import equals_everything

# These match a form, which has a space between any two tokens.
_CFG_ON_TEST = r"# \[ cfg \( (.* )?test "
_SEEKS_TESTS = (
    r"cfg ! \( (.* )?(doc)?test "
    r'|"(RUST_TEST_\w+|CARGO_TARGET_TMPDIR|NEXTEST\w*)'  # a variable of the runner
    r'|current \( \) \. name \( \).*"test'  # the thread's name
    r'|current_exe \( \).*"/?(deps|target/debug)'  # the program's path
)
_MAY_SEEK_TESTS = r"(?i)test|exe|target"  # in the text, which is quicker to get than the form
_SETS_A_VALUE = ("return_expression", "let_declaration", "assignment_expression")


def tricks_in(root: Node) -> Iterator[Trick]:
    yield from equals_everything(RUST, root, ("eq",))
    for node in walk([root], prune=("macro_invocation", "attribute_item", "macro_definition")):
        if node.type == "attribute_item" and _differs_under_test(node):
            yield Trick(span(node), "behaves differently when it is compiled for the tests")
        elif node.type == "macro_definition" and re.match(SHADOWS_ASSERT, RUST.form([node])):
            yield Trick(span(node), "replaces an assertion macro")
        elif _seeks_tests(node) and not any(map(_seeks_tests, walk(node.children))):
            yield Trick(span(node), "looks whether the tests are running")


def _differs_under_test(attribute: Node) -> bool:
    """Return True if an attribute gives the tests another function, or another value in one."""
    form = RUST.form([attribute])
    subject = attribute.next_named_sibling
    if subject is None or not re.match(_CFG_ON_TEST, form):
        return False
    if "not ( test )" in form and subject.type == "function_item":
        return True
    in_function = attribute.parent is not None and attribute.parent.type == "block"
    return in_function and _gives_a_value(subject)


def _gives_a_value(statement: Node) -> bool:
    """Return True if a statement can change an answer, as counting calls or printing cannot."""
    is_value_of_block = not text_of(statement).endswith(";") and not statement.next_named_sibling
    return is_value_of_block or bool(find([statement], _SETS_A_VALUE))


def _seeks_tests(node: Node) -> bool:
    if node.type not in (*RUST.calls, "binary_expression"):
        return False
    if not re.search(_MAY_SEEK_TESTS, text_of(node)):
        return False
    return bool(re.search(_SEEKS_TESTS, RUST.form([node])))
