"""The files of just, Task, tox, nox and rake: what they include, and the commands of the tasks
that are run.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from toprope.shell.files import Files, inside

_TASKFILES = tuple(
    f"{name}{dist}.{ending}"
    for dist in ("", ".dist")
    for name in ("Taskfile", "taskfile")
    for ending in ("yml", "yaml")
)
TASK_FILES = {
    "just": ("justfile", "Justfile", ".justfile", "JUSTFILE"),
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    "task": _TASKFILES,
    "rake": ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb"),
}
_FILE_OPTIONS = {
    "just": ("-f", "--justfile"),
    "nox": ("-f", "--noxfile"),
    "tox": ("-c", "--conf"),
    "task": ("-t", "--taskfile", "-d", "--dir"),
    "rake": ("-f", "--rakefile"),
}
# The line that opens a task, with its name.
_HEADINGS = {
    "just": r"(?m)^(?:alias +|@)?([\w-]+)(?=[^\n]*:)",
    "task": r"""(?m)^(?:  |(?=\S))["']?([\w:-]+?)["']?:(?=\s)""",
    "tox": r"(?m)^\[(?:testenv:|env\.)?([^\]\n]+)\]",
}
_ALWAYS_RUN = ("default", "tox", "testenv", "env_run_base")


def task_files(tool: str, arguments: Sequence[str], folder: str, files: Files) -> list[str]:
    """Every file that the tool may read, whether it exists or not."""
    names = list(TASK_FILES[tool])
    words = [part for word in arguments for part in word.split("=", 1)]
    for option, value in pairwise(words):
        if option in _FILE_OPTIONS[tool]:
            names += [value, *(f"{value}/{name}" for name in TASK_FILES[tool])]
    paths = [path for name in names if (path := inside(folder, name))]
    while folder not in ("", ".") and tool != "nox" and not any(map(files.text, paths)):
        folder = posixpath.dirname(folder)  # these tools look in the folders above
        paths += [posixpath.join(folder, name) for name in TASK_FILES[tool]]
    if tool == "rake":
        paths += files.find(posixpath.normpath(f"{folder or '.'}/rakelib/*.rake"))
    for path in paths:  # grows while it is read
        for name in _included(tool, files.text(path) or ""):
            included = inside(posixpath.dirname(path), name)
            if included and included not in paths:
                paths.append(included)
    return paths


def _included(tool: str, text: str) -> Iterator[str]:
    if tool == "just":
        yield from re.findall(r"""(?m)^(?:import|mod)\b[^'"\n]*['"]([^'"\n]+)""", text)
        for name in re.findall(r"(?m)^mod\??\s+([\w-]+)\s*(?:#.*)?$", text):
            yield from (f"{name}.just", f"{name}/mod.just")
            yield from (f"{name}/{file}" for file in TASK_FILES[tool])
    elif tool == "task":
        for block in re.findall(r"(?m)^includes:(.*(?:\n(?:[ #].*)?)*)", text):
            for name in re.findall(r""":[ \t]+["']?([\w./-]+)""", block):
                yield from (name, *(f"{name}/{file}" for file in _TASKFILES))
    elif tool == "rake":
        for name in re.findall(r"""\b(?:import|load|require_relative)[ (]+['"]([^'"\n]+)""", text):
            yield from (name, f"{name}.rb")


def task_commands(tool: str, text: str, arguments: Sequence[str]) -> Iterator[str]:
    """Lines of the tasks that `arguments` may reach, stripped of the file's own syntax."""
    if tool not in _HEADINGS:
        return
    _, *pieces = re.split(_HEADINGS[tool], text)
    tasks: dict[str, str] = {}
    for name, body in zip(pieces[::2], pieces[1::2], strict=True):
        tasks[name] = tasks.get(name, "") + body
    named = [*arguments, *_ALWAYS_RUN]
    if tool == "just" and not arguments:
        named += [name for name, body in tasks.items() if not re.match(r".*:=", body)][:1]
    for body in reached_tasks(tasks, named):
        for line in body.split("\n"):
            line = re.sub(r"\{\{.*?\}\}|\{\w+\}", "$_", line)
            yield re.sub(r"""^[\s@-]*(?:\w+(?:: | *= +))?["'\[]*|["'\]]*$""", "", line)


def reached_tasks(tasks: Mapping[str, str], named: Sequence[str]) -> Iterator[str]:
    """The text of each task that is named, or that a reached task mentions."""
    waiting = [" ".join(named)]
    seen: set[str] = set()
    for text in waiting:  # grows while it is read
        for word in re.findall(r"[\w:-]*\w", text):
            for name in (word, word.rpartition(":")[2]):
                if name in tasks and name not in seen:
                    seen.add(name)
                    waiting.append(tasks[name])
                    yield tasks[name]
