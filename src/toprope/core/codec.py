"""Turns frozen dataclasses into JSON-shaped data and back, so that a raw dict stops at the edge where it is parsed.

Modules that define such dataclasses must not postpone their annotations: the field types are read as they stand.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from toprope.values import fields_of

T = TypeVar("T")
Where = tuple[str, ...]

_SPOKEN = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class Mismatch(ValueError):
    """Data does not have the shape of its type. `where` is the path of keys to the fault."""

    def __init__(self, where: Where, problem: str) -> None:
        super().__init__(f"{'.'.join(where)} {problem}".strip())
        self.where = where


def encode(value: Any) -> Any:
    """JSON-shaped data. A field that stands at an empty default is left out."""
    kind: type = type(value)
    if kind in _SPOKEN:
        return value
    if isinstance(value, Enum):
        return value.value
    if (fields := fields_of(kind)) is not None:
        pairs = ((name, getattr(value, name)) for name in fields)
        return {
            name: encode(v)
            for name, v in pairs
            if not (v in (None, "", ()) and v == fields[name].default)
        }
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    return value


def decode(kind: type[T], data: object, strict: bool = False) -> T:
    """`data` as a `kind`. An unknown key is an error if `strict`; otherwise it is a later release's, and dropped."""
    return cast(T, _decode(kind, data, (), strict))


def canonical(value: object) -> str:
    return json.dumps(
        encode(value), sort_keys=True, separators=(",", ":"), default=str
    )  # TOML has dates


def digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(canonical(value).encode()).hexdigest()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown word."""
    from difflib import get_close_matches

    choices = list(known)
    if near := get_close_matches(word, choices, n=1):
        return f"; did you mean {near[0]!r}?"
    return f"; known: {', '.join(choices)}" if choices else ""


def _decode(kind: Any, data: object, where: Where, strict: bool) -> object:
    if kind is Any or type(data) is kind or (kind is float and type(data) is int):
        return data
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return None if data is None else _decode(present, data, where, strict)
    if origin is tuple:
        if not isinstance(data, list):
            raise Mismatch(where, "must be a list")
        return tuple(_decode(arguments[0], item, where, strict) for item in data)
    if kind in _SPOKEN:
        raise Mismatch(where, f"must be {_SPOKEN[kind]}")
    if origin is None and issubclass(kind, Enum):
        if data not in (values := [member.value for member in kind]):
            raise Mismatch(where, f"must be one of: {', '.join(values)}")
        return kind(data)
    if not isinstance(data, dict):
        raise Mismatch(where, "must be a table")
    if origin is Mapping:
        return {
            key: _decode(arguments[1], item, (*where, key), strict) for key, item in data.items()
        }
    return _decode_fields(kind, data, where, strict)


def _decode_fields(kind: Any, data: dict[str, object], where: Where, strict: bool) -> object:
    known = fields_of(kind) or {}
    for key in data if strict else ():
        if key not in known:
            raise Mismatch((*where, key), f"is not a known key{did_you_mean(key, known)}")
    for name, field in known.items():
        if name not in data and field.is_required:
            raise Mismatch(where, f"needs the key {name!r}")
    return kind(
        **{k: _decode(known[k].type, v, (*where, k), strict) for k, v in data.items() if k in known}
    )
