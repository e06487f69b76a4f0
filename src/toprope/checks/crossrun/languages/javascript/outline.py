"""The tests of a JavaScript file, what surrounds them, and what in it may reach other tests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript.syntax import DECLARATIONS, JavaScriptSyntax
from toprope.checks.crossrun.languages.javascript.titles import Declaration, Titles
from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Statement,
)
from toprope.checks.crossrun.languages.syntax import (
    name_of,
    part,
    parts_of,
    text_of,
    walk,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.checks.crossrun.languages.vocabulary import words
from toprope.values import replace

# What every test file can reach without declaring it.
_GLOBALS = words(
    "global globalThis window process require import Object Array Math Number JSON Date"
)
# Libraries, and those of their methods that patch something.
_PATCHERS = words("jest vi mock sinon td expect chai module Module")
_PATCHES = (
    r"(un|do)?[mM]ock|spyOn|stub\w*|method|getter|module|replace\w*|extend|register\w*"
    r"|use|useFakeTimers"
)
_MUTATORS = words("assign defineProperty defineProperties setPrototypeOf set push add delete clear")
_HOOKS = words("before after beforeEach afterEach beforeAll afterAll")
_HARMLESS_CALLS = words("Map Set Date URL RegExp Symbol freeze join resolve dirname fn")
_NO_CODE = ("string", "empty_statement", "hash_bang_line")


class Outliner:
    def __init__(self, syntax: JavaScriptSyntax, root: Node) -> None:
        self._syntax = syntax
        self._root = root
        self._declarations = {each.call: each for each in Titles(syntax, root).declarations}
        self._helpers = checking_functions(syntax, root)
        self._shared = _GLOBALS | {each.local for each in syntax.imports_in(root)}

    def outline(self) -> Outline:
        patches = self._patches_and_focus()
        statements = list(self._statements(parts_of(self._root), ""))
        statements += [Statement(form, Effect.FILE) for form in sorted(patches)]
        return Outline(self._tests(), tuple(statements), frozenset(patches | self._root_hooks()))

    def _tests(self) -> dict[str, Definition]:
        tests: dict[str, Definition] = {}
        for test in self._declarations.values():
            if test.is_group:
                continue
            found = self._definition(test)
            if test.name in tests:
                found = _merged(tests[test.name], found)
            tests[test.name] = found
        return tests

    def _definition(self, test: Declaration) -> Definition:
        syntax = self._syntax
        parameters = part(test.function, "parameters", "parameter")
        head = [*self._options(test), parameters, *self._tables(test.call)]
        found = definition(syntax, test.call, test.body, head, self._helpers)
        callee = syntax.chain(part(test.call, "function"))
        marks = [name for name in callee if name not in ("test", "it")]
        return replace(found, form=f"{marks} {found.form}")

    def _options(self, declaration: Declaration) -> list[Node]:
        """Return the arguments of a test or group, less its title and its function."""
        arguments = self._syntax.arguments(declaration.call)[1:]
        return [each for each in arguments if each != declaration.function]

    def _tables(self, call: Node) -> Iterator[Node | None]:
        """Yield the cases of a test's `each`, and those of the loops and groups around it."""
        node: Node | None = call
        while node:
            if node.type == "call_expression":
                callee = part(node, "function")
                if callee and callee.type == "call_expression":
                    yield part(callee, "arguments")
                elif self._syntax.last_name(node) in ("forEach", "map"):
                    yield self._syntax.receiver(node)
            elif node.type == "for_in_statement":
                yield part(node, "right")
            node = node.parent

    def _statements(self, nodes: list[Node], group: str) -> Iterator[Statement]:
        syntax = self._syntax
        for node in nodes:
            declaration = self._declarations.get(syntax.bare(node))
            imports = list(syntax.imports(node))
            if declaration:
                if declaration.is_group:
                    yield from self._group(declaration, group)
            elif imports:
                for each in imports:
                    yield Statement(str(each), Effect.IMPORT, frozenset([each.local]), group=group)
            elif syntax.bare(node).type not in _NO_CODE:
                binds = self._binds(part(node, "declaration") or node)
                only_defines = binds and not self._has_side_effects(node)
                effect = Effect.DEFINES if only_defines else Effect.FILE
                yield Statement(syntax.form([node]), effect, binds, syntax.tokens([node]), group)

    def _group(self, group: Declaration, outer: str) -> Iterator[Statement]:
        head = self._syntax.form([part(group.call, "function"), *self._options(group)])
        yield Statement(f"{group.name} {head}", Effect.DEFINES, group=outer)
        yield from self._statements(self._syntax.statements(group.body), f"{group.name}::")

    def _binds(self, node: Node) -> frozenset[str]:
        if node.type in DECLARATIONS:
            return self._syntax.variables_in(part(each, "name") for each in parts_of(node))
        if node.type.endswith("_declaration"):
            return frozenset([name_of(node)])
        return frozenset()

    def _has_side_effects(self, node: Node) -> bool:
        """Return True if running a node may do more than bind names. In doubt, it is True."""
        syntax = self._syntax
        for inner in walk([node], prune=syntax.functions):
            if inner.type == "assignment_expression":
                return True
            if inner.type in syntax.calls and syntax.last_name(inner) not in _HARMLESS_CALLS:
                return True
        return False

    def _root_hooks(self) -> set[str]:
        """Return the forms of the hooks in no group, which Mocha runs around every file's tests."""
        forms = set()
        for statement in parts_of(self._root):
            names = self._syntax.chain(statement)
            if names and names[0] in _HOOKS:
                forms.add(self._syntax.form([statement]))
        return forms

    def _patches_and_focus(self) -> set[str]:
        """Return the forms of the patches and `only` marks, which reach beyond their own test.

        They only make more tests run, so a patch counts even if it is undone. One that is made
        through a local variable, or by a helper in another file, is missed.
        """
        forms = {self._syntax.form([node]) for node in walk([self._root]) if self._is_patch(node)}
        for declaration in self._declarations.values():
            if self._is_focused(declaration):
                forms.add(f"only {declaration.name}")
        return forms

    def _is_focused(self, declaration: Declaration) -> bool:
        names = self._syntax.chain(declaration.call)
        if "only" in names or names[0] in ("fit", "fdescribe"):
            return True
        arguments = self._syntax.arguments(declaration.call)
        return "only" in self._syntax.tokens(each for each in arguments if each.type == "object")

    def _is_patch(self, node: Node) -> bool:
        if node.type in ("assignment_expression", "augmented_assignment_expression"):
            target = part(node, "left")
            return target is not None and target.type != "identifier" and self._is_shared(target)
        if node.type != "call_expression":
            return False
        names = self._syntax.chain(node)
        if len(names) < 2:
            return False
        if names == ["process", "exit"]:
            return True
        if names[0] in _PATCHERS and re.fullmatch(_PATCHES, names[1]):
            return True
        if names[-1] not in _MUTATORS:
            return False
        if names[0] in ("Object", "Reflect"):  # these change their first argument
            return any(map(self._is_shared, self._syntax.arguments(node)[:1]))
        return self._is_shared(node)

    def _is_shared(self, node: Node) -> bool:
        """Return True if a chain such as `a.b().c` starts with a global or an imported name."""
        node = self._syntax.bare(node)
        inner = part(node, "object", "function")
        while inner:
            node = self._syntax.bare(inner)
            inner = part(node, "object", "function")
        return text_of(node) in self._shared


def _merged(first: Definition, second: Definition) -> Definition:
    """Return one definition for two tests whose titles are computed alike, and so look the same."""
    return replace(
        first,
        form=f"{first.form} {second.form}",
        tokens=first.tokens | second.tokens,
        literals=first.literals | second.literals,
        calls=first.calls | second.calls,
        assertions=first.assertions + second.assertions,
    )
