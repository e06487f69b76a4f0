"""Tasks that a command names but that are not followed further: tables in pyproject.toml, and workspace scripts."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Text = Callable[[str], str | None]  # a path from the command's folder to that file's text
Task = tuple[str, str, str | None]  # a file, the part of it that is meant, and that part's text

# Where under [tool] each of these programs keeps its tasks.
_TABLES = {"tox": "tox", "poe": "poe", "task": "taskipy", "pdm": "pdm.scripts", "hatch": "hatch.envs"}
_WORKSPACE_RUNNERS = r"(turbo|lerna|nx) |npm .*(-w|-ws|--workspaces?)\b|pnpm .*(-r|--recursive|-F|--filter)\b|yarn work"
# Only a lock file lists a workspace's packages in a way that can be read without listing folders.
_MEMBERS = {
    "package-lock.json": r'(?m)^    "((?!.*node_modules/)[^"\n]+)": \{$',
    "pnpm-lock.yaml": r"(?m)^  ([\w-][\w./-]*):(?: \{\})?$",
    "yarn.lock": r'resolution: ".*@workspace:([^".][^"]*)"',
}


def named_tasks(words: Sequence[str], text: Text) -> Iterator[Task]:
    programs = [word.rpartition("/")[2] for word in words]
    for table in (table for name, table in _TABLES.items() if name in programs[:3]):
        import tomllib

        found = _dug(tomllib.loads, text("pyproject.toml"), "tool", *table.split("."))
        yield "pyproject.toml", f"[tool.{table}]", found
    if {"turbo", "lerna", "nx", "npm", "pnpm", "yarn"} & {*programs} and re.search(
        _WORKSPACE_RUNNERS, " ".join(programs)
    ):
        # `packages:` and `dependencies` open the long lists of what comes from a registry.
        locks = ((re.split(r'(?m)^packages:|^  "dependencies"', text(name) or "")[0], name) for name in _MEMBERS)
        for member in (member for lock, name in locks for member in re.findall(_MEMBERS[name], lock)):
            path = posixpath.join(member, "package.json")
            package = text(path)
            for name in words[1:] if package else ():  # a package that is gone has no script to weaken
                script = _dug(json.loads, package, "scripts", name)
                yield path, f"script {name}", script and f"{name}: {script}"


def _dug(parse: Callable[[str], Any], text: str | None, *keys: str) -> str | None:
    try:
        value = parse(text or "")
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return json.dumps(value, indent=1, sort_keys=True, default=str)
