"""The node types of Go, and what can fail a Go test."""

import re
from collections.abc import Collection, Mapping

import tree_sitter_go
from tree_sitter import Node

from toprope.checks.crossrun.languages.go.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    name_of,
    text_of,
)

SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")  # one name of a declaration
START_UP = ("init", "TestMain")  # functions that run before any test
_TEST = r"(Test|Fuzz|Example)(?![a-z]|Main$)\w*"


class GoSyntax(Syntax):
    names = ("identifier", "field_identifier", "type_identifier", "package_identifier")
    strings = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
    numbers = ("int_literal", "float_literal")
    keywords: Mapping[str, object] = {"true": True, "false": False, "nil": None}
    wrappers = (*Syntax.wrappers, "expression_list", "literal_element")
    members: Mapping[str, tuple[str, str]] = {"selector_expression": ("operand", "field")}
    functions = ("function_declaration", "method_declaration", "func_literal")
    blocks = ("block", "statement_list")
    throws = ()
    switches = ("expression_switch_statement",)
    cases = ("expression_case",)
    bindings: Mapping[str, tuple[str, str]] = {
        "short_var_declaration": ("left", "right"),
        "assignment_statement": ("left", "right"),
        "var_spec": ("name", "value"),
        "const_spec": ("name", "value"),
    }
    lookups = ("index_expression",)
    pairs = ("keyed_element",)
    lists = ("expression_list",)
    computations = ("range_clause", "for_clause")
    constructors = ("string", "int", "int64", "uint64", "float64", "byte", "len")
    equalities = ("Equal", "DeepEqual", "EqualFold")
    checks = r"(Error|Fatal)f?|Fail(Now)?|panic|(?i:assert|check|verify|expect|validate|must)\w*"

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Return True also for any call that is handed the test, which errs towards too many."""
        if node.type not in self.calls:
            return False
        chain = self.chain(node)
        arguments = self.arguments(node)
        # These make an error and read one, and only share their names with `t.Errorf`, `t.Error`.
        if chain[-2:] == ["fmt", "Errorf"] or (chain[-1:] == ["Error"] and not arguments):
            return False
        if any(text_of(argument) in ("t", "tb") for argument in arguments):
            return True
        if chain and chain[0] in ("assert", "require", "is"):
            return True
        if len(chain) == 2 and chain[0] in ("s", "suite"):  # a method of a testify suite
            return True
        return super().is_check(node, helpers)

    def always_holds(self, check: Node) -> bool:
        return False  # a test fails by calling t.Error, whatever it passes to it


GO = GoSyntax(tree_sitter_go.language, VOCABULARY)


def is_test(node: Node) -> bool:
    return node.type == "function_declaration" and bool(re.fullmatch(_TEST, name_of(node)))
