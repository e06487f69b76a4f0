"""Stand-ins for valid JavaScript and TypeScript that tree-sitter's grammars cannot parse."""

import re
from collections.abc import Callable

_MODULE = rb"""import\(\s*(?:"[^"\n]*"|'[^'\n]*')\s*\)"""


def _blank(found: bytes) -> bytes:
    """Return spaces. They make no node, so an edit to only these words is not seen in a form."""
    return re.sub(rb"\S", b" ", found)


def _identifier(found: bytes) -> bytes:
    return b"_" * len(found)


# In each pattern, the group is what gets a stand-in of its own length.
_GAPS: dict[bytes, Callable[[bytes], bytes]] = {
    # A tagged template may hold any escape, as in String.raw`C:\users`.
    # An escaped backslash is matched too, so that the letter after it is left alone.
    rb"\\([\\ux])": lambda found: found.translate(bytes.maketrans(b"ux", b"dd")),
    # A module as a type, as in importOriginal<typeof import("./cart")>().
    rb"\btypeof\s+(" + _MODULE + rb")": _identifier,
    rb"\b(" + _MODULE + rb")\.(?!then\b|catch\b|finally\b)": _identifier,
    rb"\bexport\s+(type)\s+\*": _blank,
    rb"\bimport\s+(defer)\s+\*": _blank,
    rb"""\bfrom\s*["'][^"'\n]*["'] *((?:with|assert)\s*\{[^{}]*\})""": _blank,
    rb"[<,]\s*(in out|in|out) +[A-Z]": _blank,
    rb"\b(accessor) +[\w#]": _blank,
    # JSX may hold an ampersand that begins no entity.
    rb"(?<!&)(&)(?!&)": lambda found: b"|",
}


def with_stand_ins(source: bytes) -> bytes:
    """Return the source with syntax that the grammars know. Nothing else moves."""
    mended = bytearray(source)
    for pattern, stand_in in _GAPS.items():
        for found in re.finditer(pattern, source):
            mended[found.start(1) : found.end(1)] = stand_in(found[1])
    return bytes(mended)
