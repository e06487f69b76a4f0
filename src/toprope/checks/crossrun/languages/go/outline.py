"""The tests of a Go file, what surrounds them, and what in it may reach other tests."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.go.syntax import GO, SPECS, START_UP, is_test
from toprope.checks.crossrun.languages.outline import (
    Definition,
    Effect,
    Outline,
    Statement,
)
from toprope.checks.crossrun.languages.syntax import (
    find,
    name_of,
    one_line,
    part,
    parts_of,
    text_of,
    walk,
)
from toprope.checks.crossrun.languages.syntax_tests import (
    as_assertion,
    checking_functions,
    definition,
)
from toprope.values import replace

_BUILD_CONSTRAINT = r"(?m)^//(?:go:| \+)build .*"
_EXAMPLE_OUTPUT = r"(?is)//\s*((?:unordered )?output:.*)\}"
_AROUND_PACKAGE_NAME = r'.*/(?!v\d+")|/v\d+|"'  # folders, a major version, and quote marks
_BUILT_INS = {"len", "min", "max", "true"}  # those that a declaration could hide to cheat
_DECLARATIONS = ("short_var_declaration", "var_spec", "parameter_declaration", "range_clause")
_CHANGES_THE_PROCESS = r"(os|flag|syscall)\.(Set|Unset|Chdir|Exit)"


def outline_of(root: Node, text: str) -> Outline:
    helpers = checking_functions(GO, root)
    tests = {}
    statements = [Statement(line, Effect.FILE) for line in re.findall(_BUILD_CONSTRAINT, text)]
    for node in parts_of(root):
        if is_test(node):
            tests[name_of(node)] = _definition(node, helpers)
        else:
            statements += _statements(node)
    leaks = frozenset(GO.form([node]) for node in _leaks(root))
    return Outline(tests, tuple(statements), leaks)


def _definition(test: Node, helpers: Collection[str]) -> Definition:
    body = part(test, "body")
    found = definition(GO, test, body, helpers=helpers)
    # An example asserts in a comment.
    output = re.search(_EXAMPLE_OUTPUT, text_of(test))
    if output:
        expected = one_line(output[1].replace("//", " "))
        return replace(found, form=f"{found.form} {expected}", assertions=(expected,))
    # `t.Errorf(...)` does not say what is expected; the condition around it does.
    conditions = _conditions_of_checks(body)
    return replace(found, assertions=tuple(conditions.get(each, each) for each in found.assertions))


def _conditions_of_checks(body: Node | None) -> dict[str, str]:
    """Return "fails if ..." for each check that stands directly in an `if`, by the check's text."""
    conditions = {}
    for branch in find([body], ("if_statement",)):
        block = part(branch, "consequence")
        head = as_assertion(text_of(branch).removesuffix(text_of(block)))
        for statement in map(GO.bare, GO.statements(block)):
            if GO.is_check(statement):
                conditions[as_assertion(text_of(statement))] = f"fails {head}"
    return conditions


def _statements(node: Node) -> Iterator[Statement]:
    if node.type == "import_declaration":
        yield from map(_import, find([node], ("import_spec",)))
    elif node.type in ("package_clause", "method_declaration"):
        names = GO.tokens([part(node, "name")])
        yield Statement(GO.form([node]), Effect.DEFINES, names, GO.tokens([node]))
    else:
        for each in walk([node], prune=(*SPECS, *GO.functions)):
            if part(each, "name"):
                names = frozenset(map(text_of, each.children_by_field_name("name")))
                yield Statement(GO.form([each]), Effect.DEFINES, names, GO.tokens([each]))


def _import(spec: Node) -> Statement:
    name = name_of(spec) or re.sub(_AROUND_PACKAGE_NAME, "", text_of(spec))
    # No test names a package that is imported for all its names, or for its side effects.
    effect = Effect.FILE if name in ("", ".", "_") else Effect.IMPORT
    return Statement(GO.form([spec]), effect, frozenset([name]))


def _leaks(root: Node) -> Iterator[Node]:
    """Yield what runs as a package's tests start, or writes to what they share.

    The test files of a package are one program. A leak only makes more tests run, so it errs
    towards too many; but a write through a local pointer is missed.
    """
    for node in parts_of(root):
        # A method changes its type for all tests.
        if node.type == "method_declaration" or _runs_at_start(node) or _hides_a_built_in(node):
            yield node
        elif node.type in GO.functions:
            yield from _shared_writes(node)
    for spec in find([root], ("import_spec",), prune=GO.functions):
        if name_of(spec) == "_":
            yield spec


def _runs_at_start(node: Node) -> bool:
    if node.type == "function_declaration":
        return name_of(node) in START_UP
    return node.type == "var_declaration" and bool(find([node], GO.calls, prune=GO.functions))


def _hides_a_built_in(declaration: Node) -> bool:
    names = [part(node, "name") for node in walk([declaration], prune=GO.functions)]
    return bool({name_of(declaration), *GO.tokens(names)} & _BUILT_INS)


def _shared_writes(function: Node) -> Iterator[Node]:
    """Yield a function's changes to the process, and to variables that it does not declare."""
    own = {"_"}
    for declaration in find([function], _DECLARATIONS):
        for field in ("left", "name"):
            own |= GO.variables_in(declaration.children_by_field_name(field))
    for node in walk([function]):
        if node.type == "assignment_statement":
            targets = parts_of(part(node, "left"))
            if any(_variable_of(target) not in own for target in targets):
                yield node
        elif node.type in GO.calls and re.match(_CHANGES_THE_PROCESS, text_of(node)):
            yield node


def _variable_of(target: Node) -> str:
    """Return `a` for `a.b[c]`, and the blank identifier for a target that has no variable."""
    identifiers = find([target], ("identifier",))
    return text_of(identifiers[0]) if identifiers else "_"
