"""Replacing parts of a text by the positions that tree-sitter gives, which count bytes."""

from collections.abc import Iterable

Edit = tuple[int, int, str]  # from, to, and what takes its place


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Return a text with these edits made. One that begins inside an earlier one is left out."""
    data = text.encode(errors="replace")
    pieces = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if start >= done:
            pieces += [data[done:start], replacement.encode()]
            done = end
    pieces.append(data[done:])
    return b"".join(pieces).decode(errors="replace")


def offset_of(text: str, line: int, column: int) -> int:
    """Return the offset in bytes of a line and a column in characters. Both count from 1."""
    lines = text.split("\n")[:line]
    if not lines:
        return 0
    lines[-1] = lines[-1][: column - 1]
    return len("\n".join(lines).encode(errors="replace"))
