"""Replacing parts of a text by the positions that tree-sitter gives, which count bytes."""

from collections.abc import Iterable

Edit = tuple[int, int, str]  # from, to, and what takes its place


def edited(text: str, edits: Iterable[Edit]) -> str:
    """An edit that begins inside an earlier one is left out."""
    data, pieces, done = text.encode(errors="replace"), [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if start >= done:
            pieces += [data[done:start], replacement.encode()]
            done = end
    return b"".join([*pieces, data[done:]]).decode(errors="replace")


def offset_of(text: str, line: int, column: int) -> int:
    """Both count from 1, and the column counts characters."""
    lines = text.split("\n")[:line]
    return (
        len("\n".join([*lines[:-1], lines[-1][: column - 1]]).encode(errors="replace"))
        if lines
        else 0
    )
