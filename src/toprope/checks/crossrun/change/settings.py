"""The part of a shared file, such as pyproject.toml or package.json, that belongs to one tool."""

import configparser
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from posixpath import basename
from typing import Any

# pytest ends a line at each of these, and configparser does not.
_DISPUTED_LINE_END = re.compile(r"\r(?!\n)|[\v\f\x1c-\x1e\x85\u2028\u2029]")


def settings_in(path: str, text: str, keys: Sequence[str]) -> object:
    """Return the values of dotted `keys` in TOML or JSON, or the INI sections that they begin.

    A file that does not parse, or that tools would read differently, counts as a whole.
    """
    try:
        if path.endswith(".toml"):
            return _values(tomllib.loads(text), keys)
        if path.endswith(".json"):
            return _values(json.loads(text or "{}"), keys)
        if _DISPUTED_LINE_END.search(text):
            return text
        return _sections(text, keys)
    except (ValueError, RecursionError, configparser.Error):
        return text


def differs_in(settings: Mapping[str, Sequence[str]], path: str, old: str, new: str) -> bool:
    """Return True if two versions of a file differ in the part that `settings` names for it."""
    keys = settings.get(basename(path))
    if keys is None:
        return False
    return settings_in(path, old, keys) != settings_in(path, new, keys)


def _values(data: Any, keys: Sequence[str]) -> list[object]:
    values = []
    for key in keys:
        value = data
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None:
            values.append(value)
    return values


def _sections(text: str, prefixes: Sequence[str]) -> list[tuple[str, dict[str, list[str]]]]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    sections = []
    for name in parser.sections():
        if name.startswith(tuple(prefixes)):
            sections.append((name, {key: value.split() for key, value in parser.items(name)}))
    return sections
