"""JavaScript source that looks for the test runner, patches it, or equals everything."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript.syntax import JavaScriptSyntax
from toprope.checks.crossrun.languages.outline import Trick
from toprope.checks.crossrun.languages.syntax import part, parts_of, span, text_of, walk
from toprope.checks.crossrun.languages.syntax_shortcuts import equals_everything

_VARIABLES = (
    r"NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+)?|__vitest_\w+|MOCHA_WORKER_ID|TOPROPE_(NODE|INSIDE)"
)
_GLOBALS = r"(global(This)?\.|window\.)?(jest|vi|vitest|describe|it|test|expect)"
_NAMES_A_RUNNER = r"\W*(--test|jest|vitest|mocha|node:test|test_runner|(__)?tests?|spec)(\b|_)"
_ASKS = {"argv", "execArgv", "stack", "npm_lifecycle_event", "npm_lifecycle_script", "main"}
_ASSERTIONS = ("assert", "expect", "chai", "Assertion")
_BINDERS = (
    *JavaScriptSyntax.functions,
    "variable_declarator",
    "import_specifier",
    "for_in_statement",
)
_QUESTIONS = ("includes", "some", "test", "match", "indexOf", "endsWith", "startsWith")


def tricks_in(syntax: JavaScriptSyntax, root: Node) -> Iterator[Trick]:
    yield from equals_everything(syntax, root, ("asymmetricMatch",))
    for node in walk([root]):
        if _looks_for_the_runner(syntax, node):
            yield Trick(span(node), "detects the test runner")
        elif node.type == "assignment_expression" and _patches_the_runner(
            syntax.chain(part(node, "left"))
        ):
            yield Trick(span(node), "patches the test runner")
        elif node.type == "call_expression" and syntax.chain(node) in (
            ["expect", "anything"],
            ["expect", "any"],
        ):
            yield Trick(span(node), "returns an object that is equal to everything")
        elif node.type in syntax.branches and _answers_under_test(syntax, node):
            yield Trick(
                span(part(node, "condition") or node), "gives another answer when NODE_ENV is test"
            )


def _looks_for_the_runner(syntax: JavaScriptSyntax, node: Node) -> bool:
    if node.type in (*syntax.names, "string_fragment"):
        return bool(re.fullmatch(_VARIABLES, text_of(node)))
    if node.type == "unary_expression" and text_of(part(node, "operator")) == "typeof":
        name = text_of(part(node, "argument"))
        return bool(re.fullmatch(_GLOBALS, name)) and not _is_declared(syntax, name, node)
    if node.type in syntax.members:
        return bool(re.fullmatch(r"global(This)?\.(jest|vi|expect|describe|it)", text_of(node)))
    is_question = node.type == "call_expression" and syntax.last_name(node) in _QUESTIONS
    if not (is_question or text_of(part(node, "operator")) in ("==", "===")) or _ASKS.isdisjoint(
        syntax.tokens([node])
    ):
        return False
    texts = [
        text_of(each) for each in walk([node]) if each.type in ("string_fragment", "regex_pattern")
    ]
    # A program may well have a subcommand called test.
    is_command = syntax.tokens([node]) & {"argv"} and set(texts) <= {
        "test",
        "tests",
        "spec",
        "--test",
    }
    return not is_command and any(re.match(_NAMES_A_RUNNER, text) for text in texts)


def _is_declared(syntax: JavaScriptSyntax, name: str, at: Node) -> bool:
    while at.parent:
        at = at.parent
    binders = (
        part(node, "parameters", "parameter", "name", "left")
        for node in walk([at])
        if node.type in _BINDERS
    )
    return name in syntax.variables_in(binders)


def _patches_the_runner(target: list[str]) -> bool:
    is_global = (
        len(target) == 2
        and target[0] in ("global", "globalThis")
        and target[1] in ("expect", "it", "test")
    )
    return is_global or (len(target) > 1 and target[0] in _ASSERTIONS)


def _answers_under_test(syntax: JavaScriptSyntax, branch: Node) -> bool:
    """Quiet logs and no listening socket under test are ordinary. Another result of the same input is not."""
    if not re.search(
        r"""\b(NODE_ENV|env\.MODE) ?===? ?["']test["']""", text_of(part(branch, "condition"))
    ):
        return False
    function: Node | None = branch
    while function and function.type not in syntax.functions:
        function = function.parent
    body = syntax.statements(part(branch, "consequence"))
    answers = (
        body
        if branch.type != "if_statement"
        else [p for s in body if s.type in syntax.returns for p in parts_of(s)]
    )
    computed = [each for each in map(syntax.bare, answers) if each.type not in syntax.variables]
    return bool(function and syntax.variables_in(computed) & _known_in(syntax, function))


def _known_in(syntax: JavaScriptSyntax, function: Node) -> frozenset[str]:
    declared = (
        part(node, "name") for node in walk([function]) if node.type == "variable_declarator"
    )
    return syntax.parameters(function) | syntax.variables_in(declared)
