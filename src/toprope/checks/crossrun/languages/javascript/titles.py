"""The tests that a JavaScript file declares, and which of them a reported title belongs to."""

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
from toprope.checks.crossrun.languages.syntax import (
    find,
    name_of,
    one_line,
    operator_of,
    outermost,
    part,
    parts_of,
    text_of,
)
from toprope.checks.crossrun.languages.vocabulary import words
from toprope.values import dataclass

_TESTS = words("test it xit fit xtest specify")
_GROUPS = words("describe suite context xdescribe fdescribe")
_MARKS = words("only skip todo each for concurrent sequential failing fails skipIf runIf")
PLACEHOLDER = r"%[sdifjoOpc#$]|\$[\w#][\w.]*"  # where `each` puts a case's values in the title
_ANYTHING = "\0"


@dataclass(frozen=True)
class Declaration:
    """A call that declares a test or a group."""

    call: Node
    name: str  # as `TestResult.name`
    pattern: str  # its titles joined by "::", with _ANYTHING for what is computed
    is_group: bool

    @property
    def body(self) -> Node | None:
        return part(self.function, "body")

    @property
    def function(self) -> Node | None:
        for argument in reversed(parts_of(part(self.call, "arguments"))):
            if argument.type in JavaScriptSyntax.functions:
                return argument
        return None


