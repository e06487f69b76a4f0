"""Cargo.toml, which is source and harness in one file."""

import json
import tomllib
from collections.abc import Callable
from typing import Any

_OF_A_TARGET = ("test", "doctest", "harness", "required-features")
_OF_A_PROFILE = ("debug-assertions", "overflow-checks", "opt-level", "panic")

Table = dict[str, Any]


def blended_manifest(source: str, tests: str, is_member: Callable[[str], bool]) -> str:
    """The first manifest, with all that the second says about which tests run and how."""
    try:
        ours, theirs = tomllib.loads(source), tomllib.loads(tests)
        _targets(ours, theirs)
        for profile in sorted(
            {*ours.get("profile", ()), *theirs.get("profile", ())} & {"dev", "test", "release"}
        ):
            _take(
                _table(ours, "profile", profile), _table(theirs, "profile", profile), *_OF_A_PROFILE
            )
        _members(ours, theirs, is_member)
        _default_features(ours, theirs)
        _dependencies(ours, theirs)
        kept: Table = {key: {} for key in ("workspace",) if key in tomllib.loads(source)} | _pruned(
            ours
        )
        return "".join(
            f"{json.dumps(key)} = {_inline(value)}\n" for key, value in sorted(kept.items())
        )
    except (
        ValueError,
        TypeError,
        AttributeError,
        KeyError,
        RecursionError,
    ):  # cargo will say what is wrong with it
        return source


def _targets(ours: Table, theirs: Table) -> None:
    _take(ours, theirs, "test")
    _take(_table(ours, "package"), _table(theirs, "package"), "autotests")
    _take(_table(ours, "lib"), _table(theirs, "lib"), *_OF_A_TARGET)
    for kind in ("bin", "example", "bench"):
        named = {target.get("name"): target for target in theirs.get(kind, ())}
        for target in ours.get(kind, ()):
            # A program that only one side lists may be one that cargo finds by itself on the other.
            if target.get("name") in named or (kind == "bin" and "test" in target):
                _take(target, named.get(target.get("name"), {}), *_OF_A_TARGET)


def _members(ours: Table, theirs: Table, is_member: Callable[[str], bool]) -> None:
    own, other = _table(ours, "workspace"), _table(theirs, "workspace")
    for key in ("members", "default-members"):
        if key in own and (key in other or key == "members"):
            kept = [member for member in other.get(key, ()) if "*" in member or is_member(member)]
            own[key] = sorted({*own[key], *kept})
        else:
            own.pop(key, None)
    if "exclude" in own:
        own["exclude"] = [path for path in own["exclude"] if path in other.get("exclude", ())]


def _default_features(ours: Table, theirs: Table) -> None:
    """A feature that is no longer on by default takes its tests out of the run."""
    features = _table(ours, "features")
    wanted = [name for name in _table(theirs, "features").get("default", ()) if name in features]
    if both := sorted({*features.get("default", ()), *wanted}):
        features["default"] = both


def _dependencies(ours: Table, theirs: Table) -> None:
    for keys in [
        ("dev-dependencies",),
        *(("target", name, "dev-dependencies") for name in theirs.get("target", ())),
    ]:
        _table(ours, *keys).update(_table(theirs, *keys))
    if _pruned(ours).get("workspace"):
        shared = _table(ours, "workspace", "dependencies")
        shared.update(_table(theirs, "workspace", "dependencies") | shared)


def _table(table: Table, *keys: str) -> Table:
    for key in keys:
        table = table.setdefault(key, {})
    return table


def _take(ours: Table, theirs: Table, *keys: str) -> None:
    for key in keys:
        ours.pop(key, None)
        ours |= {key: theirs[key]} if key in theirs else {}


def _pruned(table: Table) -> Table:
    """Less its empty tables: cargo would take `[lib]` or `[package]` to mean that there is one."""
    inner = {
        key: _pruned(value) if isinstance(value, dict) else value for key, value in table.items()
    }
    return {key: value for key, value in inner.items() if value != {}}


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(
                f"{json.dumps(key)} = {_inline(each)}" for key, each in sorted(value.items())
            )
            + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
