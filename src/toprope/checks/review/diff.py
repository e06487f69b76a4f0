"""The change as text for a reviewer, in parts of bounded size with nothing left out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from toprope.core.diff import hunks, unified_lines
from toprope.store.base_files import BaseFile, read_base_files
from toprope.store.snapshot import SUBMODULE, Snapshot
from toprope.system.files import MIB
from toprope.system.git import Git
from toprope.system.output import masked

CONTEXT_LINES = 8
LARGEST_BASE_FILE_BYTES = 64 * MIB
_LONGEST_TITLE = 400


@dataclass(frozen=True)
class Patch:
    """One file's change, in the unified format."""

    path: str
    lines: list[str]
    is_shown: bool = True


def patches(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: list[str]
) -> Iterator[Patch]:
    """Yield a patch for each path.

    They are made from the contents, because the change's own .gitattributes could tell `git diff`
    to hide a file.
    """
    before = read_base_files(git, snapshot, tree, paths, LARGEST_BASE_FILE_BYTES)
    for path in paths:
        old_mode = tree.get(path, "")[:6]
        new_mode = snapshot.entries.get(path, "")[:6]
        yield _patch(path, old_mode, new_mode, before[path], snapshot.as_stored(path))


def _patch(path: str, old_mode: str, new_mode: str, before: BaseFile, after: bytes) -> Patch:
    lines = _mode_lines(old_mode, new_mode)
    if before.problem:
        return Patch(path, [*lines, f"[changed, but {before.problem}]"], is_shown=False)
    old = _lines(before.data)
    new = _lines(after)
    if old is None or new is None or SUBMODULE in (old_mode, new_mode):
        return Patch(path, [*lines, "[changed, but not text, so it is not shown]"], is_shown=False)
    lines += unified_lines(hunks(old, new, CONTEXT_LINES))
    return Patch(path, lines or ["[only its line ends or encoding changed]"])


def _mode_lines(old_mode: str, new_mode: str) -> list[str]:
    if not old_mode:
        return [f"new file mode {new_mode}"]
    if not new_mode:
        return [f"deleted file mode {old_mode}"]
    if old_mode != new_mode:
        return [f"old mode {old_mode}", f"new mode {new_mode}"]
    return []


def _lines(data: bytes) -> list[str] | None:
    is_utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    # One NUL in a comment must not take a source file out of the review.
    if "\0" in text and text.count("\0") + text.count("\ufffd") > max(4, len(text) // 100):
        return None
    text = masked(text).replace("\0", "\\0").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def split(diffs: Iterable[Patch], size: int) -> list[str]:
    """Return parts of at most `size` characters. Only a file too large for one part is divided."""
    parts = [""]
    for diff in diffs:
        for piece in _pieces(diff, size):
            if len(parts[-1]) + len(piece) > size:
                parts.append("")
            parts[-1] += piece
    return parts


def _pieces(diff: Patch, size: int) -> Iterator[str]:
    name = diff.path if diff.path.isprintable() else ascii(diff.path)
    title = f"--- a/{name[-_LONGEST_TITLE:]}\n+++ b/{name[-_LONGEST_TITLE:]}\n"
    again = f"{title}[continued]\n"
    room = size - len(again) - 1
    piece = title
    for line in diff.lines:
        for start in range(0, len(line), room):
            chunk = line[start : start + room] + "\n"
            if len(piece) + len(chunk) > size:
                yield piece
                piece = again
            piece += chunk
    yield piece
