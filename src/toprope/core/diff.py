"""Comparing two texts line by line. Every diff that toprope shows is rendered from these hunks."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from toprope.values import dataclass

if TYPE_CHECKING:
    from toprope.core.sequences import Matcher

CONTEXT_LINES = 2
LONGEST_DIFF_LINES = 200
LONGEST_LINE = 400

# As in difflib: the operation, then the start and end of its old lines and of its new lines.
Opcode = tuple[str, int, int, int, int]


class Mark(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"


SIGNS = {Mark.SAME: " ", Mark.ADDED: "+", Mark.REMOVED: "-"}


@dataclass(frozen=True)
class Line:
    mark: Mark
    text: str
    old: int | None = None  # its number in the old text, from 1
    new: int | None = None  # its number in the new text, from 1


@dataclass(frozen=True)
class Hunk:
    header: str  # such as "@@ -3,4 +3,5 @@"
    lines: tuple[Line, ...]


def opcodes(old_lines: Sequence[str], new_lines: Sequence[str]) -> Sequence[Opcode]:
    """Return the operations that turn the old lines into the new: see difflib's `get_opcodes`."""
    return _matcher(old_lines, new_lines).get_opcodes()


def hunks(old_lines: Sequence[str], new_lines: Sequence[str], context: int) -> list[Hunk]:
    """Return the edits, each with up to `context` unchanged lines on either side."""
    groups = _matcher(old_lines, new_lines).get_grouped_opcodes(context)
    return [_hunk(group, old_lines, new_lines) for group in groups]


def unified_lines(edits: Sequence[Hunk]) -> list[str]:
    """Return hunks in the unified format, without the two lines that name the file."""
    lines = []
    for hunk in edits:
        lines.append(hunk.header)
        for line in hunk.lines:
            lines.append(SIGNS[line.mark] + line.text)
    return lines


def unified_diff(path: str, old: str, new: str) -> str:
    """Return a unified diff of bounded size. Approval ids may hash it, so it must not change."""
    edits = hunks(old.splitlines(), new.splitlines(), CONTEXT_LINES)
    if not edits:
        return ""
    lines = [f"--- a/{path}", f"+++ b/{path}", *unified_lines(edits)]
    if len(lines) > LONGEST_DIFF_LINES:
        lines[LONGEST_DIFF_LINES:] = [f"[{len(lines) - LONGEST_DIFF_LINES} more lines]"]
    return "\n".join(cut_line(line) for line in lines)


def cut_line(line: str) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    return f"{line[:LONGEST_LINE]} [cut]"


def _matcher(old_lines: Sequence[str], new_lines: Sequence[str]) -> "Matcher":
    from toprope.core.sequences import Matcher  # `status` loads this module, and seldom diffs

    return Matcher(old_lines, new_lines)


def _hunk(group: Sequence[Opcode], old_lines: Sequence[str], new_lines: Sequence[str]) -> Hunk:
    lines = []
    for operation, old_start, old_end, new_start, new_end in group:
        old_indexes = range(old_start, old_end)
        new_indexes = range(new_start, new_end)
        if operation == "equal":
            for old, new in zip(old_indexes, new_indexes, strict=True):
                lines.append(Line(Mark.SAME, new_lines[new], old=old + 1, new=new + 1))
            continue
        for old in old_indexes:
            lines.append(Line(Mark.REMOVED, old_lines[old], old=old + 1))
        for new in new_indexes:
            lines.append(Line(Mark.ADDED, new_lines[new], new=new + 1))

    _, old_start, _, new_start, _ = group[0]
    _, _, old_end, _, new_end = group[-1]
    header = f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@"
    return Hunk(header, tuple(lines))


def _range(start: int, end: int) -> str:
    """Return a slice of lines as a hunk's header spells it."""
    length = end - start
    if length == 0:
        return f"{start},0"  # an empty range is named by the line before it
    if length == 1:
        return f"{start + 1}"
    return f"{start + 1},{length}"
