"""The tests of a JavaScript file, what surrounds them, and what in it may reach other tests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript.syntax import DECLARATIONS, JavaScriptSyntax
from toprope.checks.crossrun.languages.javascript.titles import Titles, Written
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline, Statement
from toprope.checks.crossrun.languages.syntax import part, parts_of, text_of, walk
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

_GLOBALS = {
    "global",
    "globalThis",
    "window",
    "process",
    "require",
    "Object",
    "Array",
    "Math",
    "Number",
    "JSON",
    "Date",
}
_PATCHES = r"(un|do)?[mM]ock|spyOn|stub\w*|method|getter|module|replace\w*|extend|register\w*|use|useFakeTimers"
_PATCHERS = {"jest", "vi", "mock", "sinon", "td", "expect", "chai", "module", "Module"}
_MUTATORS = {
    "assign",
    "defineProperty",
    "defineProperties",
    "setPrototypeOf",
    "set",
    "push",
    "add",
    "delete",
    "clear",
}
_HOOKS = {"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"}
_HARMLESS_CALLS = {
    "Map",
    "Set",
    "Date",
    "URL",
    "RegExp",
    "Symbol",
    "freeze",
    "join",
    "resolve",
    "dirname",
    "fn",
}
_LOADERS = {"require", "import"}


class Outliner:
    def __init__(self, syntax: JavaScriptSyntax, root: Node) -> None:
        self._syntax, self._root = syntax, root
        self._written = {each.call: each for each in Titles(syntax, root).written}
        self._helpers = checking_functions(syntax, root)
        self._imported = {
            each.local for statement in parts_of(root) for each in syntax.imports(statement)
        }

    def outline(self) -> Outline:
        tests: dict[str, Definition] = {}
        for test in (each for each in self._written.values() if not each.is_group):
            new = self._definition(test)
            tests[test.name] = _merged(tests[test.name], new) if test.name in tests else new
        patches = [self._syntax.form([node]) for node in walk([self._root]) if self._patches(node)]
        # Mocha runs a hook that stands in no group around the tests of every file.
        hooks = [
            each
            for each in parts_of(self._root)
            if _HOOKS.intersection(self._syntax.chain(each)[:1])
        ]
        focused = [each for each in self._written.values() if self._is_focused(each)]
        reaching = sorted({*patches, *(f"only {each.name}" for each in focused)})
        statements = [
            *self._statements(parts_of(self._root), ""),
            *(Statement(f, Effect.FILE) for f in reaching),
        ]
        return Outline(
            tests,
            tuple(statements),
            frozenset([*reaching, *(self._syntax.form([h]) for h in hooks)]),
        )

    def _definition(self, test: Written) -> Definition:
        syntax = self._syntax
        callee, arguments = part(test.call, "function"), syntax.arguments(test.call)
        head: list[Node | None] = [each for each in arguments[1:] if each != test.function]
        head += [part(test.function, "parameters", "parameter"), *self._tables(test.call)]
        found = definition(syntax, test.call, test.body, head, self._helpers)
        marks = [name for name in syntax.chain(callee) if name not in ("test", "it")]
        return replace(found, form=f"{marks} {found.form}")

    def _tables(self, call: Node) -> Iterator[Node | None]:
        """The cases that a test is run for: those of `each`, and of the loops and groups around it."""
        node: Node | None = call
        while node:
            callee = part(node, "function") if node.type == "call_expression" else None
            if callee and callee.type == "call_expression":
                yield part(callee, "arguments")
            elif callee and self._syntax.last_name(node) in ("forEach", "map"):
                yield self._syntax.receiver(node)
            elif node.type == "for_in_statement":
                yield part(node, "right")
            node = node.parent

    def _statements(self, nodes: list[Node], group: str) -> Iterator[Statement]:
        syntax = self._syntax
        for node in nodes:
            if written := self._written.get(syntax.bare(node)):
                yield from self._group(written, group) if written.is_group else ()
            elif imports := list(syntax.imports(node)):
                for each in imports:
                    yield Statement(str(each), Effect.IMPORT, frozenset([each.local]), group=group)
            elif syntax.bare(node).type not in ("string", "empty_statement", "hash_bang_line"):
                binds = self._binds(part(node, "declaration") or node)
                effect = Effect.DEFINES if binds and not self._acts(node) else Effect.FILE
                yield Statement(syntax.form([node]), effect, binds, syntax.tokens([node]), group)

    def _group(self, group: Written, outer: str) -> Iterator[Statement]:
        options = [
            each for each in self._syntax.arguments(group.call)[1:] if each != group.function
        ]
        form = f"{group.name} {self._syntax.form([part(group.call, 'function'), *options])}"
        yield Statement(form, Effect.DEFINES, group=outer)
        yield from self._statements(self._syntax.statements(group.body), f"{group.name}::")

    def _binds(self, node: Node) -> frozenset[str]:
        if node.type in DECLARATIONS:
            return self._syntax.variables_in(part(each, "name") for each in parts_of(node))
        return frozenset(
            [text_of(part(node, "name"))] if node.type.endswith("_declaration") else ()
        )

    def _acts(self, node: Node) -> bool:
        """Whether running this may do more than bind names."""
        inner = list(walk([node], self._syntax.functions))
        calls = {self._syntax.last_name(each) for each in inner if each.type in self._syntax.calls}
        return bool(calls - _HARMLESS_CALLS) or any(
            each.type == "assignment_expression" for each in inner
        )

    def _is_focused(self, written: Written) -> bool:
        names = self._syntax.chain(written.call)
        options = self._syntax.tokens(
            each for each in self._syntax.arguments(written.call) if each.type == "object"
        )
        return "only" in (*names, *options) or names[0] in ("fit", "fdescribe")

    def _patches(self, node: Node) -> bool:
        syntax = self._syntax
        if node.type in ("assignment_expression", "augmented_assignment_expression"):
            target = part(node, "left")
            return bool(target and target.type != "identifier" and self._is_shared(target))
        if node.type != "call_expression" or len(names := syntax.chain(node)) < 2:
            return (
                node.type == "call_expression" and text_of(part(node, "function")) == "process.exit"
            )
        if names[0] in _PATCHERS and re.fullmatch(_PATCHES, names[1]):
            return True
        changed = syntax.arguments(node)[:1] if names[0] in ("Object", "Reflect") else [node]
        return names == ["process", "exit"] or (
            names[-1] in _MUTATORS and any(map(self._is_shared, changed))
        )

    def _is_shared(self, node: Node) -> bool:
        while inner := part(node := self._syntax.bare(node), "object", "function"):
            node = inner
        return text_of(node) in self._imported | _GLOBALS | _LOADERS


def _merged(first: Definition, second: Definition) -> Definition:
    """Tests whose titles are computed alike cannot be told apart, and count as one."""
    return Definition(
        first.line,
        f"{first.form} {second.form}",
        first.tokens | second.tokens,
        first.literals | second.literals,
        first.calls | second.calls,
        first.assertions + second.assertions,
        first.vocabulary,
    )
