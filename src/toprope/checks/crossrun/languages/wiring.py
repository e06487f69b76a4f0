"""How a test reaches the source: its imports, patch targets, keywords and guards.

Two versions of a test file are respelled so that they read the same where only these followed the
source. A respelling that goes wrong makes them differ, and the edit is then left to a person. A
language may have a `wiring.py` with a `WIRING`; one that has only faults gets what is here.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from toprope.checks.crossrun.languages import part_of
from toprope.checks.crossrun.languages.edits import Edit
from toprope.checks.crossrun.languages.patterns import NEVER
from toprope.checks.crossrun.languages.syntax import Syntax, find, part, text_of, walk
from toprope.values import dataclass

# Before a name, in the string that stands for the target of a patch.
PATCHED = "toprope patched "
_QUALIFIER = re.compile(rb"(?<![\w.:])(?:\w+(?:\.|::))*(\w+)(?:\.|::)$")
_LONGEST_QUALIFIER = 200  # bytes
_ASKS_ONE_NAME = r"[\s(!]*(?:not )?(?:\w+(?:\.|::))*(\w+)(?:\(\))?[\s)]*"
_LEAVES = r"(?is)return;?|(return |raise )?[\w.]*skip\w*\([^()]*\);?"


@dataclass(frozen=True)
class Keywords:
    """The parameters of a function that could be given by position, and must now be named."""

    first: int  # the position of the first
    names: tuple[str, ...]


@dataclass(frozen=True)
class Shifts:
    """What the change did to the source that a test must follow to reach the same code."""

    # Each definition that went to another file, with the folders and names of both files.
    moved: Mapping[str, frozenset[str]]
    unbound: frozenset[str]  # a module no longer has these names, so they cannot be patched there
    gone: frozenset[str]  # the changed source no longer mentions these
    keywords: Mapping[str, Keywords]  # by the name that callers write


class Wiring:
    patchers = NEVER  # a pattern for the functions that patch a name
    # False where a call that does not fit the signature goes wrong without an error of its own.
    checks_signatures = True

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def without_places(self, root: Node, text: str, shifts: Shifts) -> list[Edit]:
        """Return the edits that leave out where a moved or patched name is found."""
        edits = list(self._qualifiers(root, text, shifts))
        edits += self.local_imports(root, {*shifts.moved, *shifts.gone})
        for call in find([root], self.syntax.calls):
            if re.fullmatch(self.patchers, text_of(part(call, "function"))):
                edits += self._patch_target(call, shifts)
        return edits

    def brought_up_to_date(self, root: Node, shifts: Shifts) -> list[Edit]:
        """Return the edits that name arguments, and drop the guards that ask what is gone."""
        edits = list(self.skip_marks(root, shifts))
        for branch in find([root], self.syntax.branches):
            if asks_only(part(branch, "condition"), shifts.gone):
                edits += self._unguarded(branch)
        for call in find([root], self.syntax.calls):
            keywords = shifts.keywords.get(self.syntax.last_name(call))
            if keywords:
                edits += self.named(self.syntax.arguments(call)[keywords.first :], keywords.names)
        return edits

    def forms(self, root: Node, text: str) -> list[str]:
        """Return a file's statements, spelled so that comments and layout do not show."""
        forms = [self.syntax.form([statement]) for statement in root.children]
        return list(filter(None, forms))

    def keywords(self, old: Node, new: Node) -> Keywords | None:
        """Return what must be named in calls of a function, given its two versions."""
        return None

    def named(self, arguments: list[Node], names: tuple[str, ...]) -> Iterator[Edit]:
        """Yield the edits that give these arguments these names."""
        yield from ()

    def local_imports(self, root: Node, names: Collection[str]) -> Iterator[Edit]:
        """Yield the edits that take these names out of the imports inside functions."""
        yield from ()

    def skip_marks(self, root: Node, shifts: Shifts) -> Iterator[Edit]:
        """Yield the edits that remove each mark to skip a test that asks what is gone."""
        yield from ()

    def _qualifiers(self, root: Node, text: str, shifts: Shifts) -> Iterator[Edit]:
        data = text.encode(errors="replace")
        for node in walk([root], prune=self.syntax.strings):
            if node.type not in self.syntax.names or text_of(node) not in shifts.moved:
                continue
            start = max(0, node.start_byte - _LONGEST_QUALIFIER)
            found = _QUALIFIER.search(data, start, node.start_byte)
            if found and found[1].decode() in shifts.moved[text_of(node)]:
                yield found.start(), node.start_byte, ""

    def _patch_target(self, call: Node, shifts: Shifts) -> Iterator[Edit]:
        """Respell `"module.name"`, or `module, "name"`, without the module."""
        target = self.syntax.arguments(call)[:2]
        if target and self.syntax.value(target[0]):
            target = target[:1]
        spelled = ".".join(self.syntax.value(each) or text_of(each) for each in target)
        found = re.fullmatch(r'"?(?:\w+\.)+"?(\w+)', spelled)
        if found and self.syntax.value(target[-1]) and found[1] in shifts.unbound:
            yield target[0].start_byte, target[-1].end_byte, f'"{PATCHED}{found[1]}"'

    def _unguarded(self, branch: Node) -> Iterator[Edit]:
        """Put a branch's statements in its place. One that only leaves the test is removed."""
        statements = self.syntax.statements(part(branch, "consequence"))
        if not statements or part(branch, "alternative", "initializer"):
            return
        if len(statements) == 1 and re.fullmatch(_LEAVES, text_of(statements[0])):
            yield branch.start_byte, branch.end_byte, ""
            return
        done = branch.start_byte
        for statement in statements:
            yield done, statement.start_byte, "\n" + " " * branch.start_point[1]
            done = statement.end_byte
        yield done, branch.end_byte, ""


def asks_only(condition: Node | None, names: Collection[str]) -> bool:
    """Return True for a condition that is one of these names, perhaps called or negated."""
    found = re.fullmatch(_ASKS_ONE_NAME, text_of(condition))
    return bool(found and found[1] in names)


def wiring_of(path: str) -> Wiring | None:
    """Return the wiring of a file's language, or None if its functions can be given no fault."""
    own = part_of(path, "wiring")
    if own:
        wiring: Wiring = own.WIRING
        return wiring
    faults = part_of(path, "faults")
    if faults:
        return Wiring(faults.FAULTS.syntax)
    return None
