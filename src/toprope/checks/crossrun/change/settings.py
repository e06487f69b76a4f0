"""The part of a shared file, such as pyproject.toml or package.json, that belongs to one tool."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any


def settings_in(path: str, text: str, keys: Sequence[str]) -> object:
    """The values of dotted `keys` in TOML or JSON; else the INI sections whose names begin with one of them."""
    if not path.endswith((".toml", ".json")):
        sections = re.findall(r"(?ms)^\[([^\]\n]+)\](.*?)(?=^\[|\Z)", text)
        return [
            (name, re.sub(r"(?m)^\s*[#;].*", "", body).split())
            for name, body in sections
            if name.startswith(tuple(keys))
        ]
    with suppress(ValueError, RecursionError):
        data = tomllib.loads(text) if path.endswith(".toml") else json.loads(text or "{}")
        return [value for key in keys if (value := _value(data, key)) is not None]
    return text


def differs_in(settings: Mapping[str, Sequence[str]], path: str, old: str, new: str) -> bool:
    """Whether two versions of a file differ in the part that `settings` names for files of its name."""
    keys = settings.get(path.rpartition("/")[2])
    return keys is not None and settings_in(path, old, keys) != settings_in(path, new, keys)


def _value(data: Any, key: str) -> object:
    for part in key.split("."):
        data = data.get(part) if isinstance(data, dict) else None
    return data
