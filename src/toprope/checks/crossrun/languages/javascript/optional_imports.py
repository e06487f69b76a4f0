"""Rewriting a JavaScript file so that it still loads if a name that it imports is gone.

Each module is imported whole, and each name is read from it. The runner's probe supplies an empty
module for a missing one whose import is marked `may be absent`.
"""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited
from toprope.checks.crossrun.languages.javascript.syntax import WHOLE, Imported, JavaScriptSyntax
from toprope.checks.crossrun.languages.patterns import TEST_SUPPORT
from toprope.checks.crossrun.languages.syntax import parts_of, text_of

_TOOLS = r"node:|@jest/|(vitest|assert|chai|mocha|sinon)(/|$)"
_IDENTIFIER = r"[\w$]+"


def with_optional_imports(syntax: JavaScriptSyntax, text: str, other_version: str) -> str:
    """Return a file that seeks each name in its module, and then where its other version does."""
    elsewhere = {}
    for _, imports in _plain_imports(syntax, other_version):
        for imported in imports:
            elsewhere[imported.local] = imported
    edits: list[Edit] = []
    for statement, imports in _plain_imports(syntax, text):
        rewritten = _rewritten(statement, imports, elsewhere)
        edits.append((statement.start_byte, statement.end_byte, rewritten))
    return edited(text, edits)


def _plain_imports(syntax: JavaScriptSyntax, text: str) -> Iterator[tuple[Node, list[Imported]]]:
    """Yield the statements that can be rewritten, each with the names that it imports."""
    for statement in parts_of(syntax.parse(text)):
        imports = list(syntax.imports(statement))
        if not imports or re.match(_TOOLS, imports[0].module):
            continue
        is_of_types = re.match(r"import\s+type\b", text_of(statement))
        has_attributes = "import_attribute" in str(statement)
        if not is_of_types and not has_attributes and all(map(_is_plain, imports)):
            yield statement, imports


def _is_plain(imported: Imported) -> bool:
    """Return False for a nested pattern, a default value, or a name in quotes."""
    if not re.fullmatch(_IDENTIFIER, imported.local):
        return False
    return imported.name == WHOLE or bool(re.fullmatch(_IDENTIFIER, imported.name))


def _rewritten(statement: Node, imports: list[Imported], elsewhere: dict[str, Imported]) -> str:
    aliases: dict[str, str] = {}  # the variable that holds each module

    def read(origin: Imported) -> str:
        alias = aliases.setdefault(origin.module, f"loose_{statement.start_byte}_{len(aliases)}")
        if origin.name == WHOLE:
            return alias
        return f"{alias}.{origin.name}"

    declarations = []
    for imported in imports:
        value = read(imported)
        moved = elsewhere.get(imported.local, imported)
        # A name that now comes from the tests' own files has not moved: a stand-in replaced it.
        if moved != imported and not re.search(TEST_SUPPORT, moved.module):
            if imported.name == WHOLE:  # an absent module is an empty object, which is truthy
                value = f"Object.keys({value}).length && {value}"
            value = f"{value} || {read(moved)}"
        declarations.append(f"let {imported.local} = {value};")

    loads = [_load(statement, module, alias) for module, alias in aliases.items()]
    line_breaks = "\n" * text_of(statement).count("\n")  # so that later lines keep their numbers
    return " ".join([*loads, *declarations]) + line_breaks


def _load(statement: Node, module: str, alias: str) -> str:
    if statement.type == "import_statement":
        return f"import * as {alias} from {json.dumps(module)}; /* may be absent */"
    return f"const {alias} = require({json.dumps(module)}); /* may be absent */"
