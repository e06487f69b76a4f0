"""The change against its base, line by line, for a person to read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from toprope.core.diff import Mark, cut_line, hunks
from toprope.store.base_files import TOO_LARGE, BaseFile, read_base_files
from toprope.store.snapshot import SUBMODULE
from toprope.system.output import MASK, masked
from toprope.workflows.workspace import Workspace

CONTEXT_LINES = 3
MOST_FILES = 300
MOST_LINES = 10_000  # of the whole diff
MOST_LINES_OF_A_FILE = 1500
LARGEST_FILE_BYTES = 512 * 1024


@dataclass(frozen=True)
class ShownLine:
    """A line of a hunk, without secrets and of bounded length."""

    mark: Mark
    text: str
    old: int | None = None
    new: int | None = None
    unrun: bool = False  # it was added, and no test ran it


ShownHunk = tuple[ShownLine, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    note: str = ""  # new, removed, moved, or why no lines are shown
    hunks: tuple[ShownHunk, ...] = ()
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
    tree = workspace.git.tree(base) if base else {}
    paths = sorted(
        workspace.changed_since(base), key=lambda path: (path not in first, path not in unrun)
    )
    moved = _moves(paths, tree, workspace.snapshot.entries)
    sources = set(moved.values())
    paths = [path for path in paths if path not in sources]
    compared = [path for path in paths[:MOST_FILES] if path not in moved]
    before = read_base_files(workspace.git, workspace.snapshot, tree, compared, LARGEST_FILE_BYTES)

    files = []
    room = MOST_LINES
    for path in paths:
        if path in moved:
            file = FileDiff(path, f"moved from {moved[path]}")
        elif path in before:
            was = tree.get(path, "")
            file = _compare(workspace, path, was, before[path], set(unrun.get(path, ())))
        else:
            file = FileDiff(path, f"not shown: the change has more than {MOST_FILES} files")
        length = sum(map(len, file.hunks))
        if length > MOST_LINES_OF_A_FILE:
            file = replace(file, note="too long to show", hunks=())
        elif length > room:
            note = f"not shown: the change has more than {MOST_LINES:,} lines"
            file = replace(file, note=note, hunks=())
        else:
            room -= length
        files.append(file)
    return files


def _moves(paths: Sequence[str], tree: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """Return the old path of each file that moved without an edit, by its new path."""
    gone = {tree[path]: path for path in paths if path not in now}
    moved = {}
    for path in paths:
        if path not in tree and now[path] in gone:
            moved[path] = gone.pop(now[path])
    return moved


def _compare(
    workspace: Workspace, path: str, was: str, before: BaseFile, unrun: set[int]
) -> FileDiff:
    """Return one file's diff. `was` is its entry in the base's tree, empty for a new file."""
    now = workspace.snapshot.entries.get(path, "")
    if any(entry.startswith(SUBMODULE) or entry.endswith("special") for entry in (was, now)):
        return FileDiff(path, "a submodule or special file")
    if before.problem:
        return FileDiff(path, before.problem)
    if now and (workspace.root / path).lstat().st_size > LARGEST_FILE_BYTES:
        return FileDiff(path, TOO_LARGE)
    after = workspace.snapshot.as_stored(path)
    if b"\0" in before.data or b"\0" in after:
        return FileDiff(path, "binary")
    shown = tuple(_shown_hunks(_Text(before.data), _Text(after), unrun))
    lines = [line for hunk in shown for line in hunk]
    return FileDiff(
        path,
        _note(was[:6], now[:6], has_edits=bool(shown)),
        shown,
        added=sum(line.mark is Mark.ADDED for line in lines),
        removed=sum(line.mark is Mark.REMOVED for line in lines),
        unrun=sum(line.unrun for line in lines),
    )


def _note(old_mode: str, new_mode: str, has_edits: bool) -> str:
    if not old_mode:
        return "new"
    if not new_mode:
        return "removed"
    if old_mode != new_mode:
        return f"mode {old_mode} to {new_mode}"
    if not has_edits:
        return "line ends only"
    return ""


class _Text:
    """A file's lines: as they are, to compare, and without secrets, to show."""

    def __init__(self, data: bytes) -> None:
        # Split as bytes: str.splitlines also splits at form feeds, which would shift the numbers.
        self.lines = [line.decode(errors="replace") for line in data.splitlines()]
        self._masked = masked("\n".join(self.lines)).split("\n")
        if len(self._masked) < len(self.lines):
            # A secret spanned lines. Those that are left must keep their numbers.
            kept = set(self._masked)
            self._masked = [line if line in kept else MASK for line in self.lines]

    def shown(self, number: int) -> str:
        return cut_line(self._masked[number - 1])


def _shown_hunks(old: _Text, new: _Text, unrun: set[int]) -> Iterator[ShownHunk]:
    for hunk in hunks(old.lines, new.lines, CONTEXT_LINES):
        lines = []
        for line in hunk.lines:
            if line.new:
                text = new.shown(line.new)
            else:
                assert line.old
                text = old.shown(line.old)
            is_unrun = line.mark is Mark.ADDED and line.new in unrun
            lines.append(ShownLine(line.mark, text, line.old, line.new, is_unrun))
        yield tuple(lines)
