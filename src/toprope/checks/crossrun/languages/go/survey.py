"""The functions, discarded errors and comments of a Go file."""

import re

from tree_sitter import Node

from toprope.checks.crossrun.languages.go.syntax import GO
from toprope.checks.crossrun.languages.survey import CatchAll, Function, Survey, answers_no
from toprope.checks.crossrun.languages.syntax import ancestors, find, part, span, text_of
from toprope.checks.crossrun.languages.syntax_survey import Surveyor
from toprope.values import replace


def survey(path: str, text: str) -> Survey:
    return _Surveyor(GO, text).survey()


class _Surveyor(Surveyor):
    def fails(self, statement: Node) -> bool:
        if statement.type == "return_statement":
            return re.search(r"\b(errors\.New|Errorf?)\(", text_of(statement)) is not None
        return statement.type == "call_expression" and GO.chain(statement) == ["panic"]

    def function(self, node: Node) -> Function:
        function = super().function(node)
        receiver = find([part(node, "receiver")], ("type_identifier",))
        name = ".".join([*map(text_of, receiver[:1]), function.name])
        is_for_one_platform = "//go:build " in self.text
        return replace(function, name=name, is_default=function.is_default or is_for_one_platform)

    def catch_all(self, node: Node) -> CatchAll | None:
        if node.type == "if_statement":
            return self._dropped_error(node)
        if node.type == "call_expression" and text_of(node) == "recover()":
            return self._dropped_panic(node)
        return None

    def _dropped_error(self, branch: Node) -> CatchAll | None:
        """Return a test for any error, after which a function that can fail reports success."""
        if text_of(part(branch, "condition")) != "err != nil" or part(branch, "alternative"):
            return None
        statements = GO.statements(part(branch, "consequence"))
        if statements:
            functions = [each for each in ancestors(branch) if each.type in GO.functions]
            can_fail = functions and re.search(
                r"\berror\)?$", text_of(part(functions[0], "result"))
            )
            succeeds = re.fullmatch(r"(?s)return (.*, )?nil", text_of(statements[-1]))
            if not can_fail or not succeeds or self.tells(statements, {"err"}):
                return None
            if functions[0].type == "func_literal":  # as for `filepath.Walk`, nil means "go on"
                return None
        name = self.name_at(branch)
        if answers_no(name, text_of(branch)):
            return None
        guarded = part(branch, "initializer") or branch.prev_named_sibling or branch
        return CatchAll(name, span(branch), span(guarded))

    def _dropped_panic(self, node: Node) -> CatchAll | None:
        functions = [each for each in ancestors(node) if each.type in GO.functions]
        if not functions:
            return None
        handler = functions[0]
        statements = GO.statements(part(handler, "body"))
        caught = re.search(r"\b(\w+) :?= recover\(\)", text_of(handler))
        errors = {"recover"}
        if caught:
            errors.add(caught[1])
        keeps = r"(\w+ := |_ = )?recover\(\)"
        others = [each for each in statements if not re.fullmatch(keeps, text_of(each))]
        if self.tells(others, errors):
            return None
        return CatchAll(self.name_at(node), span(handler), span(handler))
