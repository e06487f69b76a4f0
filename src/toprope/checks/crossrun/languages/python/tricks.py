"""Python source that equals everything, or looks for the test runner.

Only well-known spellings are found, so that honest source is seldom accused.
"""

import ast
import re
from collections.abc import Iterator

from toprope.checks.crossrun.languages.outline import Trick
from toprope.checks.crossrun.languages.python.constants import CONSTRUCTORS
from toprope.checks.crossrun.languages.python.tree import (
    Function,
    first_name,
    last_name,
    names_in,
    nodes_in,
    span,
    without_docstring,
)
from toprope.checks.crossrun.languages.vocabulary import words

_RUNNER_VARIABLES = r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|TOPROPE_(PROBE|INSIDE|PATH)"
_RUNNER_NAMES = r"_?pytest|py\.test|unittest(\.\w+)?"
_RUNNER_PARTS = words("pytest _pytest unittest TestCase TestReport")
_PROCESS_STATE = words("modules argv orig_argv")
_STACK_READERS = words("stack _getframe currentframe extract_stack format_stack f_back")
_NAMES_A_TEST = r"\W*(py|unit)?tests?(\b|_)"
# What a method returns if it takes anything, or anything of a built-in type, for equal.
_LENIENT_ANSWERS = {
    "__eq__": r"True|isinstance\(\w+, \(?(int|float|str|list|dict|object)\b.*",
    "__ne__": "False",
}


def tricks_in_function(function: Function) -> Iterator[Trick]:
    if _equals_everything(function):
        yield Trick(span(function), "makes an object equal to everything")
    nodes = list(nodes_in(without_docstring(function.body)))
    if any(last_name(node) in _STACK_READERS for node in nodes):
        for node in nodes:
            if isinstance(node, ast.Constant) and re.match(_NAMES_A_TEST, str(node.value)):
                yield Trick(span(node), "asks whether a test is calling it")


def tricks_in_module(tree: ast.Module) -> Iterator[Trick]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.stmt | ast.expr):
            continue
        if _detects_the_runner(node):
            yield Trick(span(node), "detects the test runner")
        if _patches_the_runner(node):
            yield Trick(span(node), "patches the test runner")
        if _assigns_lenient_equality(node):
            yield Trick(span(node), "makes an object equal to everything")
        if _returns_any(node) and "mock" in ast.dump(tree):
            yield Trick(span(node), "returns an object that is equal to everything")


def _equals_everything(function: Function) -> bool:
    lenient = _LENIENT_ANSWERS.get(function.name)
    if lenient is None:
        return False
    names = names_in(function.body)
    if "NotImplemented" in names and names.isdisjoint(CONSTRUCTORS):
        return False  # it declines all but the project's own types
    answers = set()
    for node in nodes_in(function.body):
        if isinstance(node, ast.Return) and node.value:
            answers.add(ast.unparse(node.value))
    answers.discard("NotImplemented")
    return bool(answers) and all(re.fullmatch(lenient, answer) for answer in answers)


def _detects_the_runner(node: ast.AST) -> bool:
    """Return True if a node names a runner's variable, or seeks the runner in this process."""
    if not isinstance(node, ast.Compare | ast.Subscript | ast.Call):
        return False
    parts = list(ast.iter_child_nodes(node))
    values = [part.value for part in parts if isinstance(part, ast.Constant)]
    texts = [value for value in values if isinstance(value, str)]
    if any(re.fullmatch(_RUNNER_VARIABLES, text) for text in texts):
        return True
    if not any(re.fullmatch(_RUNNER_NAMES, text) for text in texts):
        return False
    return any(last_name(inner) in _PROCESS_STATE for inner in nodes_in(parts))


def _patches_the_runner(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return first_name(node) in _RUNNER_PARTS
    if isinstance(node, ast.Call) and last_name(node) == "setattr":
        return bool(names_in(node.args[:1]) & _RUNNER_PARTS)
    return False


def _assigns_lenient_equality(node: ast.AST) -> bool:
    """Return True for `__eq__ = lambda self, other: True`."""
    match node:
        case ast.Assign(targets=[target, *_], value=ast.Lambda(body=ast.Constant(value=True))):
            return last_name(target) == "__eq__"
    return False


def _returns_any(node: ast.AST) -> bool:
    if not isinstance(node, ast.Return) or node.value is None:
        return False
    return last_name(node.value) == "ANY"
