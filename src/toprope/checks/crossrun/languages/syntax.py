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
_STRING = r"""(?s)[a-z]*(?P<hashes>#*)(?P<quote>\"\"\"|["'`])(?P<text>.*)(?P=quote)(?P=hashes)"""
_OPTIONAL_PUNCTUATION = (",", ";", "\n")
_ALWAYS_FAILS = r"(?i)fail|fatal|error|panic"
_TREES_KEPT = 64


def walk(nodes: Iterable[Node | None], prune: Collection[str] = ()) -> Iterator[Node]:
    """Yield these nodes and all within them, in the order of the text.

    A node of a type in `prune` is yielded, but not entered.
    """
    stack = [node for node in nodes if node]
    stack.reverse()
    while stack:
        node = stack.pop()
        yield node
        if node.type not in prune:
            stack += reversed(node.children)


def find(
    nodes: Iterable[Node | None], types: Collection[str], prune: Collection[str] = ()
) -> list[Node]:
    """Return the nodes of these types that `walk` yields."""
    return [node for node in walk(nodes, prune) if node.type in types]


def outermost(nodes: Iterable[Node | None], types: Collection[str]) -> list[Node]:
    """Return the nodes of these types that lie in no other node of these types."""
    return find(nodes, types, prune=types)


def text_of(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def one_line(text: str) -> str:
    """Return a text with one space for each run of white space."""
    return " ".join(text.split())


def is_comment(node: Node) -> bool:
    return "comment" in node.type


def parts_of(node: Node | None) -> list[Node]:
    """Return a node's named children, less comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not is_comment(child)]


def part(node: Node | None, *fields: str) -> Node | None:
    """Return the first of these fields that a node has."""
    if node is None:
        return None
    for field in fields:
        child = node.child_by_field_name(field)
        if child:
            return child
    return None


def name_of(node: Node | None) -> str:
    return text_of(part(node, "name"))


def operator_of(node: Node | None) -> str:
    return text_of(part(node, "operator"))


def ancestors(node: Node) -> Iterator[Node]:
    """Yield the nodes around a node, the nearest first."""
    while node.parent:
        node = node.parent
        yield node


def span(*nodes: Node) -> range:
    """Return the numbers of the lines from the first of these nodes to the last, from 1."""
    first = min(node.start_point[0] for node in nodes) + 1
    last = max(node.end_point[0] for node in nodes) + 1
    return range(first, last + 1)


class Syntax:
    """One grammar, with tables that say what its node types mean.

    Fields have the names that most grammars give them, unless a table says otherwise.
    """

    # --- Node types ---

    # Identifiers of every kind, and those among them that can stand for a value.
    names: Collection[str] = ("identifier",)
    variables: Collection[str] = ("identifier",)
    strings: Collection[str] = ()
    numbers: Collection[str] = ()
    # Nodes that mean the same as their only part.
    wrappers: Collection[str] = ("parenthesized_expression", "expression_statement")
    # Calls, each with the field that names what is called.
    calls: Mapping[str, str] = {"call_expression": "function"}
    # `a.b`, with the fields of a and b.
    members: Mapping[str, tuple[str, str]] = {}
    # Functions, anonymous ones too.
    functions: Collection[str] = ()
    blocks: Collection[str] = ("block",)
    returns: Collection[str] = ("return_statement",)
    throws: Collection[str] = ("throw_statement",)
    # Ifs and ternaries, with the fields condition, consequence and alternative.
    branches: Collection[str] = ("if_statement",)
    # Switches, whose subject is the field value or condition.
    switches: Collection[str] = ()
    # Cases of a switch: the first part is the label, and the others are the body.
    cases: Collection[str] = ()
    tries: Collection[str] = ("try_statement",)
    handlers: Collection[str] = ("catch_clause",)
    # Declarations and assignments, with the fields of the name and the value.
    bindings: Mapping[str, tuple[str, str]] = {}
    # `table[key]`
    lookups: Collection[str] = ()
    # Entries of a table: the first part is the key, and the last is the value.
    pairs: Collection[str] = ()
    # Arrays, tuples, the alternatives of a pattern, and the labels of one case.
    lists: Collection[str] = ()
    # Loops and interpolation. Arithmetic is known by its operator.
    computations: Collection[str] = ()
    # Nodes that compare their parts without an operator, as a pattern does.
    comparisons: Collection[str] = ()

    # --- Names in the code ---

    keywords: Mapping[str, object] = {"true": True, "false": False, "null": None}
    # Names that leave a literal a literal, such as Some, Ok, String and to_string.
    constructors: Collection[str] = ()
    # Calls that compare their receiver and arguments.
    equalities: Collection[str] = ("equals",)
    # Calls that seek their argument in their receiver.
    memberships: Collection[str] = ("contains",)
    # Calls that look their first argument up in their receiver.
    getters: Collection[str] = ("get", "getOrDefault", "has", "containsKey", "contains_key")
    # A pattern for the names of calls that can fail a test.
    checks = r"(?i)_?(assert|check|verify|expect|validate|fail)\w*"

    ends_with_value = False  # a block's last expression is its value

    def __init__(self, grammar: Callable[[], object], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._language = tree_sitter.Language(grammar())
        self.parse = lru_cache(maxsize=_TREES_KEPT)(self._parse)

    def _parse(self, text: str) -> Node:
        """Return the root, whose `has_error` says whether some of the text was not understood."""
        parser = tree_sitter.Parser(self._language)
        source = text.encode(errors="replace")
        root = parser.parse(source).root_node
        if not root.has_error:
            return root
        buffer = bytearray(self.with_stand_ins(source))
        if buffer == source:
            return root
        mended = parser.parse(buffer).root_node
        if mended.has_error:
            return root
        buffer[:] = source  # each node reads its text from the buffer, and now gets the real one
        return mended

    def with_stand_ins(self, source: bytes) -> bytes:
        """Return the source with a stand-in of equal length for what the grammar lacks."""
        return source

    def problem(self, text: str) -> str:
        """Return where a text is first not understood, or nothing if all of it is."""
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
        """Return a literal as `literal` spells it, and None for any other node."""
        if node.type in self.strings:
            return _string(node)
        if node.type in self.numbers:
            return _number(text_of(node))
        is_word = node.is_named and not node.named_child_count
        if is_word and text_of(node) in self.keywords:
            return literal(self.keywords[text_of(node)])
        return None

    def form(self, nodes: Iterable[Node | None]) -> str:
        """Spell code so that comments, layout, quote marks and optional punctuation do not show."""
        tokens = []
        for node in walk(nodes, prune=(*self.strings, "line_comment", "block_comment")):
            is_token = node.type in self.strings or not node.child_count
            if is_token and not is_comment(node):
                tokens.append(self.value(node) or text_of(node))
        return " ".join(token for token in tokens if token not in _OPTIONAL_PUNCTUATION)

    def literals(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        values = (self.value(node) for node in walk(nodes) if node.is_named)
        return frozenset(value for value in values if value)

    def tokens(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        """Return the identifiers and literals in these nodes."""
        found = set()
        for node in walk(nodes):
            if not node.is_named:
                continue
            value = self.value(node)
            if value:
                found.add(value)
            elif node.type in self.names:
                found.add(text_of(node))
        return frozenset(found - {""})

    def has_only_literals(self, nodes: Collection[Node]) -> bool:
        return self.tokens(nodes) <= self.literals(nodes)

    def variables_in(self, nodes: Iterable[Node | None]) -> frozenset[str]:
        variables = find(nodes, self.variables)
        return frozenset(text_of(node) for node in variables if not self.value(node))

    def calls_in(self, nodes: Collection[Node | None]) -> frozenset[str]:
        """Return the last name of everything that these nodes call."""
        return frozenset(map(self.last_name, find(nodes, self.calls))) - {""}

    def bare(self, node: Node) -> Node:
        """Return a node without the parentheses and other wrappers around it."""
        while node.type in self.wrappers:
            inner = parts_of(node)
            if len(inner) != 1:
                break
            node = inner[0]
        return node

    def chain(self, node: Node | None) -> list[str]:
        """Return `a`, `b` and `c` for `a.b(x).c()`."""
        names = []
        while node:
            node = self.bare(node)
            if node.type in self.members:
                owner, member = self.members[node.type]
                names.append(text_of(part(node, member)))
                node = part(node, owner)
            elif node.type in self.calls:
                node = part(node, self.calls[node.type])
            else:
                if node.type in self.names:
                    names.append(text_of(node))
                break
        names.reverse()
        return names

    def last_name(self, node: Node | None) -> str:
        """Return `c` for `a.b(x).c()`, and nothing for a node without a name."""
        names = self.chain(node)
        return names[-1] if names else ""

    def arguments(self, call: Node) -> list[Node]:
        return parts_of(part(call, "arguments"))

    def receiver(self, call: Node) -> Node | None:
        """Return `a.b` for `a.b.c()`."""
        member: Node | None = call
        if call.type not in self.members:
            member = part(call, self.calls[call.type])
        if member is None or member.type not in self.members:
            return None
        owner, _ = self.members[member.type]
        return part(member, owner)

    def statements(self, body: Node | None) -> list[Node]:
        """Return the statements of a block. Any other node is its own only statement."""
        if body is None:
            return []
        if body.type not in self.blocks:
            return [body]
        inner = parts_of(body)
        if len(inner) == 1:
            return self.statements(inner[0])
        return inner

    def function_name(self, function: Node) -> str:
        """Return a function's own name, or the name that it is bound to. A callback has none."""
        parent = function.parent
        if part(function, "name") or parent is None:
            return name_of(function)
        if parent.type in self.bindings:
            name, _ = self.bindings[parent.type]
            return self.last_name(part(parent, name))
        if parent.type in self.pairs:
            return text_of(parts_of(parent)[0])
        return ""

    def parameters(self, function: Node) -> frozenset[str]:
        return self.variables_in([part(function, "parameters", "parameter")])

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Return True if a node can fail a test. `helpers` are the functions of its file that can.

        It goes by names, so it misses a helper in another file whose name does not say so.
        """
        if node.type not in self.calls:
            return node.type in self.throws
        name = self.last_name(node)
        if name in helpers:
            return True
        return bool(re.fullmatch(self.checks, name)) and not self.always_holds(node)

    def always_holds(self, check: Node) -> bool:
        """Return True for an assertion about literals alone, or that a value equals itself."""
        arguments = self.arguments(check)
        if not arguments or re.match(_ALWAYS_FAILS, self.last_name(check)):
            return False
        if len(arguments) == 2 and self.form(arguments[:1]) == self.form(arguments[1:]):
            return True
        return self.has_only_literals(arguments)


def _string(node: Node) -> str:
    text = text_of(node)
    quoted = re.fullmatch(_STRING, text)
    if quoted:
        text = quoted["text"]
    if "raw" not in node.type:
        text = re.sub(r"\\([^ux])", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
    return literal(text)


def _number(text: str) -> str:
    digits = text.replace("_", "")
    type_suffix = r"([iuf](\d+|size)|[lLnfFdD])$"
    if digits.lower().startswith("0x"):  # where d and f are digits
        type_suffix = r"([iu](\d+|size)|[lLn])$"
    digits = re.sub(type_suffix, "", digits)
    with suppress(ValueError):
        return literal(int(digits, 0))
    with suppress(ValueError):
        return literal(float(digits))
    return text
