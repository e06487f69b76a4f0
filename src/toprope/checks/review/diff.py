"""The change as text for a reviewer, in parts of bounded size with nothing left out."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from toprope.store.snapshot import SUBMODULE, Snapshot
from toprope.system.git import Git
from toprope.system.output import masked

CONTEXT_LINES = 8
_LONGEST_TITLE = 400


@dataclass(frozen=True)
class FileDiff:
    path: str
    lines: list[str]
    is_text: bool = True


def file_diffs(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: list[str]
) -> Iterator[FileDiff]:
    """Made from the contents, because the change's own .gitattributes could tell `git diff` to hide a file."""
    stored = [path for path in paths if path in tree and not tree[path].startswith(SUBMODULE)]
    before = dict(zip(stored, git.blobs([tree[path][7:] for path in stored]), strict=True))
    for path in paths:
        was, now = tree.get(path, ""), snapshot.entries.get(path, "")
        lines = (
            [f"new file mode {now[:6]}"]
            if not was
            else [f"deleted file mode {was[:6]}"]
            if not now
            else []
        )
        lines += (
            [f"old mode {was[:6]}", f"new mode {now[:6]}"]
            if was and now and was[:6] != now[:6]
            else []
        )
        old, new = _lines(before.get(path) or b""), _lines(snapshot.as_stored(path))
        if old is None or new is None or SUBMODULE in (was[:6], now[:6]):
            yield FileDiff(
                path, [*lines, "[changed, but not text, so it is not shown]"], is_text=False
            )
        else:
            hunks = list(difflib.unified_diff(old, new, n=CONTEXT_LINES, lineterm=""))[2:]
            yield FileDiff(path, lines + hunks or ["[only its line ends or encoding changed]"])


def _lines(data: bytes) -> list[str] | None:
    is_utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    # One NUL in a comment must not take a source file out of the review.
    if "\0" in text and text.count("\0") + text.count("\ufffd") > max(4, len(text) // 100):
        return None
    text = masked(text).replace("\0", "\\0").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def split(diffs: Iterable[FileDiff], size: int) -> list[str]:
    """Parts of at most `size` characters. A file is divided only if it is too large for a part of its own."""
    parts = [""]
    for piece in (piece for diff in diffs for piece in _pieces(diff, size)):
        if len(parts[-1]) + len(piece) > size:
            parts.append("")
        parts[-1] += piece
    return parts


def _pieces(diff: FileDiff, size: int) -> Iterator[str]:
    name = diff.path if diff.path.isprintable() else ascii(diff.path)
    title = f"--- a/{name[-_LONGEST_TITLE:]}\n+++ b/{name[-_LONGEST_TITLE:]}\n"
    again = f"{title}[continued]\n"
    room = size - len(again) - 1
    piece = title
    for line in diff.lines:
        for start in range(0, len(line), room):
            if len(piece) + len(chunk := line[start : start + room] + "\n") > size:
                yield piece
                piece = again
            piece += chunk
    yield piece
