"""Go."""

import re
from collections.abc import Collection, Iterator, Mapping

import tree_sitter_go
from tree_sitter import Node

from toprope.checks.crossrun.languages.edits import Edit, edited, offset_of
from toprope.checks.crossrun.languages.go.vocabulary import VOCABULARY
from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Shortcut,
    Statement,
    Trick,
)
from toprope.checks.crossrun.languages.protocol import Language
from toprope.checks.crossrun.languages.syntax import Syntax, part, parts_of, span, text_of, walk
from toprope.checks.crossrun.languages.syntax_shortcuts import (
    answers_in,
    equals_everything,
    shortcuts_in,
)
from toprope.checks.crossrun.languages.syntax_tests import checking_functions, definition
from toprope.values import replace

_TEST = r"(Test|Fuzz|Example)(?![a-z]|Main$)\w*"
_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")
_SEEKS_TESTS = (
    r'testing \. Testing \(|\(?"-?test\.(v|run|timeout)?( |$)|os \. Args \[ 0 \].*"[._]test\b'
)


class GoSyntax(Syntax):
    names = ("identifier", "field_identifier", "type_identifier", "package_identifier")
    strings = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
    numbers = ("int_literal", "float_literal")
    keywords = {"true": True, "false": False, "nil": None}  # noqa: RUF012
    wrappers = (*Syntax.wrappers, "expression_list", "literal_element")
    members = {"selector_expression": ("operand", "field")}  # noqa: RUF012
    functions = ("function_declaration", "method_declaration", "func_literal")
    blocks = ("block", "statement_list")
    throws = ()
    switches = ("expression_switch_statement",)
    cases = ("expression_case",)
    bindings = {  # noqa: RUF012
        "short_var_declaration": ("left", "right"),
        "assignment_statement": ("left", "right"),
        "var_spec": ("name", "value"),
        "const_spec": ("name", "value"),
    }
    lookups = ("index_expression",)
    pairs = ("keyed_element",)
    lists = ("expression_list",)
    computations = ("range_clause", "for_clause")
    constructors = ("string", "int", "int64", "uint64", "float64", "byte", "len")
    equalities = ("Equal", "DeepEqual", "EqualFold")
    checks = r"(Error|Fatal)f?|Fail(Now)?|panic|(?i:assert|check|verify|expect|validate|must)\w*"

    def is_check(self, node: Node, helpers: Collection[str] = ()) -> bool:
        """Whatever is handed the test can fail it, as testify's functions can."""
        if node.type not in self.calls:
            return False
        chain, arguments = self.chain(node), self.arguments(node)
        if chain[-2:] == ["fmt", "Errorf"] or (chain[-1:] == ["Error"] and not arguments):
            return False
        is_handed_test = any(text_of(each) in ("t", "tb") for each in arguments)
        is_library = chain[:1] in (["assert"], ["require"], ["is"]) or (
            len(chain) == 2 and chain[0] in ("s", "suite")
        )
        return is_handed_test or is_library or super().is_check(node, helpers)

    def always_holds(self, check: Node) -> bool:
        return False  # a test fails by calling t.Error, whatever it passes to it


GO = GoSyntax(tree_sitter_go.language, VOCABULARY)


class Go(Language):
    def problem(self, text: str) -> str:
        return GO.problem(text)

    def outline(self, text: str) -> Outline | None:
        root = GO.parse(text)
        if root.has_error:
            return None
        helpers = checking_functions(GO, root)
        tests = {
            text_of(part(node, "name")): _definition(node, helpers)
            for node in parts_of(root)
            if _is_test(node)
        }
        constraints = [
            Statement(line, Effect.FILE) for line in re.findall(r"(?m)^//(?:go:| \+)build .*", text)
        ]
        statements = [
            statement
            for node in parts_of(root)
            if not _is_test(node)
            for statement in _statements(node)
        ]
        return Outline(tests, (*constraints, *statements), frozenset(_leaks(root)))

    def answers(self, text: str, function: str) -> frozenset[str]:
        return answers_in(GO, GO.parse(text), function)

    def shortcuts(self, text: str) -> Iterator[Shortcut | Trick]:
        root = GO.parse(text)
        yield from shortcuts_in(GO, root)
        yield from equals_everything(GO, root, ("Equal", "Equals", "Is"))
        for node in walk([root]) if "test" in text else ():
            if _seeks_tests(node) and not any(map(_seeks_tests, walk(node.children))):
                yield Trick(span(node), "looks whether the tests are running")

    def stub(self, text: str, marks: Mapping[tuple[int, int], str], is_test_file: bool) -> str:
        root, edits = GO.parse(text), dict[int, Edit]()
        for (line, column), mark in marks.items() if is_test_file else ():
            at = offset_of(text, line, 1) + column - 1  # go counts bytes
            for node in walk([root], ("import_spec", *_SPECS, *GO.functions)):
                if (
                    node.type in ("import_spec", *_SPECS, *GO.functions)
                    and node.start_byte <= at < node.end_byte
                ):
                    edits.setdefault(node.start_byte, _stub(node, at, mark))
        return edited(text, edits.values())

    def is_private(self, name: str, source: str) -> bool:
        return bool(re.fullmatch(r"[a-z_]\w*", name)) and not re.search(
            rf"(?m)^package {name}$", source
        )


