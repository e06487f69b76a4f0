"""The examples of a spec file, what surrounds them, and what in it may reach other files."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement
from toprope.checks.crossrun.languages.ruby.examples import (
    HOOK,
    LET,
    SHARED_GROUP,
    Written,
    description_of,
    written_in,
)
from toprope.checks.crossrun.languages.ruby.syntax import RUBY, body_of, method_of
from toprope.checks.crossrun.languages.syntax import part, parts_of, text_of, walk
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

REQUIRES = ("require", "require_relative")
_FOCUSED = r"f(it|its|specify|example|scenario|describe|context|feature)|focus"
# Methods that change a class or module for good. RSpec undoes its own stubs after each example.
_PATCHES = (
    r"(class|module|instance)_(eval|exec)|define(_singleton)?_method|alias_method|prepend|include"
    r"|extend|const_set|remove_(const|method)|undef_method|(instance|class)_variable_set"
    r"|send|__send__|configure|configuration|define|world"
)
_EXITS = ("exit", "exit!", "abort", "at_exit")


class Outliner:
    def __init__(self, root: Node) -> None:
        self._root = root
        self._written = {each.call: each for each in written_in(root)}
        self._helpers = checking_functions(RUBY, root)

    def outline(self) -> Outline:
        examples = [each for each in self._written.values() if not each.is_group]
        bodies = Counter(RUBY.form([body_of(each.call)]) for each in examples)
        tests = {}
        for example in examples:
            test = self._definition(example)
            has_twin = bodies[RUBY.form([body_of(example.call)])] > 1
            if has_twin or not _calls_source(test):
                test = _with_set_up(test, example)
            tests[example.name] = test
        statements = tuple(self._statements(parts_of(self._root), ""))
        return Outline(tests, statements, frozenset(self._leaks()))

    def _definition(self, example: Written) -> Definition:
        call = example.call
        head = [*_metadata(call), *_tables(call), *_trailing_heredocs(call)]
        if method_of(call).endswith("its"):
            head += description_of(call)
        test = definition(RUBY, call, body_of(call), head, self._helpers)
        mark = re.sub(r"(it|specify|example|scenario)$", "", method_of(call))
        return replace(test, form=f"{mark} {test.form}")

    def _statements(self, nodes: list[Node], group: str) -> Iterator[Statement]:
        for node in nodes:
            written = self._written.get(node)
            if written and written.is_group:
                head = f"{method_of(node)} {written.name} {RUBY.form(_metadata(node))}"
                yield Statement(head, Effect.DEFINES, group=group)
                yield from self._statements(parts_of(body_of(node)), f"{written.name}::")
            elif written:
                continue
            elif self._is_loop_of_examples(node):  # each of them has the table in its own form
                yield from self._statements(parts_of(body_of(node)), group)
            elif node.type != "heredoc_body":
                yield _statement(node, group)

    def _is_loop_of_examples(self, node: Node) -> bool:
        if not part(node, "receiver"):
            return False
        return any(each in self._written for each in parts_of(body_of(node)))

    def _leaks(self) -> Iterator[str]:
        for written in self._written.values():
            method = method_of(written.call)
            if re.fullmatch(_FOCUSED, method) or '"focus' in RUBY.literals(_metadata(written.call)):
                yield f"focus {written.name}"
            if not written.group and re.fullmatch(SHARED_GROUP, method):
                yield f"shared {written.name}"  # it replaces another file's of that name
        for node in parts_of(self._root):
            if node.type in RUBY.functions or method_of(node) in ("include", "extend"):
                yield RUBY.form([node])  # at the top, these change every object
        for node in walk([self._root]):
            target = part(node, "left")
            if node.type == "assignment" and target and target.type == "constant":
                yield f"constant {text_of(target)}"  # even in a group, a constant is global
            elif _changes_shared_state(node):
                yield RUBY.form([node])


def _statement(node: Node, group: str) -> Statement:
    whole = [node, *_trailing_heredocs(node)]
    form = RUBY.form(whole)
    method = method_of(node)
    if method in REQUIRES:
        return Statement(form, Effect.IMPORT, group=group)
    binds = _bound_by(node)
    effect = Effect.FILE
    if binds and not method.endswith("!"):  # `let!` runs before every example
        effect = Effect.DEFINES
    return Statement(form, effect, binds, RUBY.tokens(whole), group)


def _bound_by(node: Node) -> frozenset[str]:
    if node.type in (*RUBY.functions, "class", "module"):
        return frozenset([RUBY.last_name(part(node, "name"))])
    if node.type == "assignment":
        target = part(node, "left")
        if target and target.type in RUBY.names:
            return frozenset([text_of(target)])
    method = method_of(node)
    if not re.fullmatch(LET, method):
        return frozenset()
    names = {name.removeprefix('"') for name in RUBY.literals(RUBY.arguments(node))}
    if method.startswith("subject"):
        names |= {"subject", "is_expected", "should", "should_not"}
    return frozenset(names)


def _calls_source(test: Definition) -> bool:
    names = test.calls - test.vocabulary.built_ins
    return any(not re.match(test.vocabulary.assertion_call, name) for name in names)


def _with_set_up(test: Definition, example: Written) -> Definition:
    """Add the words of the group's set-up, which is all that tells such an example from others."""
    if not example.group:
        return test
    set_up = []
    for node in parts_of(body_of(example.group.call)):
        if re.fullmatch(f"{HOOK}|{LET}", method_of(node)):
            set_up.append(body_of(node))
    return replace(
        test,
        tokens=test.tokens | RUBY.tokens(set_up),
        literals=test.literals | RUBY.literals(set_up),
        calls=test.calls | RUBY.calls_in(set_up),
    )


def _metadata(call: Node) -> list[Node]:
    return RUBY.arguments(call)[len(description_of(call)) :]


def _tables(example: Node) -> Iterator[Node]:
    """Yield what the loops around an example run over."""
    node = example.parent
    while node:
        table = part(node, "receiver")
        if table and text_of(table).removeprefix("::") != "RSpec":
            yield table
        node = node.parent


def _trailing_heredocs(statement: Node) -> Iterator[Node]:
    """Yield the text of heredocs that a statement opens on its last line. It stands after it."""
    node = statement.next_named_sibling
    while node and node.type == "heredoc_body":
        yield node
        node = node.next_named_sibling


def _changes_shared_state(node: Node) -> bool:
    if not node.is_named:
        return False
    if node.type in ("class", "module"):  # it may reopen one of the source
        return True
    if node.type in ("assignment", "operator_assignment"):
        return _is_global(part(node, "left"))
    method = method_of(node)
    if node.type == "call" and re.fullmatch(_PATCHES, method):
        return _is_global(part(node, "receiver"))
    return method in _EXITS and not part(node, "receiver")


def _is_global(node: Node | None) -> bool:
    """Return True if an expression starts from a constant or a global, and makes no new object."""
    while node:
        if node.type in ("constant", "scope_resolution", "global_variable"):
            return True
        if method_of(node) == "described_class":
            return True
        if method_of(node) == "new":
            return False
        node = part(node, "receiver", "object")
    return False