class Titles:
    def __init__(self, syntax: JavaScriptSyntax, root: Node) -> None:
        self._syntax = syntax
        self._root = root
        self._times_declared: Counter[str] = Counter()  # of each name with no computed part
        self.declarations = list(self._declarations_in([root], None))
        self._tests = [each for each in self.declarations if not each.is_group]
        self.failing = {each.name for each in self._tests if "failing" in syntax.chain(each.call)}

    def locate(self, titles: Sequence[str], place: int) -> tuple[str, str]:
        """Return the name and the parameters of the test that a runner reports by these titles.

        `place` counts from 1 among the tests with the same titles, and is 0 for the only one. A
        computed title that fits several tests goes to the one that spells most of it, which may
        be the wrong one.
        """
        whole = "::".join(titles)
        number = f"#{place}" if place > 1 else ""
        if self._is_spelled_out(whole):
            declared = self._times_declared[whole]
            # Each result has a declaration of its own, unless a loop runs one several times.
            if declared >= max(place, 1) and (declared > 1 or not place):
                return f"{whole} {number}".strip(), ""
            return whole, f"[{place}]"
        for name, pattern in self._patterns:
            if re.fullmatch(pattern, whole, re.DOTALL):
                computed = [title for title in titles if title not in name.split("::")]
                return name, f"[{'::'.join(computed)}]{number}"
        # A test that a function declares stands in groups that its text does not show.
        for name, pattern in self._patterns:
            if re.fullmatch(f".*::{pattern}", whole, re.DOTALL):
                return name, f"[{whole}]{number}"
        if place:
            return whole, f"[{place}]"
        return whole, ""

    def imports_used_by(self, name: str) -> Iterator[tuple[str, str]]:
        """Yield each exported name that a test uses, with its module."""
        syntax = self._syntax
        code = [test.call for test in self._tests if test.name == name]
        code += self._top_level_variables(syntax.variables_in(code))
        used = syntax.variables_in(code)
        chains = [syntax.chain(node) for node in find(code, syntax.members)]
        for imported in syntax.imports_in(self._root):
            if imported.name == WHOLE:
                for chain in chains:
                    if len(chain) == 2 and chain[0] == imported.local:
                        yield chain[1], imported.module
            elif imported.local in used and imported.name != "default":
                yield imported.name, imported.module

    def _top_level_variables(self, names: frozenset[str]) -> list[Node]:
        """Return the declarators of these names."""
        found = []
        for statement in parts_of(self._root):
            if statement.type in DECLARATIONS:
                found += [each for each in parts_of(statement) if name_of(each) in names]
        return found

    def _is_spelled_out(self, name: str) -> bool:
        """Return True if the first test of this name has no computed part in its titles."""
        return name in self._first_patterns and _ANYTHING not in self._first_patterns[name]

    @cached_property
    def _first_patterns(self) -> dict[str, str]:
        patterns: dict[str, str] = {}
        for test in self._tests:
            patterns.setdefault(test.name, test.pattern)
        return patterns

    @cached_property
    def _patterns(self) -> list[tuple[str, str]]:
        """Return each test's name and a regex for its titles, those with most fixed text first."""
        patterns = []
        for test in sorted(self._tests, key=_fixed_length, reverse=True):
            fixed_parts = re.split(f"{_ANYTHING}+", test.pattern)
            patterns.append((test.name, ".*".join(map(re.escape, fixed_parts))))
        return patterns

    def _declarations_in(
        self, nodes: Sequence[Node | None], outer: Declaration | None
    ) -> Iterator[Declaration]:
        for call in outermost(nodes, ("call_expression",)):
            declaration = self._declaration(call, outer)
            if declaration:
                yield declaration
                yield from self._declarations_in([declaration.body], declaration)
            else:
                yield from self._declarations_in(call.children, outer)

    def _declaration(self, call: Node, outer: Declaration | None) -> Declaration | None:
        """Return the test or group that a call declares, or None if it is another call."""
        names = self._syntax.chain(call)
        kind = self._kind(names, outer)
        arguments = self._syntax.arguments(call)
        if kind not in _TESTS | _GROUPS or not arguments:
            return None
        is_title = arguments[0].type in (*self._syntax.strings, *self._syntax.functions)
        if len(arguments) == 1 and not is_title:
            return None  # such as the first call of `test.each(cases)(title, function)`

        name, pattern = self._title(arguments[0])
        if "each" in names or "for" in names:
            pattern = re.sub(PLACEHOLDER, _ANYTHING, pattern).replace("%%", "%") + _ANYTHING
        if outer:
            unnumbered = re.sub(r" #[0-9]+$", "", outer.name)
            name = f"{unnumbered}::{name}"
            pattern = f"{outer.pattern}::{pattern}"
        if kind in _TESTS and _ANYTHING not in pattern:
            self._times_declared[name] += 1
            if self._times_declared[name] > 1:
                name = f"{name} #{self._times_declared[name]}"
        return Declaration(call, name, pattern, is_group=kind in _GROUPS)

    def _kind(self, names: list[str], outer: Declaration | None) -> str:
        """Return `it` for `it.only`, `describe` for `test.describe`, and `test` for `t.test`."""
        unmarked = [name for name in names if name not in _MARKS]
        if len(unmarked) == 1:
            return unmarked[0]
        if len(unmarked) != 2:
            return ""
        owner, kind = unmarked
        if owner == "test":
            return kind
        if outer and outer.function and owner in self._syntax.parameters(outer.function):
            return kind  # a subtest, declared on the context of the test around it
        return ""

    def _title(self, node: Node) -> tuple[str, str]:
        """Return a title as it is written, and as a pattern."""
        text = self._syntax.text_in(node)
        if text is not None:
            return text, text
        if node.type in self._syntax.functions:
            name = name_of(node) or "<anonymous>"
            return name, name
        if node.type == "template_string":
            pattern = ""
            for piece in parts_of(node):
                pattern += text_of(piece) if piece.type == "string_fragment" else _ANYTHING
            return text_of(node)[1:-1], pattern
        if operator_of(node) == "+":
            titles, patterns = zip(*map(self._title, parts_of(node)), strict=True)
            return "".join(titles), "".join(patterns)
        return "${" + one_line(text_of(node)) + "}", _ANYTHING


def _fixed_length(test: Declaration) -> int:
    return len(test.pattern.replace(_ANYTHING, ""))


def titles_in(language: Language, text: str) -> Titles | None:
    """Return the titles in a file, or None if it is not JavaScript or is nested too deeply."""
    syntax = getattr(language, "syntax", None)
    if not isinstance(syntax, JavaScriptSyntax):
        return None
    try:
        return Titles(syntax, syntax.parse(text))
    except RecursionError:
        return None
