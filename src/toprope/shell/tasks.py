"""Tasks that a command names in shared files: tables in pyproject.toml, and workspace scripts."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from toprope.shell.files import Finder

Text = Callable[[str], str | None]  # a path from the command's folder to that file's text
Task = tuple[str, str, str | None]  # a file, the part of it that is meant, and that part's text

# Where under [tool] each of these programs keeps its tasks.
_TABLES = {
    "tox": "tox",
    "poe": "poe",
    "task": "taskipy",
    "pdm": "pdm.scripts",
    "hatch": "hatch.envs",
}
_WORKSPACE_RUNNERS = r"(turbo|lerna|nx) |npm .*(-w|-ws|--workspaces?)\b|pnpm .*(-r|--recursive|-F|--filter)\b|yarn work"
# How each lock file lists a workspace's packages.
_MEMBERS = {
    "package-lock.json": r'(?m)^    "((?!.*node_modules/)[^"\n]+)": \{$',
    "pnpm-lock.yaml": r"(?m)^  ([\w-][\w./-]*):(?: \{\})?$",
    "yarn.lock": r'resolution: ".*@workspace:([^".][^"]*)"',
}


def named_tasks(words: Sequence[str], text: Text, find: Finder) -> Iterator[Task]:
    programs = [word.rpartition("/")[2] for word in words]
    for table in (table for name, table in _TABLES.items() if name in programs[:3]):
        import tomllib

        found = _dug(tomllib.loads, text("pyproject.toml"), "tool", *table.split("."))
        yield "pyproject.toml", f"[tool.{table}]", found
    if {"turbo", "lerna", "nx", "npm", "pnpm", "yarn"} & {*programs} and re.search(
        _WORKSPACE_RUNNERS, " ".join(programs)
    ):
        for member in _members(text, find):
            path = posixpath.join(member, "package.json")
            package = text(path)
            for name in (
                words[1:] if package else ()
            ):  # a package that is gone has no script to weaken
                script = _dug(json.loads, package, "scripts", name)
                yield path, f"script {name}", script and f"{name}: {script}"


def _members(text: Text, find: Finder) -> list[str]:
    """A workspace's packages, by its lock file and by its own patterns."""
    members = []
    for name, listed in _MEMBERS.items():
        # `packages:` and `dependencies` open the long lists of what comes from a registry.
        lock = re.split(r'(?m)^packages:|^  "dependencies"', text(name) or "")[0]
        members += re.findall(listed, lock)
    patterns = re.findall(r'"([^"]+)"', _dug(json.loads, text("package.json"), "workspaces") or "")
    patterns += re.findall(r"""(?m)^ *- *["']?([^\s"'#]+)""", text("pnpm-workspace.yaml") or "")
    for pattern in patterns:
        for depth in ("*", "*/*", "*/*/*") if "**" in pattern else ("",):
            found = find(f"{pattern.replace('**', depth)}/package.json")
            members += [posixpath.dirname(path) for path in found if "node_modules/" not in path]
    return list(dict.fromkeys(members))


def table_commands(table: str, words: Sequence[str]) -> Iterator[str]:
    """The strings of those tasks in a table of `named_tasks` that `words` may reach."""
    from toprope.shell.task_files import reached_tasks

    tasks: dict[str, str] = {}

    def strings(value: object) -> list[str]:
        if isinstance(value, dict):
            found = {name: strings(inner) for name, inner in value.items()}
            for name, lines in found.items():
                tasks[name] = "\n".join([tasks.get(name, ""), *lines])
            return [line for lines in found.values() for line in lines]
        if isinstance(value, list):
            return [line for inner in value for line in strings(inner)]
        return [str(value)]

    strings(json.loads(table))
    return reached_tasks(tasks, words[1:])


def _dug(parse: Callable[[str], Any], text: str | None, *keys: str) -> str | None:
    try:
        value = parse(text or "")
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return json.dumps(value, indent=1, sort_keys=True, default=str)
