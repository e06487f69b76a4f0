"""Editing a person's JSON file in place, so that all but our own entry stays byte for byte.

This is written by hand because `json` cannot write a file back as it was: it would reformat the
person's settings, and it rejects the comments that Gemini CLI allows. json-five keeps comments, but
it reads all of JSON5, so it would accept files that the agents reject. Here `json` parses every
value; this module only finds where an entry starts and ends, and splices the text there.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from toprope.values import dataclass

Where = Sequence[str | int]
_DECODER = json.JSONDecoder()
_STRING_OR_COMMENT = re.compile(r"""(?s)"(?:[^"\\]++|\\.)*+"|(//[^\r\n]*|/\*.*?\*/)""")
_GAP = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str, comments: bool = False) -> dict[str, Any]:
    """Raises ValueError, which says what is wrong. An empty text is an empty object."""
    text = (_blanked(text) if comments else text) if text.strip() else "{}"
    try:
        settings = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    except json.JSONDecodeError as error:
        comment = text[error.pos :].startswith(("//", "/*"))
        raise ValueError(
            f"line {error.lineno}: {'a comment is not JSON' if comment else error.msg}"
        ) from error
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def add(text: str, where: Where, value: object) -> str:
    """Set a key that is not there, making its parents. If `where` ends in -1, append to a list."""
    text = text if text.strip() else "{}\n"
    node: Any = parse(text, comments=True)
    for depth, key in enumerate(where):
        needed: Any = list if key == -1 else dict
        if not isinstance(node, needed):
            parent = ".".join(map(str, where[:depth]))
            kind = "a list" if key == -1 else "an object"
            raise ValueError(f"{parent} is not {kind}")
        if key == -1 or key not in node:
            break
        node = node[key]
    for inner in reversed(where[depth + 1 :]):
        value = [value] if inner == -1 else {inner: value}
    members, closing = _members_at(text, where[:depth])
    step, newline = _indent(text), "\r\n" if "\r\n" in text else "\n"
    entry = ("" if key == -1 else f"{json.dumps(key)}: ") + json.dumps(
        value, indent=step, ensure_ascii=False
    )
    entry = f"\n{entry}".replace("\n", newline + step * (depth + 1))
    end = len(text[:closing].rstrip())  # after any comment, which so stays with what it is about
    if members:
        return f"{text[: members[-1].end]},{text[members[-1].end : end]}{entry}{text[end:]}"
    return text[:end] + entry + newline + step * depth + text[closing:]


def change(text: str, where: Where, value: object) -> str:
    member = next(member for member in _members_at(text, where[:-1])[0] if member.key == where[-1])
    return text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]


def remove(text: str, where: Where) -> str:
    """Take an entry out, and with it the parents that then hold nothing, not even a comment."""
    members, closing = _members_at(text, where[:-1])
    at = [member.key for member in members].index(where[-1])
    before, after, bare = text[: members[at].start], text[members[at].end :], _blanked(text)
    if len(members) == 1:
        inside = (
            text[len(bare[: members[at].start].rstrip()) : members[at].start]
            + text[members[at].end : closing]
        )
        if not inside.strip():
            return remove(text, where[:-1]) if where[:-1] else before.rstrip() + text[closing:]
    elif at == 0:
        comma = bare.index(",", members[0].end)
        return before + text[members[0].end : comma] + text[comma + 1 :].lstrip()
    else:
        comma = bare.index(",", members[at - 1].end)
        before = before[:comma] + before[comma + 1 :]
    ends_in_line_comment = _blanked(before.rstrip() + "x").endswith(" ")
    return (before if ends_in_line_comment and after[0] not in "\r\n" else before.rstrip()) + after


def holds_only(text: str, *tables: dict[str, Any]) -> bool:
    """Whether it is one of these, and has no comment."""
    return text == _blanked(text) and parse(text) in tables


def _blanked(text: str) -> str:
    """With spaces for its comments, so that all else keeps its place."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text
    )


def _indent(text: str) -> str:
    found = re.match(r'\s*\{\s*\n([ \t]+)"', _blanked(text))
    return found[1] if found else "  "


def _members_at(text: str, where: Where) -> tuple[list[_Member], int]:
    text = _blanked(text)
    at = _skip(text, 0)
    for key in where:
        at = next(member.value_start for member in _members(text, at)[0] if member.key == key)
    return _members(text, at)


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The entries of an object or list in valid JSON, and where it closes."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "}]":
        key, after_key = (
            _DECODER.raw_decode(text, at) if text[opening] == "{" else (len(members), at)
        )
        value_start = _skip(text, after_key)
        members.append(_Member(key, at, value_start, _DECODER.raw_decode(text, value_start)[1]))
        at = _skip(text, members[-1].end)
    return members, at


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} stands twice in one object")
        table[key] = value
    return table
