"""Two texts or a diff, cut into the words that differ and those that do not, for a page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from os.path import commonprefix

from toprope.core.diff import Opcode
from toprope.core.verdict import Difference, Reason
from toprope.system.output import printable

LONGEST_LOG = 60_000
LONGEST_VALUE = 2000
_ALIKE = 0.4  # below this, marking what differs would mark nearly everything
_MOST_LINES_PAIRED = 24  # in one block of a diff; each removed line is compared with each added
_KINDS = {"+": "added", "-": "removed", "@": "gap"}
_FILE_HEADER = re.compile(r"(?m)^--- a/.*\n\+\+\+ b/(.*)")
_OMISSION = re.compile(r"(?m)^\[(and )?\d+ more (line|file)s?\]$| \[cut\]$")

Runs = list[tuple[str, bool]]  # pieces of a text, and whether each differs from the other side


@dataclass
class PatchLine:
    kind: str  # added, removed, same, gap, or file
    text: str  # without its sign
    runs: Runs


def sides(difference: Difference) -> tuple[Runs, Runs]:
    """Return the old expectation beside the new one, or else beside what became of the test."""
    old = shortened(difference.expected, LONGEST_VALUE)
    new = shortened(difference.edited or difference.actual, LONGEST_VALUE)
    matcher = _Words(old, new)
    if difference.edited and matcher.likeness >= _ALIKE:
        return matcher.runs()
    return _unmarked(old), _unmarked(new)


def patch(edit: str) -> list[PatchLine]:
    """Return the lines of a unified diff. What differs within a replaced line is marked."""
    before, *files = _FILE_HEADER.split(edit)
    lines = [PatchLine("same", line, _unmarked(line)) for line in before.splitlines()]
    for path, body in zip(files[::2], files[1::2], strict=True):
        lines.append(PatchLine("file", path, _unmarked(path)))
        for line in body.strip("\n").split("\n"):
            text = line
            if line.startswith(("+", "-", " ")):
                text = line[1:]
            lines.append(PatchLine(_KINDS.get(line[:1], "same"), text, _unmarked(text)))
    for is_edit, block in groupby(lines, _is_edited):
        if is_edit:
            _mark_replacements(list(block))
    return lines


def shows_whole_edit(differences: Sequence[Difference], reason: Reason) -> bool:
    """Return True if these old and new expectations are every line that the edit changes."""
    shown = set()
    for difference in differences:
        if difference.edited:
            shown.update([("removed", difference.expected), ("added", difference.edited)])
    edited = [(line.kind, line.text.strip()) for line in patch(reason.edit) if _is_edited(line)]
    return bool(edited) and sorted(edited) == sorted(shown) and not is_cut(reason.edit)


def is_cut(edit: str) -> bool:
    """Return True if a diff says that it leaves something out."""
    return bool(_OMISSION.search(edit))


def shortened(text: str, most: int = LONGEST_LOG) -> str:
    """Return the text with its middle cut out. More of the end is kept: it says what failed."""
    text = printable(text)
    if len(text) <= most:
        return text
    head = most // 4
    tail = most - head
    return f"{text[:head]}\n[{len(text) - most:,} characters left out]\n{text[-tail:]}"


def _is_edited(line: PatchLine) -> bool:
    return line.kind in ("added", "removed")


def _unmarked(text: str) -> Runs:
    if not text:
        return []
    return [(text, False)]


def _mark_replacements(block: list[PatchLine]) -> None:
    """Pair each added line with the removed line that begins most like it, and mark both."""
    if len(block) > _MOST_LINES_PAIRED:
        return
    removed = [line for line in block if line.kind == "removed"]
    for new in block:
        if new.kind == "removed" or not removed:
            continue
        old = max(removed, key=lambda line: _shared_start(line.text, new.text))
        matcher = _Words(old.text, new.text)
        if matcher.likeness >= _ALIKE:
            old.runs, new.runs = matcher.runs()
            removed = [line for line in removed if line is not old]
    if any(line.kind == "added" for line in block):
        for line in removed:  # a deleted line must not look quieter than the edited ones around it
            code = line.text.lstrip()
            line.runs = [(line.text.removesuffix(code), False), (code, True)]


def _shared_start(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 (these are not paths)


class _Words:
    """Two texts, compared word by word."""

    def __init__(self, old: str, new: str) -> None:
        self._old = re.findall(r"\w+|\s+|.", old)
        self._new = re.findall(r"\w+|\s+|.", new)
        matcher = SequenceMatcher(None, self._old, self._new, autojunk=False)
        self.likeness = matcher.ratio()
        self._opcodes: Sequence[Opcode] = matcher.get_opcodes()

    def runs(self) -> tuple[Runs, Runs]:
        old_runs = []
        new_runs = []
        for operation, old_start, old_end, new_start, new_end in self._opcodes:
            differs = operation != "equal"
            if old_start < old_end:
                old_runs.append(("".join(self._old[old_start:old_end]), differs))
            if new_start < new_end:
                new_runs.append(("".join(self._new[new_start:new_end]), differs))
        return old_runs, new_runs
