"""Whether a test that the change has, in its old place or a new one, is still the base's."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.matching import whereabouts
from toprope.checks.crossrun.judge.renames import renamed
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline
from toprope.checks.crossrun.results import TestResult


def is_written_alike(roles: FileRoles, before: TestResult, after: TestResult) -> bool:
    """Whether two tests have the same code, constants and helpers. False if that is unknown."""
    old_file, old = whereabouts(before, roles, old=True)
    new_file, new = whereabouts(after, roles, old=False)
    if old is None or new is None or old.form != new.form:
        return False
    old_parts = _definitions_used(old, roles.old_outline(old_file))
    return old_parts <= _definitions_used(new, roles.new_outline(new_file))


def _definitions_used(test: Definition, outline: Outline | None) -> set[str]:
    """The forms of the constants and helpers that a test names, directly or through others."""
    if outline is None:
        return set()
    forms = set()
    named = set(test.tokens)
    unread = list(named)
    while unread:
        name = unread.pop()
        for statement in outline.statements:
            if statement.effect is not Effect.IMPORT and name in statement.binds:
                forms.add(statement.form)
                unread += statement.tokens - named
                named |= statement.tokens
    return forms


def examples_live_on(roles: FileRoles, path: str, renames: Mapping[str, str]) -> bool:
    """Whether a file had fenced examples in its documentation, and the source still has them all."""
    old = _examples(renamed(roles.change.old_text(path), renames))
    new = set()
    for changed in roles.code:
        new |= _examples(roles.change.new_text(changed))
    return bool(old) and old <= new


def _examples(text: str) -> set[str]:
    """The code of each fenced example, less its imports and module paths, which a move changes."""
    found = set()
    for example in re.findall(r"(?s)```(.*?)```", text):
        found.add(re.sub(r"//[/!](?: #)?(?: +use [^;]*;)?|\b[a-z_]\w*::|\s", "", example))
    return found
