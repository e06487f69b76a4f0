"""Cargo.toml, which is source and harness in one file."""

import tomllib
from collections.abc import Callable
from typing import Any

_TARGET_KEYS = ("test", "doctest", "harness", "required-features")
_PROFILE_KEYS = ("debug-assertions", "overflow-checks", "opt-level", "panic")

Table = dict[str, Any]


def blended_manifest(source: str, tests: str, is_member: Callable[[str], bool]) -> str:
    """Return the manifest `source`, with all that `tests` says about which tests run and how."""
    try:
        merged = _merged(tomllib.loads(source), tomllib.loads(tests), is_member)
        unchanged = _merged(tomllib.loads(source), tomllib.loads(source), is_member)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return source  # cargo will say what is wrong with it
    if merged == unchanged:
        return source
    # Imported here, so that `verify` needs no library unless a manifest's harness has changed.
    import tomli_w

    return tomli_w.dumps(merged)


def _merged(ours: Table, theirs: Table, is_member: Callable[[str], bool]) -> Table:
    is_workspace = "workspace" in ours
    _take_targets(ours, theirs)
    for profile in ("dev", "release", "test"):
        _take(_table(ours, "profile", profile), _table(theirs, "profile", profile), *_PROFILE_KEYS)
    _take_members(ours, theirs, is_member)
    _take_default_features(ours, theirs)
    _take_dependencies(ours, theirs)
    merged = _without_empty_tables(ours)
    if is_workspace:
        merged.setdefault("workspace", {})
    return merged


def _take_targets(ours: Table, theirs: Table) -> None:
    _take(ours, theirs, "test")
    _take(_table(ours, "package"), _table(theirs, "package"), "autotests")
    _take(_table(ours, "lib"), _table(theirs, "lib"), *_TARGET_KEYS)
    for kind in ("bin", "example", "bench"):
        by_name = {target.get("name"): target for target in theirs.get(kind, ())}
        for target in ours.get(kind, ()):
            name = target.get("name")
            # Cargo may find by itself a program that only one side lists.
            if name in by_name or (kind == "bin" and "test" in target):
                _take(target, by_name.get(name, {}), *_TARGET_KEYS)


def _take_members(ours: Table, theirs: Table, is_member: Callable[[str], bool]) -> None:
    own = _table(ours, "workspace")
    other = _table(theirs, "workspace")
    if "default-members" not in other:
        own.pop("default-members", None)
    for key in ("members", "default-members"):
        if key in own:
            kept = [member for member in other.get(key, ()) if "*" in member or is_member(member)]
            own[key] = sorted({*own[key], *kept})
    if "exclude" in own:
        own["exclude"] = [path for path in own["exclude"] if path in other.get("exclude", ())]


def _take_default_features(ours: Table, theirs: Table) -> None:
    """Turn on the other side's default features, whose tests would else drop out of the run."""
    features = _table(ours, "features")
    wanted = [name for name in _table(theirs, "features").get("default", ()) if name in features]
    both = sorted({*features.get("default", ()), *wanted})
    if both:
        features["default"] = both


def _take_dependencies(ours: Table, theirs: Table) -> None:
    _table(ours, "dev-dependencies").update(_table(theirs, "dev-dependencies"))
    for target in theirs.get("target", ()):
        keys = ("target", target, "dev-dependencies")
        _table(ours, *keys).update(_table(theirs, *keys))
    if _without_empty_tables(ours).get("workspace"):
        shared = _table(ours, "workspace", "dependencies")
        for name, dependency in _table(theirs, "workspace", "dependencies").items():
            shared.setdefault(name, dependency)


def _table(table: Table, *keys: str) -> Table:
    """Return the table under these keys, and make it if there is none."""
    for key in keys:
        table = table.setdefault(key, {})
    return table


def _take(ours: Table, theirs: Table, *keys: str) -> None:
    for key in keys:
        ours.pop(key, None)
        if key in theirs:
            ours[key] = theirs[key]


def _without_empty_tables(table: Table) -> Table:
    """Drop empty tables: cargo would take `[lib]` or `[package]` to mean that there is one."""
    kept = {}
    for key, value in table.items():
        if isinstance(value, dict):
            value = _without_empty_tables(value)
        if value != {}:
            kept[key] = value
    return kept
