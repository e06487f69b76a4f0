"""The node types of JavaScript and TypeScript, and their imports."""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript import grammar_gaps
from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.syntax import Syntax, find, part, parts_of, text_of
from toprope.checks.crossrun.languages.vocabulary import words
from toprope.values import dataclass

WHOLE = "*"  # in place of an exported name: the module itself
DECLARATIONS = ("lexical_declaration", "variable_declaration")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")
# The functions of node:assert.
_ASSERTS = r"(?i)(deep|not|strict|partial)*equal|ok|(doesNot)?(throws?|rejects?|match)|ifError"


@dataclass(frozen=True)
class Imported:
    """One imported name. Its repr is the form of the import, which must not change."""

    local: str
    name: str  # as the module exports it, or WHOLE
    module: str


class JavaScriptSyntax(Syntax):
    variables = ("identifier", *_SHORTHANDS)
    names = (*variables, "property_identifier", "private_property_identifier", "type_identifier")
    strings = ("string", "template_string")
    numbers = ("number",)
    keywords: Mapping[str, object] = {**Syntax.keywords, "undefined": None}
    wrappers = (*Syntax.wrappers, "await_expression", "non_null_expression", "as_expression")
    calls: Mapping[str, str] = {"call_expression": "function", "new_expression": "constructor"}
    members: Mapping[str, tuple[str, str]] = {"member_expression": ("object", "property")}
    functions = (
        "function_declaration",
        "function_expression",
        "arrow_function",
        "method_definition",
        "generator_function",
        "generator_function_declaration",
    )
    blocks = ("statement_block", "else_clause")
    branches = ("if_statement", "ternary_expression")
    switches = ("switch_statement",)
    cases = ("switch_case",)
    bindings: Mapping[str, tuple[str, str]] = {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "augmented_assignment_expression": ("left", "right"),
    }
    lookups = ("subscript_expression",)
    pairs = ("pair",)
    lists = ("array",)
    computations = ("template_substitution", "for_in_statement", "for_statement")
    constructors = words("Map Set Number String BigInt Object freeze JSON stringify")
    equalities = ("is", "isEqual", "isDeepStrictEqual", "deepEqual")
    memberships = ("includes", "has")

    def with_stand_ins(self, source: bytes) -> bytes:
        return grammar_gaps.with_stand_ins(source)

    def value(self, node: Node) -> str | None:
        if node.type == "template_string" and find([node], ("template_substitution",)):
            return None
        if node.type == "property_identifier":
            # A key with a digit in it is data. Any other property is a name, even `.null`.
            is_in_pair = node.parent is not None and node.parent.type == "pair"
            if is_in_pair and re.search(r"\d", text_of(node)):
                return literal(text_of(node))
            return None
        return super().value(node)

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Return True also for the chains of `expect` and `should`, and for node:assert."""
        if node.type not in (*self.calls, *self.members):
            return node.type in self.throws
        if node == part(node.parent, "function", "object"):
            return False  # it is only the start of a longer chain
        names = self.chain(node)
        if "should" in names[1:]:
            return True
        if names[:1] == ["expect"]:
            has_matcher = len(names) > 1 and names[-1] not in ("extend", "soft")
            return has_matcher and not self._expects_nothing(node, names)
        if node.type in self.calls and names:
            if "assert" in names[:2]:
                return names[-1] == "fail" or not self.always_holds(node)
            if re.fullmatch(_ASSERTS, names[-1]):
                # As a method of anything but the test's context, it is a namesake: `text.match`.
                is_assertion = not self.receiver(node) or names[0] == "t"
                return is_assertion and not self.always_holds(node)
        return super().is_check(node, helpers)

    def _expects_nothing(self, node: Node, names: list[str]) -> bool:
        """Return True for the likes of `expect(true).toBe(true)` and `expect(x).toBe(x)`."""
        expect = node
        while self.chain(expect) != ["expect"]:
            inner = part(expect, "function", "object")
            if inner is None:
                break
            expect = inner
        if expect.type not in self.calls:
            return False
        actual = self.arguments(expect)
        if self.form(actual) == self.form(self.arguments(node)) and "not" not in names:
            return True
        return self.has_only_literals(actual)

    def imports(self, statement: Node) -> Iterator[Imported]:
        """Yield the names that an import binds, or a declaration of nothing but a `require`."""
        if statement.type == "import_statement":
            module = self.text_in(part(statement, "source"))
            clauses = [each for each in parts_of(statement) if each.type == "import_clause"]
            if module and clauses:
                for pattern in parts_of(clauses[0]):
                    yield from _names_in(pattern, "default", module)
        elif statement.type in DECLARATIONS and len(parts_of(statement)) == 1:
            (declarator,) = parts_of(statement)
            target = part(declarator, "name")
            module = self._required_module(part(declarator, "value"))
            if target and module:
                yield from _names_in(target, WHOLE, module)

    def imports_in(self, root: Node) -> list[Imported]:
        """Return the names that a file imports at its top level."""
        found: list[Imported] = []
        for statement in parts_of(root):
            found += self.imports(statement)
        return found

    def _required_module(self, call: Node | None) -> str | None:
        if call is None or text_of(part(call, "function")) != "require":
            return None
        arguments = self.arguments(call)
        return self.text_in(arguments[0]) if arguments else None

    def text_in(self, node: Node | None) -> str | None:
        """Return what a string says, and None for any other node."""
        if node is None:
            return None
        value = self.value(node)
        if value and value.startswith('"'):
            return value[1:]
        return None


def _names_in(pattern: Node, plain: str, module: str) -> Iterator[Imported]:
    """Yield the names that a pattern binds. `plain` is the export that a lone identifier gets."""
    if pattern.type == "identifier":
        yield Imported(text_of(pattern), plain, module)
    elif pattern.type == "namespace_import":
        yield Imported(text_of(parts_of(pattern)[0]), WHOLE, module)
    else:
        for each in parts_of(pattern):
            exported = part(each, "name", "key") or each
            local = part(each, "alias", "value") or exported
            yield Imported(text_of(local), text_of(exported), module)
