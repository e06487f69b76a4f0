"""Editing a person's JSON file in place, so that all but our own entry stays byte for byte as they wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from toprope.values import dataclass

Where = Sequence[str | int]
_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> dict[str, Any]:
    """Raises ValueError, which says what is wrong."""
    try:
        settings = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    except json.JSONDecodeError as error:
        comment = text[error.pos :].startswith(("//", "/*"))
        raise ValueError(f"line {error.lineno}: {'a comment is not JSON' if comment else error.msg}") from error
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def add(text: str, where: Where, value: object) -> str:
    """Set a key that is not there, making its parents. If `where` ends in -1, append to a list."""
    node: Any = parse(text)
    for depth, key in enumerate(where):
        needed: Any = list if key == -1 else dict
        if not isinstance(node, needed):
            raise ValueError(f"{'.'.join(map(str, where[:depth]))} is not {'a list' if key == -1 else 'an object'}")
        if key == -1 or key not in node:
            break
        node = node[key]
    for inner in reversed(where[depth + 1 :]):
        value = [value] if inner == -1 else {inner: value}
    opening = _find(text, where[:depth])
    members, closing = _members(text, opening)
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    entry = ("" if key == -1 else f"{json.dumps(key)}: ") + json.dumps(value, indent=step, ensure_ascii=False)
    entry = f"\n{entry}".replace("\n", newline + step * (depth + 1))
    if members:
        return f"{text[: members[-1].end]},{entry}{text[members[-1].end :]}"
    return text[: opening + 1] + entry + newline + step * depth + text[closing:]


def change(text: str, where: Where, value: object) -> str:
    member = next(m for m in _members(text, _find(text, where[:-1]))[0] if m.key == where[-1])
    return text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]


def remove(text: str, where: Where) -> str:
    """Take an entry out, and with it the parents that then hold nothing."""
    opening = _find(text, where[:-1])
    members, closing = _members(text, opening)
    if len(members) == 1:
        return remove(text, where[:-1]) if where[:-1] else text[: opening + 1] + text[closing:]
    at = [member.key for member in members].index(where[-1])
    start, end = (members[at - 1].end, members[at].end) if at else (members[0].start, members[1].start)
    return text[:start] + text[end:]


def _find(text: str, where: Where) -> int:
    at = _skip(text, 0)
    for key in where:
        at = next(member.value_start for member in _members(text, at)[0] if member.key == key)
    return at


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The entries of an object or list in valid JSON, and where it closes."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "}]":
        key, after_key = _DECODER.raw_decode(text, at) if text[opening] == "{" else (len(members), at)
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
