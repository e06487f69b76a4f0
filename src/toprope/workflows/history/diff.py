"""The change against its base, line by line, for a person to read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import StrEnum

from toprope.core.diff import LONGEST_LINE
from toprope.store.snapshot import SUBMODULE
from toprope.system.output import MASK, masked
from toprope.workflows.workspace import Workspace

CONTEXT_LINES = 3
MOST_FILES = 300
MOST_LINES = 10_000  # of the whole diff
MOST_LINES_OF_A_FILE = 1500
LARGEST_FILE_BYTES = 512 * 1024


class Mark(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True)
class Line:
    mark: Mark
    text: str
    old: int | None = None
    new: int | None = None
    unrun: bool = False  # it was added, and no test ran it


Hunk = tuple[Line, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    note: str = ""  # new, removed, moved, or why no lines are shown
    hunks: tuple[Hunk, ...] = ()
    added: int = 0
    removed: int = 0
    unrun: int = 0

    @property
    def first_edit(self) -> int | None:
        """The line of the new file at which it begins to differ."""
        lines = self.hunks[0] if self.hunks else ()
        at = next((at for at, line in enumerate(lines) if line.mark is not Mark.SAME), 0)
        return next((line.new for line in (*lines[at:], *reversed(lines[:at])) if line.new), None)


def diff_of(
    workspace: Workspace, unrun: Mapping[str, Sequence[int]], first: Sequence[str] = ()
) -> list[FileDiff]:
    """Every changed file: those in `first`, those with lines that no test ran, then the rest."""
    base = workspace.base.commit
    tree, now = workspace.git.tree(base) if base else {}, workspace.snapshot.entries
    paths = sorted(
        workspace.changed_since(base), key=lambda path: (path not in first, path not in unrun)
    )
    gone = {tree[path]: path for path in paths if path not in now}
    moved = {path: gone.pop(now[path]) for path in paths if path not in tree and now[path] in gone}
    sources = set(moved.values())
    files, room = [], MOST_LINES
    for number, path in enumerate(path for path in paths if path not in sources):
        if path in moved:
            file = FileDiff(path, f"moved from {moved[path]}")
        elif number >= MOST_FILES:
            file = FileDiff(path, f"not shown: the change has more than {MOST_FILES} files")
        else:
            file = _compare(
                workspace, path, tree.get(path, ""), now.get(path, ""), set(unrun.get(path, ()))
            )
        if (length := sum(map(len, file.hunks))) > MOST_LINES_OF_A_FILE:
            file = replace(file, note="too long to show", hunks=())
        elif length > room:
            file = replace(
                file, note=f"not shown: the change has more than {MOST_LINES:,} lines", hunks=()
            )
        else:
            room -= length
        files.append(file)
    return files


def _compare(workspace: Workspace, path: str, was: str, now: str, unrun: set[int]) -> FileDiff:
    """`was` and `now` are tree entries, empty for a file that is absent."""
    if any(entry.startswith(SUBMODULE) or entry.endswith("special") for entry in (was, now)):
        return FileDiff(path, "a submodule or special file")
    old, new = _stored(workspace, was), _present(workspace, path, now)
    if old is None or new is None:
        return FileDiff(path, "too large to show")
    if b"\0" in old or b"\0" in new:
        return FileDiff(path, "binary")
    hunks = tuple(_hunks(_Text(old), _Text(new), unrun))
    lines = [line for hunk in hunks for line in hunk]
    marks = [line.mark for line in lines]
    mode = (
        f"mode {was[:6]} to {now[:6]}" if was[:6] != now[:6] else "" if hunks else "line ends only"
    )
    note = "new" if not was else "removed" if not now else mode
    return FileDiff(
        path,
        note,
        hunks,
        marks.count(Mark.ADDED),
        marks.count(Mark.REMOVED),
        sum(line.unrun for line in lines),
    )


def _stored(workspace: Workspace, entry: str) -> bytes | None:
    data = (workspace.git.blobs([entry[7:]])[0] or b"") if entry else b""
    return data if len(data) <= LARGEST_FILE_BYTES else None


def _present(workspace: Workspace, path: str, entry: str) -> bytes | None:
    if entry and (workspace.root / path).lstat().st_size > LARGEST_FILE_BYTES:
        return None
    return workspace.snapshot.as_stored(path)


class _Text:
    """A file's lines: as they are, to compare, and without secrets, to show."""

    def __init__(self, data: bytes) -> None:
        # Split as bytes: str.splitlines also splits at form feeds and the like, which would shift the numbers.
        self.lines = [line.decode(errors="replace") for line in data.splitlines()]
        self._masked = masked("\n".join(self.lines)).split("\n")
        if len(self._masked) < len(
            self.lines
        ):  # a secret spanned lines; those that are left keep their numbers
            kept = set(self._masked)
            self._masked = [line if line in kept else MASK for line in self.lines]

    def shown(self, number: int) -> str:
        line = self._masked[number - 1]
        return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} [cut]"


def _hunks(old: _Text, new: _Text, unrun: set[int]) -> Iterator[Hunk]:
    for group in SequenceMatcher(None, old.lines, new.lines).get_grouped_opcodes(CONTEXT_LINES):
        lines = []
        for operation, old_from, old_to, new_from, new_to in group:
            olds, news = range(old_from + 1, old_to + 1), range(new_from + 1, new_to + 1)
            if operation == "equal":
                lines += [
                    Line(Mark.SAME, new.shown(n), o, n) for o, n in zip(olds, news, strict=True)
                ]
            else:
                lines += [Line(Mark.REMOVED, old.shown(o), old=o) for o in olds]
                lines += [Line(Mark.ADDED, new.shown(n), new=n, unrun=n in unrun) for n in news]
        yield tuple(lines)
