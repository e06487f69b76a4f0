"""Whether a test that the change has, in its old place or a new one, is still the base's."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.matching import whereabouts
from toprope.checks.crossrun.judge.renames import renamed
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline
from toprope.checks.crossrun.results import TestResult


def is_written_alike(roles: FileRoles, before: TestResult, after: TestResult) -> bool:
    """Return True if two tests have the same code, and their files the same helpers for it.

    It is False where either test cannot be read. It does not see a helper in another file.
    """
    old_file, old = whereabouts(before, roles, old=True)
    new_file, new = whereabouts(after, roles, old=False)
    if old is None or new is None or old.form != new.form:
        return False
    old_parts = _definitions_used(old, roles.old_outline(old_file))
    return old_parts <= _definitions_used(new, roles.new_outline(new_file))


def _definitions_used(test: Definition, outline: Outline | None) -> set[str]:
    """Return the forms of the constants and helpers that a test names, even through others."""
    if outline is None:
        return set()
    forms = set()
    named = set(test.tokens)
    unread = list(named)
    while unread:
        name = unread.pop()
        for statement in outline.binding([name]):
            if statement.effect is not Effect.IMPORT:
                forms.add(statement.form)
                unread += statement.tokens - named
                named |= statement.tokens
    return forms


def examples_live_on(roles: FileRoles, path: str, renames: Mapping[str, str]) -> bool:
    """Return True if a file had fenced examples, and the changed source still has them all.

    Imports and module paths are not compared, so an example that now uses a namesake from another
    module passes for the same. Any other edit makes it False.
    """
    old = _examples(path, renamed(roles.change.old_text(path), renames, path))
    new = set()
    for changed in roles.code:
        new |= _examples(changed, roles.change.new_text(changed))
    return bool(old) and old <= new


def _examples(path: str, text: str) -> set[str]:
    """Return the code of each fenced example, less white space and what a move changes."""
    ignored = rf"{vocabulary_of(path).ignored_in_example}|\s"
    examples = re.findall(r"(?s)```(.*?)```", text)
    return {re.sub(ignored, "", example) for example in examples}
