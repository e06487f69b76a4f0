"""The node types of Rust, and the arguments of its macros."""

from collections.abc import Collection, Mapping

import tree_sitter_rust
from tree_sitter import Node

from toprope.checks.crossrun.languages.rust.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    find,
    parts_of,
    text_of,
)
from toprope.checks.crossrun.languages.vocabulary import words

# Matched at the start of a form: a macro that takes the place of the standard `assert`.
SHADOWS_ASSERT = r"macro_rules! (debug_)?assert"


class RustSyntax(Syntax):
    names = ("identifier", "field_identifier", "type_identifier", "shorthand_field_identifier")
    variables = ("identifier", "self")
    strings = ("string_literal", "raw_string_literal", "char_literal")
    numbers = ("integer_literal", "float_literal")
    keywords: Mapping[str, object] = {"true": True, "false": False, "None": None}
    wrappers = (
        *Syntax.wrappers,
        "reference_expression",
        "else_clause",
        "match_pattern",
        "try_expression",
    )
    calls: Mapping[str, str] = {
        "call_expression": "function",
        "macro_invocation": "macro",
        "generic_function": "function",
    }
    members: Mapping[str, tuple[str, str]] = {
        "field_expression": ("value", "field"),
        "scoped_identifier": ("path", "name"),
    }
    functions = ("function_item", "closure_expression")
    returns = ("return_expression",)
    throws = ()
    branches = ("if_expression",)
    switches = ("match_expression",)
    cases = ("match_arm",)
    bindings: Mapping[str, tuple[str, str]] = {
        "let_declaration": ("pattern", "value"),
        "const_item": ("name", "value"),
        "static_item": ("name", "value"),
        "assignment_expression": ("left", "right"),
    }
    comparisons = ("let_condition",)
    lists = ("or_pattern", "match_pattern")
    computations = ("for_expression", "while_expression")
    constructors = words("Some Ok String from into to_string to_owned vec HashMap as_slice")
    equalities = ("eq", "matches")
    checks = (
        r"(debug_|prop_)?(assert|check|verify|expect|validate)\w*"
        r"|panic|unreachable|unwrap(_err)?|bail|ensure"
    )
    ends_with_value = True

    def arguments(self, call: Node) -> list[Node]:
        if call.type == "macro_invocation":
            return parts_of(parts_of(call)[-1])
        return super().arguments(call)

    def calls_in(self, nodes: Collection[Node | None]) -> frozenset[str]:
        """Return also each name before parentheses in a macro, whose arguments are only tokens."""
        calls = set(super().calls_in(nodes))
        for name in find(nodes, ("identifier",)):
            after = name.next_sibling
            if after and after.type == "token_tree" and text_of(after).startswith("("):
                calls.add(text_of(name))
        return frozenset(calls)

    def always_holds(self, check: Node) -> bool:
        """Return True for `assert!(true)`, `assert!(a || true)` and `assert_eq!(a, a)`."""
        name = self.last_name(check)
        if check.type != "macro_invocation" or "assert" not in name:
            return False
        first, *others = _macro_arguments(check)
        condition = self.form(first)
        if name.endswith("_eq") and others:
            return condition == self.form(others[0])
        return condition == "true" or condition.endswith("|| true")


def _macro_arguments(call: Node) -> list[list[Node]]:
    """Return the tokens between a macro's brackets, split at the commas."""
    arguments: list[list[Node]] = [[]]
    for token in parts_of(call)[-1].children[1:-1]:
        if token.type == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


RUST = RustSyntax(tree_sitter_rust.language, VOCABULARY)
