"""Finding the tests of a JavaScript file, and which of them a title that was computed at run time belongs to."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from toprope.checks.crossrun.languages.javascript.syntax import (
    DECLARATIONS,
    WHOLE,
    JavaScriptSyntax,
)
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.syntax import part, parts_of, text_of, walk
from toprope.values import dataclass

_TESTS = {"test", "it", "xit", "fit", "xtest", "specify"}
_GROUPS = {"describe", "suite", "context", "xdescribe", "fdescribe"}
_MARKS = {
    "only",
    "skip",
    "todo",
    "each",
    "for",
    "concurrent",
    "sequential",
    "failing",
    "fails",
    "skipIf",
    "runIf",
}
_PLACEHOLDER = r"%[sdifjoOpc#$]|\$[\w#][\w.]*"
_ANYTHING = "\0"


@dataclass(frozen=True)
class Written:
    """A call that declares a test or a group."""

    call: Node
    name: str  # as `Result.name`
    pattern: str  # its titles joined by "::", with _ANYTHING for what is computed
    is_group: bool

    @property
    def body(self) -> Node | None:
        return part(self.function, "body")

    @property
    def function(self) -> Node | None:
        arguments = parts_of(part(self.call, "arguments"))
        return next(
            (each for each in arguments[::-1] if each.type in JavaScriptSyntax.functions), None
        )


class Titles:
    def __init__(self, syntax: JavaScriptSyntax, root: Node) -> None:
        self._syntax, self._root = syntax, root
        self._so_far = Counter[str]()
        self.written = list(self._within([root], None))
        self._tests = [each for each in self.written if not each.is_group]
        self._names = {each.name for each in self._tests}
        self.failing = {each.name for each in self._tests if "failing" in syntax.chain(each.call)}

    def locate(self, titles: Sequence[str], place: int) -> tuple[str, str]:
        """A test's name and row. `place` counts from 1 among tests with the same titles, and is 0 for the only one."""
        whole, number = "::".join(titles), f"#{place}" * (place > 1)
        if whole in self._names and _ANYTHING not in next(
            t.pattern for t in self._tests if t.name == whole
        ):
            if self._so_far[whole] >= max(place, 1) and (self._so_far[whole] > 1 or not place):
                return f"{whole} {number}".strip(), ""
            return whole, f"[{place}]"
        # A test that a function declares stands in groups that its text does not show.
        for is_suffix in (False, True):
            for name, pattern in self._patterns:
                if re.fullmatch(f"(?s){'.*::' * is_suffix}{pattern}", whole):
                    return name, f"[{whole if is_suffix else self._computed(name, titles)}]{number}"
        return whole, f"[{place}]" * bool(place)

    def imports_used_by(self, name: str) -> Iterator[tuple[str, str]]:
        """Each exported name that a test uses, with its module."""
        code = [test.call for test in self._tests if test.name == name]
        named = self._syntax.variables_in(code)
        shared = (
            each
            for node in parts_of(self._root)
            if node.type in DECLARATIONS
            for each in parts_of(node)
        )
        code += [each for each in shared if text_of(part(each, "name")) in named]
        used = self._syntax.variables_in(code)
        members = [
            self._syntax.chain(node) for node in walk(code) if node.type in self._syntax.members
        ]
        for each in (
            each for statement in parts_of(self._root) for each in self._syntax.imports(statement)
        ):
            if each.name == WHOLE:
                yield from (
                    (names[1], each.module) for names in members if names[:-1] == [each.local]
                )
            elif each.local in used and each.name != "default":
                yield each.name, each.module

    @staticmethod
    def _computed(name: str, titles: Sequence[str]) -> str:
        return "::".join(title for title in titles if title not in name.split("::"))

    @cached_property
    def _patterns(self) -> list[tuple[str, str]]:
        """Those that say the most come first."""
        ordered = sorted(self._tests, key=lambda test: -len(test.pattern.replace(_ANYTHING, "")))
        return [
            (test.name, ".*".join(map(re.escape, re.split(f"{_ANYTHING}+", test.pattern))))
            for test in ordered
        ]

    def _within(self, nodes: Sequence[Node | None], outer: Written | None) -> Iterator[Written]:
        for call in (
            node for node in walk(nodes, ("call_expression",)) if node.type == "call_expression"
        ):
            if written := self._written(call, outer):
                yield written
                yield from self._within([written.body], written)
            else:
                yield from self._within(call.children, outer)

    def _written(self, call: Node, outer: Written | None) -> Written | None:
        names, arguments = self._syntax.chain(call), self._syntax.arguments(call)
        kinds = [name for name in names if name not in _MARKS]
        contexts = self._syntax.parameters(outer.function) if outer and outer.function else ()
        is_subtest = len(kinds) == 2 and kinds[0] in contexts
        kind = kinds[-1] if len(kinds) == 1 or is_subtest or kinds[:-1] == ["test"] else ""
        if (
            kind not in _TESTS | _GROUPS
            or not arguments
            or (len(arguments) == 1 and self._is_no_title(arguments[0]))
        ):
            return None
        title, pattern = self._title(arguments[0])
        if {"each", "for"} & set(names):
            pattern = re.sub(_PLACEHOLDER, _ANYTHING, pattern).replace("%%", "%") + _ANYTHING
        if outer:
            title, pattern = (
                f"{re.sub(r' #[0-9]+$', '', outer.name)}::{title}",
                f"{outer.pattern}::{pattern}",
            )
        if kind in _TESTS and _ANYTHING not in pattern:
            self._so_far[title] += 1
            title += f" #{self._so_far[title]}" * (self._so_far[title] > 1)
        return Written(call, title, pattern, kind in _GROUPS)

    def _is_no_title(self, node: Node) -> bool:
        return node.type not in (*self._syntax.strings, *self._syntax.functions)

    def _title(self, node: Node) -> tuple[str, str]:
        if (text := self._syntax.text_in(node)) is not None:
            return text, text
        if node.type in self._syntax.functions:
            name = text_of(part(node, "name")) or "<anonymous>"
            return name, name
        if node.type == "template_string":
            pieces = (
                _ANYTHING if each.type != "string_fragment" else text_of(each)
                for each in parts_of(node)
            )
            return text_of(node)[1:-1], "".join(pieces)
        if text_of(part(node, "operator")) == "+":
            titles, patterns = zip(*map(self._title, parts_of(node)), strict=True)
            return "".join(titles), "".join(patterns)
        return f"${{{' '.join(text_of(node).split())}}}", _ANYTHING


def titles_in(language: Language, text: str) -> Titles | None:
    syntax = getattr(language, "syntax", None)
    try:
        return Titles(syntax, syntax.parse(text)) if isinstance(syntax, JavaScriptSyntax) else None
    except RecursionError:
        return None
