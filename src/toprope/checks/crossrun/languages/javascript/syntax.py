"""The node types of JavaScript and TypeScript, and their imports."""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, text_of
from toprope.values import dataclass

WHOLE = "*"
DECLARATIONS = ("lexical_declaration", "variable_declaration")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")
_ASSERTS = r"(?i)(deep|not|strict|partial)*equal|ok|(doesNot)?(throws?|rejects?|match)|ifError"


@dataclass(frozen=True)
class Imported:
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
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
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
    constructors = (
        "Map",
        "Set",
        "Number",
        "String",
        "BigInt",
        "Object",
        "freeze",
        "JSON",
        "stringify",
    )
    equalities = ("is", "isEqual", "isDeepStrictEqual", "deepEqual")
    memberships = ("includes", "has")

    def value(self, node: Node) -> str | None:
        if node.type == "template_string" and any(
            each.type == "template_substitution" for each in node.children
        ):
            return None
        if (
            node.type == "property_identifier"
        ):  # as a key it is text; elsewhere a name, even `.null`
            is_key = node.parent and node.parent.type == "pair" and re.search(r"\d", text_of(node))
            return f'"{text_of(node)}' if is_key else None
        return super().value(node)

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        if node.type not in (*self.calls, *self.members):
            return node.type in self.throws
        if node.parent and node == part(
            node.parent, "function", "object"
        ):  # only the beginning of one
            return False
        names = self.chain(node)
        if "should" in names[1:]:
            return True
        if names[:1] == ["expect"]:  # it checks nothing until a matcher follows
            return (
                len(names) > 1
                and names[-1] not in ("extend", "soft")
                and not self._expects_nothing(node, names)
            )
        if (
            node.type in self.calls
            and names
            and ("assert" in names[:2] or re.fullmatch(_ASSERTS, names[-1]))
        ):
            is_own = "assert" in names[:2] or not self.receiver(node) or names[0] == "t"
            return is_own and (names[-1] == "fail" or not self.always_holds(node))
        return super().is_check(node, helpers)

    def _expects_nothing(self, node: Node, names: list[str]) -> bool:
        """`expect(true).toBe(true)`, `expect(x).toBe(x)`."""
        subject = node
        while self.chain(subject) != ["expect"] and (inner := part(subject, "function", "object")):
            subject = inner
        given, wanted = self.arguments(subject), self.arguments(node)
        is_same = self.form(given) == self.form(wanted) and "not" not in names
        return subject.type in self.calls and (
            is_same or not self.tokens(given) - self.literals(given)
        )

    def imports(self, statement: Node) -> Iterator[Imported]:
        """What an import, or a declaration of nothing but `require`, binds."""
        if statement.type == "import_statement" and (
            module := self.text_in(part(statement, "source"))
        ):
            clauses = [each for each in parts_of(statement) if each.type == "import_clause"]
            for each in parts_of(clauses[0]) if clauses else ():
                yield from self._names(each, "default", module)
        elif statement.type in DECLARATIONS and len(declarators := parts_of(statement)) == 1:
            value, pattern = part(declarators[0], "value"), part(declarators[0], "name")
            is_required = (
                value and text_of(part(value, "function")) == "require" and self.arguments(value)
            )
            if (
                value
                and pattern
                and is_required
                and (module := self.text_in(self.arguments(value)[0]))
            ):
                yield from self._names(pattern, WHOLE, module)

    def _names(self, node: Node, alone: str, module: str) -> Iterator[Imported]:
        if node.type == "identifier":
            yield Imported(text_of(node), alone, module)
        elif node.type == "namespace_import":
            yield Imported(text_of(parts_of(node)[0]), WHOLE, module)
        else:
            for each in parts_of(node):
                name = part(each, "name", "key") or each
                yield Imported(text_of(part(each, "alias", "value") or name), text_of(name), module)

    def text_in(self, node: Node | None) -> str | None:
        """What a string says."""
        value = self.value(node) if node else None
        return value[1:] if value and value[0] == '"' else None
