"""Following a gate's step in a GitHub workflow to the files that define it."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from toprope.shell.expand import follow
from toprope.shell.expansion import Expansion
from toprope.shell.files import Script
from toprope.shell.yaml_files import Unreadable, loose_lines, read_yaml, table, tables_in


def follow_ci_step(expansion: Expansion, workflow: str, step: str) -> None:
    """Add a workflow, the local workflows and actions that it uses, and what `step` runs."""
    found: dict[str, Script] = {}
    waiting = [workflow]
    while waiting:
        path = waiting.pop()
        if path in found or path.startswith(("/", "../")):
            continue
        found[path] = Script.whole(path, expansion.files.read)
        text = found[path].text or ""
        try:
            tables = tables_in(read_yaml(expansion.files, path, text))
            uses = [str(each.get("uses")) for each in tables]
            commands = list(_commands(tables, step))
        except Unreadable as error:
            expansion.doubts.append(f"{error}, so each of its lines was taken for the gate's")
            uses = re.findall(r"""uses:\s*["']?([^\s"'#]+)""", text)
            commands = list(_possible_commands(text))
        for folder, command in commands:
            follow(expansion, f"cd {folder}\n{command}")
        for used in uses:
            waiting += _local_files(used)
    expansion.scripts |= found


def _local_files(used: str) -> list[str]:
    """Return the files of this repository that a `uses` may name."""
    if not used.startswith("./"):
        return []
    if used.endswith((".yml", ".yaml")):
        return [posixpath.normpath(used)]
    return [posixpath.normpath(f"{used}/{name}") for name in ("action.yml", "action.yaml")]


def _commands(tables: list[dict[str, Any]], step: str) -> Iterator[tuple[str, str]]:
    """Yield the `run` text of each step with this name, with each folder that it may run in."""
    default_folders = ["."]
    for each in tables:
        defaults = table(table(each.get("defaults")).get("run"))
        if "working-directory" in defaults:
            default_folders.append(defaults["working-directory"])
    for each in tables:
        command = each.get("run")
        if not isinstance(command, str):
            continue
        first_line = command.strip().partition("\n")[0]
        if step != (each.get("name") or f"Run {first_line}"):
            continue
        if each.get("working-directory"):
            yield each["working-directory"], command
        else:
            for folder in default_folders:
                yield folder, command


def _possible_commands(text: str) -> Iterator[tuple[str, str]]:
    """Yield every line of a workflow that could not be parsed, with every folder that it names."""
    folders = re.findall(r"""working-directory:\s*["']?([^\s"'#]+)""", text)
    lines = loose_lines(text)
    for folder in dict.fromkeys([".", *folders]):
        yield folder, "\n".join(lines)  # a `cd` holds for the lines after it
        for line in lines:
            yield folder, line
