"""Whether a test that the change has, in its old place or a new one, is still the base's."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.counterparts import whereabouts
from toprope.checks.crossrun.outline import Definition, Effect, Outline
from toprope.checks.crossrun.renames import renamed
from toprope.checks.crossrun.results import Result
from toprope.checks.crossrun.sorting import Sorting


def is_written_alike(sorting: Sorting, before: Result, after: Result) -> bool:
    """Whether two tests have the same code, constants and helpers. False if that is unknown."""
    old_file, old = whereabouts(before, sorting, old=True)
    new_file, new = whereabouts(after, sorting, old=False)
    if old is None or new is None or old.form != new.form:
        return False
    old_parts = _definitions_used(old, sorting.old_outline(old_file))
    return old_parts <= _definitions_used(new, sorting.new_outline(new_file))


def _definitions_used(test: Definition, outline: Outline | None) -> set[str]:
    """The forms of the constants and helpers that a test names, directly or through others."""
    if outline is None:
        return set()
    forms = set()
    named = set(test.words)
    unread = list(named)
    while unread:
        name = unread.pop()
        for statement in outline.statements:
            if statement.effect is not Effect.IMPORT and name in statement.binds:
                forms.add(statement.form)
                unread += statement.words - named
                named |= statement.words
    return forms


def examples_live_on(sorting: Sorting, path: str, renames: Mapping[str, str]) -> bool:
    """Whether a file had fenced examples in its documentation, and the source still has them all."""
    old = _examples(renamed(sorting.change.old_text(path), renames))
    new = set()
    for changed in sorting.code:
        new |= _examples(sorting.change.new_text(changed))
    return bool(old) and old <= new


def _examples(text: str) -> set[str]:
    """The code of each fenced example, less its imports and module paths, which a move changes."""
    found = set()
    for example in re.findall(r"(?s)```(.*?)```", text):
        found.add(re.sub(r"//[/!](?: #)?(?: +use [^;]*;)?|\b[a-z_]\w*::|\s", "", example))
    return found