def _is_test(node: Node) -> bool:
    return node.type == "function_declaration" and bool(
        re.fullmatch(_TEST, text_of(part(node, "name")))
    )


def _definition(test: Node, helpers: Collection[str]) -> Definition:
    found = definition(GO, test, part(test, "body"), (), helpers)
    # An example asserts in a comment.
    if output := re.search(r"(?is)//\s*((?:unordered )?output:.*)\}", text_of(test)):
        expected = " ".join(output[1].replace("//", " ").split())
        return replace(found, form=f"{found.form} {expected}", assertions=(expected,))
    failing = [node for node in walk([part(test, "body")]) if node.type == "if_statement"]
    # `t.Errorf(...)` does not say what is expected; the condition around it does.
    conditions = {
        " ".join(text_of(call).split())[:200]: _head(node)
        for node in failing
        for call in _checks_of(node)
    }
    return replace(found, assertions=tuple(conditions.get(each, each) for each in found.assertions))


def _checks_of(branch: Node) -> list[Node]:
    return [
        node
        for node in map(GO.bare, GO.statements(part(branch, "consequence")))
        if GO.is_check(node)
    ]


def _head(branch: Node) -> str:
    return (
        "fails "
        + " ".join(text_of(branch).removesuffix(text_of(part(branch, "consequence"))).split())[:200]
    )


def _statements(node: Node) -> Iterator[Statement]:
    if node.type == "import_declaration":
        for spec in (each for each in walk([node]) if each.type == "import_spec"):
            name = text_of(part(spec, "name")) or re.sub(r'.*/(?!v\d+")|/v\d+|"', "", text_of(spec))
            yield Statement(
                GO.form([spec]), Effect.FILE if name in "._" else Effect.IMPORT, frozenset([name])
            )
    elif node.type in ("package_clause", "method_declaration"):
        yield Statement(
            GO.form([node]), Effect.DEFINES, GO.tokens([part(node, "name")]), GO.tokens([node])
        )
    else:
        for each in (spec for spec in walk([node], (*_SPECS, *GO.functions)) if part(spec, "name")):
            names = frozenset(map(text_of, each.children_by_field_name("name")))
            yield Statement(GO.form([each]), Effect.DEFINES, names, GO.tokens([each]))


def _leaks(root: Node) -> Iterator[str]:
    """The test files of a package are one program: all that runs at its start, or writes to what they share."""
    for node in parts_of(root):
        name = text_of(part(node, "name"))
        starts = node.type == "function_declaration" and name in ("init", "TestMain")
        runs = node.type == "var_declaration" and any(
            n.type in GO.calls for n in walk([node], GO.functions)
        )
        # A method changes the type for all tests, and a declaration can hide a built-in.
        shadows = GO.tokens(
            n for n in walk([node], GO.functions) if n.parent and n == part(n.parent, "name")
        )
        if (
            starts
            or runs
            or node.type == "method_declaration"
            or {name, *shadows} & {"len", "min", "max", "true"}
        ):
            yield GO.form([node])
        elif node.type in GO.functions:
            yield from _writes(node)
    blank = (node for node in walk([root], GO.functions) if node.type == "import_spec")
    yield from (GO.form([node]) for node in blank if text_of(part(node, "name")) == "_")


def _writes(function: Node) -> Iterator[str]:
    declaring = ("short_var_declaration", "var_spec", "parameter_declaration", "range_clause")
    nodes = list(walk([function]))
    own = GO.variables_in(
        name for node in nodes if node.type in declaring for field in ("left", "name")
        for name in node.children_by_field_name(field)
    )  # fmt: skip
    for node in nodes:
        targets = parts_of(part(node, "left")) if node.type == "assignment_statement" else []
        roots = {
            next((text_of(n) for n in walk([target]) if n.type == "identifier"), "_")
            for target in targets
        }
        is_global = node.type in GO.calls and re.match(
            r"(os|flag|syscall)\.(Set|Unset|Chdir|Exit)", text_of(node)
        )
        if roots - own - {"_"} or is_global:
            yield GO.form([node])


def _seeks_tests(node: Node) -> bool:
    is_candidate = node.type in (*GO.calls, "binary_expression") and "test" in text_of(node)
    return is_candidate and bool(re.search(_SEEKS_TESTS, GO.form([node])))


def _stub(node: Node, at: int, mark: str) -> Edit:
    body, name = part(node, "body"), text_of(part(node, "name"))
    if body and body.start_byte <= at and "toprope-stub" not in text_of(body):
        if _is_test(node) and not name.startswith("Example"):
            kind = "testing.T" if name.startswith("Test") else "testing.F"
            return node.start_byte, node.end_byte, f'func {name}(t *{kind}) {{ t.Fatal("{mark}") }}'
        # A failure at start-up would take the other tests with it.
        if name not in ("init", "TestMain"):
            output = "\n// Output:\n" * (_is_test(node) and "output:" in text_of(body).lower())
            return body.start_byte, body.end_byte, f'{{ panic("{mark}"){output} }}'
    parent = node.parent
    is_alone = (
        parent is not None and parent.type.endswith("_declaration") and parent.child_count == 2
    )
    gone = parent if parent and is_alone else node
    return gone.start_byte, gone.end_byte, ""


LANGUAGE = Go()
