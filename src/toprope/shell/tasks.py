"""Tasks that a step names in shared files: tables in pyproject.toml, and workspace scripts."""

import json
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import Script, inside
from toprope.shell.task_files import reached_tasks
from toprope.shell.walk import Step
from toprope.shell.workspaces import package_files


def follow_table(expansion: Expansion, step: Step, table: str) -> Iterator[Line]:
    """Record a table of tasks under [tool], and yield the commands that the step may reach."""
    import tomllib  # slow to import, and a workspace's `status` does not need it

    path = inside(step.folder, "pyproject.toml")
    if not path:
        return
    tasks = _look_up(tomllib.loads, expansion.files.text(path), "tool", *table.split("."))
    text = None if tasks is None else _as_json(tasks)
    if not _record(expansion, step, f"{path} [tool.{table}]", Script(path, text)):
        return
    texts: dict[str, str] = {}
    _collect_strings(tasks, texts)
    for command in reached_tasks(texts, step.written[1:]):
        yield Line(command, step.folder, is_guess=True)


def follow_workspace(expansion: Expansion, step: Step) -> Iterator[Line]:
    """Record and yield each package's scripts that have the name of one of the step's words."""
    for path in package_files(expansion, step.folder):
        package = expansion.files.text(path)
        if not package:  # a package that is gone has no script to weaken
            continue
        for name in step.written[1:]:
            command = _look_up(json.loads, package, "scripts", name)
            text = None if command is None else f"{name}: {_as_json(command)}"
            if _record(expansion, step, f"{path} script {name}", Script(path, text)):
                yield Line(str(command), posixpath.dirname(path) or ".", is_guess=True)


def _record(expansion: Expansion, step: Step, label: str, script: Script) -> bool:
    """Record a task's definition, and return True if its commands are yet to be followed."""
    if label not in expansion.scripts or label in expansion.guessed_labels:
        expansion.scripts[label] = script
        expansion.guessed_labels.discard(label)
    return script.text is not None and expansion.is_first((label, *step.written), step)


def _collect_strings(value: object, texts: dict[str, str]) -> list[str]:
    """Return the strings in `value`, and add those under each of its keys to `texts`."""
    strings = []
    if isinstance(value, dict):
        for name, inner in sorted(value.items()):
            found = _collect_strings(inner, texts)
            texts[name] = "\n".join([texts.get(name, ""), *found])
            strings += found
    elif isinstance(value, list):
        for inner in value:
            strings += _collect_strings(inner, texts)
    else:
        strings.append(str(value))
    return strings


def _look_up(parse: Callable[[str], Any], text: str | None, *keys: str) -> object:
    """Return the value under `keys` in a text, or None if there is none."""
    try:
        value = parse(text or "")
        for key in keys:
            value = value[key]
        _as_json(value)  # what is nested too deep to write out counts as none
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def _as_json(value: object) -> str:
    """Return a value as text. Approval ids are digests of it, so the form must stay as it is."""
    return json.dumps(value, indent=1, sort_keys=True, default=str)
