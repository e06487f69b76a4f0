"""How a Python test reaches the source."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy

import tree_sitter_python
from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit
from toprope.checks.crossrun.languages.python.tree import Function, parsed, without_docstring
from toprope.checks.crossrun.languages.python.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.syntax import Syntax, find, part, parts_of, text_of
from toprope.checks.crossrun.languages.wiring import Keywords, Shifts, Wiring, asks_only


class _Syntax(Syntax):
    strings = ("string",)
    calls: Mapping[str, str] = {"call": "function"}
    members: Mapping[str, tuple[str, str]] = {"attribute": ("object", "attribute")}


class PythonWiring(Wiring):
    patchers = r"(\w+\.)*(patch|patch\.object|setattr|spy)"

    def forms(self, root: Node, text: str) -> list[str]:
        tree = deepcopy(parsed(text))
        if tree is None:
            return [text]
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | Function):
                node.body = without_docstring(node.body)
        return list(map(ast.dump, tree.body))

    def keywords(self, old: Node, new: Node) -> Keywords | None:
        before, _ = _parameters(old)
        after, by_name = _parameters(new)
        names = before[len(after) :]
        if names and before[: len(after)] == after and set(names) <= set(by_name):
            return Keywords(len(after), tuple(names))
        return None

    def named(self, arguments: list[Node], names: tuple[str, ...]) -> Iterator[Edit]:
        for argument, name in zip(arguments, names, strict=False):
            if argument.type in ("keyword_argument", "list_splat", "dictionary_splat"):
                return
            yield argument.start_byte, argument.start_byte, f"{name}="

    def local_imports(self, root: Node, names: Collection[str]) -> Iterator[Edit]:
        for statement in find([root], ("import_from_statement",)):
            imported = list(map(text_of, statement.children_by_field_name("name")))
            if statement.parent == root or not imported:
                continue
            module = text_of(part(statement, "module_name"))
            kept = [f"from {module} import {name}" for name in imported if name not in names]
            yield statement.start_byte, statement.end_byte, "; ".join(kept)

    def skip_marks(self, root: Node, shifts: Shifts) -> Iterator[Edit]:
        for decorator in find([root], ("decorator",)):
            mark = parts_of(decorator)[0]
            arguments = self.syntax.arguments(mark)
            is_skip = self.syntax.last_name(mark) in ("skipif", "skipIf", "skipUnless")
            if is_skip and arguments and asks_only(arguments[0], shifts.gone):
                yield decorator.start_byte, mark.end_byte, ""


def _parameters(function: Node) -> tuple[list[str], list[str]]:
    """Return the parameters that a caller can give by position, and those that it must name."""
    positional: list[str] = []
    by_name: list[str] = []
    names = positional
    for parameter in map(text_of, parts_of(part(function, "parameters"))):
        if parameter.startswith("*"):
            names = by_name
        else:
            names += re.findall(r"^(?!(?:self|cls)\b)\w+", parameter)
    return positional, by_name


WIRING = PythonWiring(_Syntax(tree_sitter_python.language, VOCABULARY))
