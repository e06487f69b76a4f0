"""Reading a project's files, and shortening what a runner printed."""

from collections.abc import Iterable
from pathlib import Path

_MOST_LINES = 6
_LONGEST_LINE = 300


def text_at(path: str | Path) -> str:
    """Return a file's text, or nothing if it cannot be read."""
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def brief(lines: Iterable[str]) -> str:
    """Return the first few lines that are not blank, as a message."""
    kept = [line.strip()[:_LONGEST_LINE] for line in lines if line.strip()]
    return "\n".join(kept[:_MOST_LINES])
