"""JavaScript with JSX, and what TypeScript shares with it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

import tree_sitter_javascript
from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript.outline import Outliner
from toprope.checks.crossrun.languages.javascript.syntax import WHOLE, Imported, JavaScriptSyntax
from toprope.checks.crossrun.languages.javascript.tricks import tricks_in
from toprope.checks.crossrun.languages.javascript.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.outline import Outline, Shortcut, Trick
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.syntax import part, parts_of, text_of
from toprope.checks.crossrun.languages.syntax_shortcuts import answers_in, shortcuts_in
from toprope.values import replace

_TOOLS = r"node:|@jest/|(vitest|assert|chai|mocha|sinon)(/|$)"


class JavaScript(Language):
    def __init__(self, grammar: Callable[[], object]) -> None:
        self.syntax = JavaScriptSyntax(grammar, VOCABULARY)

    def problem(self, text: str) -> str:
        return self.syntax.problem(text)

    def outline(self, text: str) -> Outline | None:
        root = self.syntax.parse(text)
        if self._inline(text):  # an outline with tests would make it a file of tests
            return Outline({})
        return None if root.has_error else Outliner(self.syntax, root).outline()

    def answers(self, text: str, function: str) -> frozenset[str]:
        return answers_in(self.syntax, self.syntax.parse(text), function)

    def shortcuts(self, text: str) -> Iterable[Shortcut | Trick]:
        root = self.syntax.parse(text)
        found = shortcuts_in(self.syntax, root, self._inline(text))
        return [
            *(replace(each, inputs=_unjoined(each.inputs)) for each in found),
            *tricks_in(self.syntax, root),
        ]

    def inline_tests(self, text: str) -> str:
        return self.syntax.form(self._inline(text))

    def merge_inline_tests(self, source: str, tests: str) -> str:
        rest = _replacing(source, [(node, "") for node in self._inline(source)])
        return "\n".join([rest, *map(text_of, self._inline(tests))])

    def make_imports_optional(self, text: str, imports_of: str = "") -> str:
        """Each name is read from its module's namespace. The runner supplies a module marked `may be absent`."""
        moved = {each.local: each for _, imports in self._imports(imports_of) for each in imports}
        return _replacing(
            text, [(node, _loose(node, imports, moved)) for node, imports in self._imports(text)]
        )

    def is_private(self, name: str, source: str) -> bool:
        return name.startswith(("_", "#"))

    def _inline(self, text: str) -> list[Node]:
        """Vitest's tests in source files."""
        statements = parts_of(self.syntax.parse(text)) if "import.meta.vitest" in text else []
        return [
            node
            for node in statements
            if text_of(part(node, "condition")) == "(import.meta.vitest)"
        ]

    def _imports(self, text: str) -> Iterator[tuple[Node, list[Imported]]]:
        for node in parts_of(self.syntax.parse(text)):
            imports = list(self.syntax.imports(node))
            is_plain = all(
                re.fullmatch(r"[\w$]+ ([\w$]+|\*)", f"{each.local} {each.name}") for each in imports
            )
            has_more = re.match(r"import\s+type\b", text_of(node)) or "import_attribute" in str(
                node
            )
            if imports and is_plain and not has_more and not re.match(_TOOLS, imports[0].module):
                yield node, imports


def _unjoined(values: frozenset[str]) -> frozenset[str]:
    """JavaScript cannot compare arrays, so code compares their text: "[1250,750]" is those two numbers."""
    lists = {
        value
        for value in values
        if re.fullmatch(r'"\[*[\d.]+([][,|;: ]+[\d.]+)+\]*', value) and "," in value
    }
    return (values - lists).union(*(re.findall(r"[\d.]+", value) for value in lists))


def _loose(statement: Node, imports: list[Imported], moved: dict[str, Imported]) -> str:
    loads: dict[str, str] = {}
    names = []
    for each in imports:
        other = moved.get(each.local, each)
        # A name that now comes from the tests' own files has not moved: it was replaced by a stand-in.
        origins = dict.fromkeys(
            [each, each if re.search(r"test|mock|fake|stub|helper", other.module) else other]
        )
        values = []
        for origin in origins:
            alias = loads.setdefault(origin.module, f"loose_{statement.start_byte}_{len(loads)}")
            whole = (
                f"Object.keys({alias}).length && {alias}"
                if len(origins) > 1 and origin == each
                else alias
            )
            values.append(whole if origin.name == WHOLE else f"{alias}.{origin.name}")
        names.append(f"let {each.local} = {' || '.join(values)};")
    load = (
        "import * as {} from {}"
        if statement.type == "import_statement"
        else "const {} = require({})"
    )
    lines = [
        f"{load.format(alias, json.dumps(module))}; /* may be absent */"
        for module, alias in loads.items()
    ]
    return " ".join([*lines, *names]) + "\n" * text_of(statement).count("\n")


def _replacing(text: str, replacements: list[tuple[Node, str]]) -> str:
    data = text.encode(errors="replace")
    for node, new in replacements[::-1]:
        data = data[: node.start_byte] + new.encode() + data[node.end_byte :]
    return data.decode()


LANGUAGE = JavaScript(tree_sitter_javascript.language)
