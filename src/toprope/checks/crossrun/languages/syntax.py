"""Reading code with tree-sitter. A language subclasses `Syntax` and names its node types."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

import tree_sitter
from tree_sitter import Node

from toprope.checks.crossrun.languages.outline import literal
from toprope.checks.crossrun.languages.vocabulary import Vocabulary

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}


def walk(nodes: Iterable[Node | None], prune: Collection[str] = ()) -> Iterator[Node]:
    """These nodes and all within them, in the order of the text. A node of a type in `prune` is not entered."""
    stack = [node for node in nodes if node][::-1]
    while stack:
        yield (node := stack.pop())
        if node.type not in prune:
            stack += node.children[::-1]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts_of(node: Node | None) -> list[Node]:
    """The named children, less comments."""
    return [child for child in node.named_children if "comment" not in child.type] if node else []


def part(node: Node | None, *fields: str) -> Node | None:
    """The first of these fields that the node has."""
    return next(
        (found for field in fields if node and (found := node.child_by_field_name(field))), None
    )


def span(*nodes: Node) -> range:
    return range(
        min(node.start_point[0] for node in nodes) + 1, max(node.end_point[0] for node in nodes) + 2
    )


class Syntax:
    """The tables hold node types. Fields have the names that most grammars give them, unless a table says."""

    names: Collection[str] = ("identifier",)  # identifiers of every kind
    variables: Collection[str] = ("identifier",)  # those that can stand for a value
    strings: Collection[str] = ()
    numbers: Collection[str] = ()
    keywords: Mapping[str, object] = {"true": True, "false": False, "null": None}  # by their text
    wrappers: Collection[str] = (
        "parenthesized_expression",
        "expression_statement",
    )  # they mean their one part
    calls: Mapping[str, str] = {
        "call_expression": "function"
    }  # with the field that names what is called
    members: Mapping[str, tuple[str, str]] = {}  # `a.b`, with the fields of a and b
    functions: Collection[str] = ()  # also anonymous ones
    blocks: Collection[str] = ("block",)
    returns: Collection[str] = ("return_statement",)
    throws: Collection[str] = ("throw_statement",)
    branches: Collection[str] = (
        "if_statement",
    )  # also ternaries: condition, consequence, alternative
    switches: Collection[str] = ()  # the subject is the field value or condition
    cases: Collection[str] = ()  # the first part is the label, and the others are the body
    tries: Collection[str] = ("try_statement",)
    handlers: Collection[str] = ("catch_clause",)
    bindings: Mapping[
        str, tuple[str, str]
    ] = {}  # declarations and assignments, with the fields of name and value
    lookups: Collection[str] = ()  # `table[key]`
    pairs: Collection[
        str
    ] = ()  # an entry of a table: the first part is the key, and the last is the value
    lists: Collection[str] = ()  # arrays, tuples, alternatives of a pattern, labels of one case
    computations: Collection[
        str
    ] = ()  # loops and interpolation; arithmetic is known by its operator
    constructors: Collection[
        str
    ] = ()  # names that leave a literal a literal: Some, Ok, String, of, to_string
    comparisons: Collection[
        str
    ] = ()  # they compare their parts without an operator, as a pattern does
    equalities: Collection[str] = ("equals",)  # calls that compare their receiver and arguments
    memberships: Collection[str] = ("contains",)  # calls that seek their argument in their receiver
    checks = r"(?i)_?(assert|check|verify|expect|validate|fail)\w*"  # the names of calls that can fail a test
    ends_with_value = False  # a block's last expression is its value

    def __init__(self, grammar: Callable[[], object], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._language = tree_sitter.Language(grammar())
        self.parse = lru_cache(maxsize=64)(self._parse)

    def _parse(self, text: str) -> Node:
        """The root, whose `has_error` says whether some of the text was not understood."""
        return tree_sitter.Parser(self._language).parse(text.encode(errors="replace")).root_node

    def problem(self, text: str) -> str:
        """Where the first part of the text is that was not understood; empty if all was."""
        node = self.parse(text)
        if not node.has_error:
            return ""
        while not node.is_error:
            broken = [child for child in node.children if child.has_error]
            if not broken:
                break
            node = broken[0]
        return f"its syntax is not understood at line {node.start_point[0] + 1}"

    def value(self, node: Node) -> str | None:
        """A literal as `literal` spells it, or None for any other node."""
        if node.type in self.strings:
            found = re.fullmatch(r"""(?s)([a-z]*)(#*)(\"\"\"|["'`])(.*)\3\2""", text_of(node))
            inner = found[4] if found else text_of(node)
            is_raw = "raw" in node.type
            return literal(
                inner if is_raw else re.sub(r"\\([^ux])", lambda e: _ESCAPES.get(e[1], e[1]), inner)
            )
        if node.type in self.numbers:
            return _number(text_of(node))
        is_keyword = not node.named_child_count and node.is_named and text_of(node) in self.keywords
        return literal(self.keywords[text_of(node)]) if is_keyword else None

    def form(self, nodes: Iterable[Node | None]) -> str:
        """The same for code that differs only in comments, layout, quote marks and optional punctuation."""
        tokens = []
        for node in walk(nodes, (*self.strings, "line_comment", "block_comment")):
            if "comment" not in node.type and (node.type in self.strings or not node.child_count):
                tokens.append(self.value(node) or text_of(node))
        return " ".join(token for token in tokens if token not in (",", ";", "\n"))

    def literals(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        return frozenset(filter(None, (self.value(node) for node in walk(nodes) if node.is_named)))

    def tokens(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        found = (
            self.value(n) or text_of(n) * (n.type in self.names) for n in walk(nodes) if n.is_named
        )
        return frozenset(filter(None, found))

    def variables_in(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        return frozenset(
            text_of(n) for n in walk(nodes) if n.type in self.variables and not self.value(n)
        )

    def calls_in(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        return frozenset(
            self.last_name(node) for node in walk(nodes) if node.type in self.calls
        ) - {""}

    def bare(self, node: Node) -> Node:
        """Without the parentheses and their like around it."""
        while node.type in self.wrappers and len(inner := parts_of(node)) == 1:
            node = inner[0]
        return node

    def chain(self, node: Node | None) -> list[str]:
        """`a`, `b` and `c` for `a.b(x).c()`."""
        names: list[str] = []
        while node:
            node = self.bare(node)
            if node.type in self.members:
                owner, member = self.members[node.type]
                names.append(text_of(part(node, member)))
                node = part(node, owner)
            elif node.type in self.calls:
                node = part(node, self.calls[node.type])
            else:
                names += [text_of(node)] * (node.type in self.names)
                break
        return names[::-1]

    def last_name(self, node: Node | None) -> str:
        return "".join(self.chain(node)[-1:])

    def arguments(self, call: Node) -> list[Node]:
        return parts_of(part(call, "arguments"))

    def receiver(self, call: Node) -> Node | None:
        """`a.b` for `a.b.c()`."""
        member = call if call.type in self.members else part(call, self.calls[call.type])
        return (
            part(member, self.members[member.type][0])
            if member and member.type in self.members
            else None
        )

    def statements(self, body: Node | None) -> list[Node]:
        """Of a block; anything else is its own one statement."""
        if not body or body.type not in self.blocks:
            return [body] if body else []
        inner = parts_of(body)
        return self.statements(inner[0]) if len(inner) == 1 else inner

    def function_name(self, function: Node) -> str:
        """Its own, or that of what it is bound to; empty for a callback."""
        parent = function.parent
        if parent and parent.type in self.bindings and not part(function, "name"):
            return self.last_name(part(parent, self.bindings[parent.type][0]))
        is_member = parent and parent.type in self.pairs
        return text_of(part(function, "name") or (parts_of(parent)[0] if is_member else None))

    def parameters(self, function: Node) -> frozenset[str]:
        return self.variables_in([part(function, "parameters", "parameter")])

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Whether this node can fail a test. `helpers` are the functions of its file that can."""
        if node.type not in self.calls:
            return node.type in self.throws
        name = self.last_name(node)
        return name in helpers or (
            bool(re.fullmatch(self.checks, name)) and not self.always_holds(node)
        )

    def always_holds(self, check: Node) -> bool:
        """An assertion about literals alone, or that a value equals itself."""
        arguments = self.arguments(check)
        is_reflexive = len(arguments) == 2 and self.form(arguments[:1]) == self.form(arguments[1:])
        is_about_nothing = bool(arguments) and not self.tokens(arguments) - self.literals(arguments)
        return (is_reflexive or is_about_nothing) and not re.match(
            r"(?i)fail|fatal|error|panic", self.last_name(check)
        )


def _number(text: str) -> str:
    digits = text.replace("_", "")
    suffix = (
        r"([iu](\d+|size)|[lLn])$"
        if digits[:2].lower() == "0x"
        else r"([iuf](\d+|size)|[lLnfFdD])$"
    )
    digits = re.sub(suffix, "", digits)
    with suppress(ValueError):
        return literal(int(digits, 0))
    with suppress(ValueError):
        return literal(float(digits))
    return text
