"""Code in a Python test file that may reach the tests of other files.

A leak only makes more tests run, so most doubtful code counts as one. A patch that a test makes
through a helper in another file is missed.
"""

import ast
from collections.abc import Iterator

from toprope.checks.crossrun.languages.python.tree import (
    Function,
    bound_name,
    first_name,
    has_keyword,
    is_main_guard,
    last_name,
    tokens_in,
)
from toprope.checks.crossrun.languages.vocabulary import words

_PATCHES = words("setattr delattr reload import_module __import__ exec putenv MonkeyPatch")
_MONKEYPATCH_FIXTURE = words("monkeypatch mp m")  # its usual names; it undoes what it patches
_MUTATORS = words("update append insert extend pop clear remove add setdefault")
_STARTS_A_MOCK = words("start __enter__")
_HARMLESS_CALLS = words(
    "Path PurePath resolve absolute joinpath join dirname abspath compile getLogger "
    "dict list set tuple frozenset range sorted zip len str int float object "
    "Decimal Fraction date datetime timedelta namedtuple TypeVar dedent strip split"
)


def leaks_in(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield what acts at import, autouse fixtures, and any patch that nothing is seen to undo."""
    for node in tree.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from filter(_acts_at_import, members)

    imported = {bound_name(node) for node in ast.walk(tree) if isinstance(node, ast.alias)}
    uses_mocks = "patch" in imported or "patch" in tokens_in([tree])
    for inner in ast.walk(tree):
        if isinstance(inner, ast.Call):
            if has_keyword(inner, "autouse") or _patches(inner, imported, uses_mocks):
                yield inner
        elif _writes_a_member(inner) and first_name(inner) in imported:
            yield inner


def has_side_effects(node: ast.AST) -> bool:
    """Return True if running a node may do more than bind names."""
    if isinstance(node, Function | ast.Lambda):
        return False
    if _writes_a_member(node):
        return True
    if isinstance(node, ast.Call) and not _is_harmless(node):
        return True
    if isinstance(node, ast.ClassDef):
        return any(map(has_side_effects, node.body))
    return any(map(has_side_effects, ast.iter_child_nodes(node)))


def _acts_at_import(statement: ast.stmt) -> bool:
    if is_main_guard(statement):
        return False
    return has_side_effects(statement) or "pytest_plugins" in tokens_in([statement])


def _writes_a_member(node: ast.AST) -> bool:
    """Return True for `a.b` or `a[b]` where it is assigned to or deleted."""
    return isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)


def _is_harmless(call: ast.Call) -> bool:
    return last_name(call) in _HARMLESS_CALLS or first_name(call) == "pytest"


def _patches(call: ast.Call, imported: set[str], uses_mocks: bool) -> bool:
    name = last_name(call)
    if name in _PATCHES:
        return first_name(call) not in _MONKEYPATCH_FIXTURE
    if name in _MUTATORS:
        return first_name(call) in imported
    return uses_mocks and name in _STARTS_A_MOCK
