"""The rows of `pytest.mark.parametrize`. An object's id is its parameter's name and row number."""

import ast
import re
from collections.abc import Iterator, Mapping

from toprope.checks.crossrun.languages.python.tree import Function, last_name, parsed
from toprope.checks.crossrun.languages.tables import Table


def tables_in(path: str, text: str) -> dict[str, list[Table]]:
    tree = parsed(text)
    if tree is None:
        return {}
    constants = {}
    for node in tree.body:
        if isinstance(node, ast.Assign):
            constants[last_name(node.targets[0])] = node.value
    return dict(_tests_in(tree.body, "", constants))


def _tests_in(
    body: list[ast.stmt], group: str, constants: Mapping[str, ast.expr]
) -> Iterator[tuple[str, list[Table]]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _tests_in(node.body, f"{group}{node.name}::", constants)
        elif isinstance(node, Function):
            yield group + node.name, list(_tables(node, constants))


def _tables(test: Function, constants: Mapping[str, ast.expr]) -> Iterator[Table]:
    for mark in test.decorator_list:
        if not isinstance(mark, ast.Call) or last_name(mark) != "parametrize" or len(mark.args) < 2:
            continue
        names, rows = mark.args[:2]
        if isinstance(rows, ast.Name):
            rows = constants.get(rows.id, rows)
        if not isinstance(rows, ast.List | ast.Tuple):
            continue
        if any(isinstance(row, ast.Starred) for row in rows.elts):
            continue
        any_name = "|".join(re.findall(r"\w+", ast.unparse(names)))
        yield Table(rf"(?<=[\[-])(?:{any_name})(\d+)(?=[\]-])", tuple(map(ast.dump, rows.elts)))
