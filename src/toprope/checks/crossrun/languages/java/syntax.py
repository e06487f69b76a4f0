"""The node types of Java."""

from collections.abc import Collection, Mapping

import tree_sitter_java
from tree_sitter import Node

from toprope.checks.crossrun.languages.java.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import Syntax
from toprope.checks.crossrun.languages.vocabulary import words


class JavaSyntax(Syntax):
    names = ("identifier", "type_identifier")
    strings = ("string_literal", "character_literal")
    numbers = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
    wrappers = (*Syntax.wrappers, "switch_label")
    calls: Mapping[str, str] = {"method_invocation": "name", "object_creation_expression": "type"}
    members: Mapping[str, tuple[str, str]] = {
        "field_access": ("object", "field"),
        "method_invocation": ("object", "name"),
    }
    functions = ("method_declaration", "constructor_declaration", "lambda_expression")
    blocks = ("block", "constructor_body")
    returns = ("return_statement", "yield_statement")
    branches = ("if_statement", "ternary_expression")
    switches = ("switch_expression",)
    cases = ("switch_block_statement_group", "switch_rule")
    tries = ("try_statement", "try_with_resources_statement")
    bindings: Mapping[str, tuple[str, str]] = {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
    }
    lists = ("switch_label",)
    computations = ("enhanced_for_statement", "for_statement", "while_statement")
    constructors = words("List Map Set Arrays Optional String BigDecimal of asList valueOf")
    equalities = ("equals", "equalsIgnoreCase", "deepEquals")

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Return True also for `assert`, and for a chain such as `assertThat(a).isEqualTo(b)`."""
        if node.type == "assert_statement":
            return True
        if node.type in self.calls and self.chain(node)[:1] == ["assertThat"]:
            return True
        return super().is_check(node, helpers)


JAVA = JavaSyntax(tree_sitter_java.language, VOCABULARY)
