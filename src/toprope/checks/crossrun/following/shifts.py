"""What moved in the source, what went, and which parameters must now be named."""

import re
from collections import Counter
from collections.abc import Callable

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.hollow.functions import (
    files_naming,
    functions_in,
    functions_named,
    old_functions,
)
from toprope.checks.crossrun.judge.renames import module_parts
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.faults import Function
from toprope.checks.crossrun.languages.outline import Outline
from toprope.checks.crossrun.languages.wiring import Keywords, Shifts, wiring_of

_Read = Callable[[str], str]  # gives the text of a file on one side of the change


@remembered
def shifts_in(roles: FileRoles) -> Shifts:
    moved = {}
    for name, (origin, destination) in moves_in(roles).items():
        moved[name] = frozenset(module_parts(origin) + module_parts(destination))
    return Shifts(moved, _unbound(roles), _gone(roles), _keywords(roles))


@remembered
def moves_in(roles: FileRoles) -> dict[str, tuple[str, str]]:
    """Return each name that one file defined and another does now, with those two files.

    A name that has a namesake is left out, since a test may have turned to that. So is one that
    the source no longer calls: what is left may be a copy that is kept for the tests.
    """
    change = roles.change
    before = definers(roles, change.old_text)
    after = definers(roles, change.new_text)
    old_calls = _calls(roles, change.old_text)
    new_calls = _calls(roles, change.new_text)
    moves = {}
    for name in sorted(before.keys() & after.keys()):
        is_abandoned = old_calls[name] and not new_calls[name]
        is_single = len(before[name]) == len(after[name]) == 1
        if is_single and before[name] != after[name] and not is_abandoned:
            moves[name] = (before[name][0], after[name][0])
    for path in files_naming(roles, moves):
        text = change.new_text(path)
        aliases = {alias for _, alias in re.findall(vocabulary_of(path).import_alias, text)}
        for name in moves.keys() & (global_names(path, text) | aliases):
            if path != moves[name][1]:
                del moves[name]
    return moves


def definers(roles: FileRoles, read: _Read) -> dict[str, list[str]]:
    """Return each global name of the changed source, with the files that define it."""
    found: dict[str, list[str]] = {}
    for path in roles.code:
        for name in global_names(path, read(path)):
            found.setdefault(name, []).append(path)
    return found


def global_names(path: str, text: str) -> set[str]:
    names = set()
    for pattern in vocabulary_of(path).global_names:
        names.update(re.findall(pattern, text))
    return names


def _calls(roles: FileRoles, read: _Read) -> Counter[str]:
    calls: Counter[str] = Counter()
    for path in roles.code:
        uses = re.sub(vocabulary_of(path).routine, "", read(path))
        calls.update(re.findall(r"\b(\w+)\(", uses))
    return calls


def _unbound(roles: FileRoles) -> frozenset[str]:
    """Return the names that a module lost, less those that have gained a definition to patch."""
    lost: set[str] = set()
    for path in roles.code:
        new = roles.new_outline(path)
        if new is not None:
            lost |= _bound(roles.old_outline(path) or Outline({})) - _bound(new)
    defined = Counter(each.name for path in roles.code for each in functions_in(roles, path))
    defined -= Counter(each.name for each in old_functions(roles))
    return frozenset(lost - defined.keys())


def _bound(outline: Outline) -> set[str]:
    return {name for each in outline.statements if not each.group for name in each.binds}


def _gone(roles: FileRoles) -> frozenset[str]:
    words = re.findall(r"\w+", "\n".join(map(roles.change.new_text, roles.code)))
    return frozenset(definers(roles, roles.change.old_text)).difference(words)


def _keywords(roles: FileRoles) -> dict[str, Keywords]:
    old = {function.title: function for function in old_functions(roles)}
    found = {}
    for path in roles.code:
        for function in functions_in(roles, path):
            keywords = _keywords_of(old.get(function.title), function)
            if not keywords:
                continue
            # A call does not say which of several namesakes it means, so they must all agree.
            namesakes = functions_named(roles, frozenset([function.called_as]))
            if all(_keywords_of(old.get(each.title), each) == keywords for each in namesakes):
                found[function.called_as] = keywords
    return found


def _keywords_of(old: Function | None, new: Function) -> Keywords | None:
    wiring = wiring_of(new.path)
    if not old or not wiring:
        return None
    return wiring.keywords(old.node, new.node)
