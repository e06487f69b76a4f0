"""The part of a test file's edit that an approval of some of its tests covers."""

import re
from collections.abc import Collection

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.languages.outline import Outline
from toprope.core.diff import unified_diff


def diff_of_tests(path: str, names: Collection[str], roles: FileRoles) -> str:
    """Return a file's diff without the edits to other tests, which could crowd these out of it.

    The diff is whole unless each named test was itself edited: any other edit may be the cause.
    """
    old = roles.old_outline(path)
    new = roles.new_outline(path)
    if not old or not new or not all(_is_edited(name, old, new) for name in names):
        return roles.change.diff(path)
    others = old.tests.keys() ^ new.tests.keys()
    others |= {name for name in old.tests if _is_edited(name, old, new)}
    others -= set(names)
    for name in names:  # one test may call another
        used = old.tests[name].tokens | new.tests[name].tokens
        others = {other for other in others if other.rpartition("::")[2] not in used}
    if not others:
        return roles.change.diff(path)

    old_text = _without(roles.change.old_text(path), old, others, names)
    new_text = _without(roles.change.new_text(path), new, others, names)
    # The line numbers are no longer the file's.
    return re.sub(r"(?m)^@@ .*", "@@", unified_diff(path, old_text, new_text))


def _is_edited(name: str, old: Outline, new: Outline) -> bool:
    if name not in old.tests or name not in new.tests:
        return False
    return old.tests[name].form != new.tests[name].form


def _without(text: str, outline: Outline, dropped: set[str], kept: Collection[str]) -> str:
    """Return a text without the dropped tests and the blank lines before them."""
    own = {number for name in kept for number in outline.tests[name].lines}
    gone: set[int] = set()
    for name in dropped & outline.tests.keys():
        if own.isdisjoint(outline.tests[name].lines):
            gone.update(outline.tests[name].lines)

    lines: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if number not in gone:
            lines.append(line)
            continue
        while lines and not lines[-1].strip():
            lines.pop()
    return "\n".join(lines)
