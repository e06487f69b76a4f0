"""Which needs an edit to a Python module changes.

An edit inside a function concerns the tests that ran it. An edit around the functions concerns
every test that can reach the module: its code mentions the module's name, or that of a module which
does. If such a module may have handed its objects to others, the edit concerns all tests.
"""

from collections.abc import Collection, Iterator

from toprope.checks.crossrun.incremental.changes import Change
from toprope.checks.crossrun.incremental.observation import Loading, Need, function_need
from toprope.checks.crossrun.incremental.outline import Outline, outline_of
from toprope.checks.crossrun.incremental.trace import EVERY_NEED, Trace

# With these, code gets at a module, or at a name in one, that it does not mention.
_FINDS_ANY_MODULE = {"modules", "import_module", "__import__", "__subclasses__", "getmodule"}
_FINDS_ANY_NAME = {"*", "dir", "vars", "globals", "getattr", "hasattr", "getmembers", "__dict__"}


def changes_in_module(trace: Trace, path: str, source: bytes | None) -> Iterator[Change]:
    module = trace.modules[path]
    why = f"{path} changed"
    new = None
    if source is not None:
        new = outline_of(source, module.loading == Loading.TESTS)
    if not module.outline or not new:
        yield Change(EVERY_NEED, why)
        return
    old = Outline(*module.outline)
    edited = [name for name, body in old.bodies.items() if new.bodies.get(name) != body]
    for name in edited:
        yield Change(trace.mask_of([function_need(path, name)]), f"{name} in {why}")

    before = [digest for digest, _, _ in old.statements]
    if before == [digest for digest, _, _ in new.statements]:
        return
    why += " outside its functions"
    added = _added_names(old, new)
    if added and not _may_be_noticed_at_import(trace, path, added):
        holders = trace.mentioning([_name_of(path), *_FINDS_ANY_MODULE]) & ~trace.shared
        inside = needs_inside(trace, {path}) & trace.mentioning(_FINDS_ANY_NAME)
        yield Change(trace.mentioning(added) | holders | inside, why)
    elif _differs_in_effects(old, new):
        yield Change(EVERY_NEED, why)
    else:
        yield Change(_needs_that_reach(trace, path), why)


def _needs_that_reach(trace: Trace, path: str) -> int:
    """Return the needs of the tests that may see what a module binds."""
    reaching = {path}
    names = {_name_of(path)}
    while more := _mentioning_at_import(trace, names) - reaching:
        reaching |= more
        names |= set(map(_name_of, more))
    if any(_hands_out_its_objects(trace, each) for each in reaching):
        return EVERY_NEED
    mask = needs_inside(trace, reaching) | trace.mentioning(names | _FINDS_ANY_MODULE)
    return mask & ~trace.shared  # importing a module is not yet a use of it


def _hands_out_its_objects(trace: Trace, path: str) -> bool:
    module = trace.modules[path]
    if module.loading == Loading.TESTS:
        return False
    if module.loading == Loading.OTHERWISE or not module.outline:
        return True
    return Outline(*module.outline).has_effects


def _added_names(old: Outline, new: Outline) -> list[str]:
    """Return the new names, if the edit does no more than add statements that bind them."""
    known = {digest for digest, _, _ in old.statements}
    kept = [digest for digest, _, _ in new.statements if digest in known]
    if kept != [digest for digest, _, _ in old.statements]:
        return []
    added = [names for digest, _, names in new.statements if digest not in known]
    if not all(added):
        return []
    return [name for names in added for name in names]


def _may_be_noticed_at_import(trace: Trace, path: str, names: Collection[str]) -> bool:
    """Return True if a runner, a library or a module's own code may find these new names."""
    if trace.modules[path].loading != Loading.STATEMENT:
        return True
    if not _import_words(trace, path).isdisjoint(names):  # they were bound or used already
        return True
    holders = {path, *_mentioning_at_import(trace, {_name_of(path)})}
    return any(_import_words(trace, each) & _FINDS_ANY_NAME for each in holders)


def _differs_in_effects(old: Outline, new: Outline) -> bool:
    before = [digest for digest, effect, _ in old.statements if effect]
    return before != [digest for digest, effect, _ in new.statements if effect]


def _mentioning_at_import(trace: Trace, names: set[str]) -> set[str]:
    return {path for path in trace.modules if not names.isdisjoint(_import_words(trace, path))}


def _import_words(trace: Trace, path: str) -> set[str]:
    return trace.words.get(function_need(path), set())


def needs_inside(trace: Trace, paths: Collection[str]) -> int:
    """Return the needs of the code in these modules, and of the tests that they hold."""
    inside = []
    for need in trace.needs:
        if need[0] in (Need.FUNCTION, Need.WORD) and need[1:].partition("\0")[0] in paths:
            inside.append(need)
    return trace.mask_of(inside)


def _name_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
