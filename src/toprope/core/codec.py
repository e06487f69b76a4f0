"""Turns frozen dataclasses into JSON-shaped data and back.

Modules that define such dataclasses must not postpone their annotations: the field types are read
as they stand.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from toprope.values import Field, fields_of

T = TypeVar("T")
Where = tuple[str, ...]

_PLAIN_TYPES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class Mismatch(ValueError):
    """Data does not have the shape of its type. `where` is the path of keys to the fault."""

    def __init__(self, where: Where, problem: str) -> None:
        super().__init__(f"{'.'.join(where)} {problem}".strip())
        self.where = where


def encode(value: Any, stored: bool = False) -> Any:
    """Return `value` as JSON-shaped data, less the fields that stand at an empty default.

    The fields that a class lists as `STORED_ONLY` are written only if `stored`.
    """
    kind: type = type(value)
    if kind in _PLAIN_TYPES:
        return value
    if isinstance(value, Enum):
        return value.value
    fields = fields_of(kind)
    if fields is not None:
        return _encode_fields(value, fields, stored)
    if isinstance(value, tuple | list):
        return [encode(item, stored) for item in value]
    if isinstance(value, Mapping):
        return {key: encode(item, stored) for key, item in value.items()}
    return value


def _encode_fields(value: object, fields: dict[str, Field], stored: bool) -> dict[str, Any]:
    stored_only = getattr(value, "STORED_ONLY", ())
    data = {}
    for name, field in fields.items():
        item = getattr(value, name)
        if item in (None, "", ()) and item == field.default:
            continue
        if stored or name not in stored_only:
            data[name] = encode(item, stored)
    return data


def decode(kind: type[T], data: object, strict: bool = False) -> T:
    """Return `data` as a `kind`.

    An unknown key is an error if `strict`. Otherwise it is a later release's, and is dropped.
    """
    return cast(T, _decode(kind, data, (), strict))


def canonical(value: object) -> str:
    # TOML has dates, which JSON can write only as text.
    return json.dumps(encode(value), sort_keys=True, separators=(",", ":"), default=str)


def digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(canonical(value).encode()).hexdigest()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return the end of a sentence about an unknown word."""
    from difflib import get_close_matches  # here, to spare the start-up of `status`

    choices = list(known)
    near = get_close_matches(word, choices, n=1)
    if near:
        return f"; did you mean {near[0]!r}?"
    if choices:
        return f"; known: {', '.join(choices)}"
    return ""


def _decode(kind: Any, data: object, where: Where, strict: bool) -> object:
    if kind is Any or type(data) is kind or (kind is float and type(data) is int):
        return data
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        (present,) = (argument for argument in arguments if argument is not NoneType)
        if data is None:
            return None
        return _decode(present, data, where, strict)
    if origin is tuple:
        if not isinstance(data, list):
            raise Mismatch(where, "must be a list")
        return tuple(_decode(arguments[0], item, where, strict) for item in data)
    if kind in _PLAIN_TYPES:
        raise Mismatch(where, f"must be {_PLAIN_TYPES[kind]}")
    if origin is None and issubclass(kind, Enum):
        values = [member.value for member in kind]
        if data not in values:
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
    if strict:
        for key in data:
            if key not in known:
                raise Mismatch((*where, key), f"is not a known key{did_you_mean(key, known)}")
    for name, field in known.items():
        if name not in data and field.is_required:
            raise Mismatch(where, f"needs the key {name!r}")
    values = {}
    for key, item in data.items():
        if key in known:
            values[key] = _decode(known[key].type, item, (*where, key), strict)
    return kind(**values)
