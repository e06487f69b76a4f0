"""The files of just, Task, tox, nox and rake: what they include, and their tasks' commands."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import ANY_FOLDER, Files, Script, inside
from toprope.shell.walk import Step
from toprope.shell.yaml_files import Unreadable, loose_lines, read_yaml, strings_in, table

_TASKFILES = (
    "Taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
    "taskfile.dist.yml",
    "taskfile.dist.yaml",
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
    "tox": r"(?m)^\[(?:testenv:|env\.)?([^\]\n]+)\]",
}
_ALWAYS_RUN = ("default", "tox", "testenv", "env_run_base")
_PLACEHOLDER = r"\{\{.*?\}\}|\{\w+\}"


def follow_task_runner(expansion: Expansion, step: Step, tool: str) -> Iterator[Line]:
    """Record a tool's files, each as a whole, and yield the commands of the tasks that it runs."""
    if not expansion.is_first((step.folder, *step.argv), step):
        return
    files = expansion.files
    arguments = step.argv[1:]
    paths = _task_files(tool, arguments, step.folder, files)
    for path in paths:
        expansion.scripts.setdefault(path, Script.whole(path, files.read))

    commands = []
    if tool == "task":
        commands = _taskfile_commands(expansion, paths, arguments)
    elif tool in _HEADINGS:
        text = "\n".join(filter(None, map(files.text, paths)))
        commands = _commands_under_headings(tool, text, arguments)
    for command in commands:
        yield Line(re.sub(_PLACEHOLDER, "$_", command), step.folder, is_guess=True)


def _task_files(tool: str, arguments: Sequence[str], folder: str, files: Files) -> list[str]:
    """Return every file that the tool may read, whether it exists or not."""
    names = list(TASK_FILES[tool])
    words = [part for word in arguments for part in word.split("=", 1)]
    for option, value in pairwise(words):
        if option in _FILE_OPTIONS[tool]:
            names += [value, *(f"{value}/{name}" for name in TASK_FILES[tool])]
    paths = list(filter(None, (inside(folder, name) for name in names)))
    while folder not in ("", ".") and tool != "nox" and not any(map(files.text, paths)):
        folder = posixpath.dirname(folder)  # these tools look in the folders above
        paths += [posixpath.join(folder, name) for name in TASK_FILES[tool]]
    if tool == "rake":
        paths += files.find(posixpath.normpath(f"{folder or '.'}/rakelib/*.rake"))
    for path in paths:  # grows while it is read
        for name in _included(tool, path, files):
            included = inside(posixpath.dirname(path), name)
            if included and included not in paths:
                paths.append(included)
    return paths


def _included(tool: str, path: str, files: Files) -> Iterator[str]:
    """Yield the names, from the folder of `path`, of the files that it may include."""
    text = files.text(path) or ""
    if tool == "just":
        yield from re.findall(r"""(?m)^(?:import|mod)\b[^'"\n]*['"]([^'"\n]+)""", text)
        for name in re.findall(r"(?m)^mod\??\s+([\w-]+)\s*(?:#.*)?$", text):
            yield from (f"{name}.just", f"{name}/mod.just")
            yield from (f"{name}/{file}" for file in TASK_FILES[tool])
    elif tool == "task":
        try:
            names = strings_in(read_yaml(files, path, text).get("includes"))
        except Unreadable:
            names = re.findall(r"[\w./-]+", text.partition("includes")[2])
            names = [name for name in names if name.endswith((".yml", ".yaml"))]
            for found in files.find(ANY_FOLDER + "[Tt]askfile*"):
                names.append(posixpath.relpath(f"/{found}", posixpath.dirname(f"/{path}")))
        for name in names:
            yield from (name, *(f"{name}/{file}" for file in _TASKFILES))
    elif tool == "rake":
        for name in re.findall(r"""\b(?:import|load|require_relative)[ (]+['"]([^'"\n]+)""", text):
            yield from (name, f"{name}.rb")


def _taskfile_commands(
    expansion: Expansion, paths: Sequence[str], arguments: Sequence[str]
) -> list[str]:
    """Return the strings of the tasks that `arguments` may reach. Each may be a command."""
    commands = []
    strings: dict[str, list[str]] = {}
    for path in paths:
        text = expansion.files.text(path) or ""
        try:
            taskfile = read_yaml(expansion.files, path, text)
        except Unreadable as error:
            expansion.doubts.append(f"{error}, so each of its lines was taken for the gate's")
            commands += loose_lines(text)
            continue
        for section in ("tasks", "vars", "env"):  # a variable can hold a command
            for name, value in table(taskfile.get(section)).items():
                strings.setdefault(name, []).extend(strings_in(value))
    # A NUL keeps the strings apart, so that a `cd` in one does not move the next.
    texts = {name: "\0".join(found) for name, found in strings.items()}
    for text in reached_tasks(texts, [*arguments, *_ALWAYS_RUN]):
        commands += text.split("\0")
    return commands


def _commands_under_headings(tool: str, text: str, arguments: Sequence[str]) -> list[str]:
    """Return the lines of the tasks that `arguments` may reach, without the file's own syntax."""
    if tool == "tox":
        text = text.replace("\r", "\n")  # it reads with universal newlines
    _, *pieces = re.split(_HEADINGS[tool], text)
    tasks: dict[str, str] = {}
    for name, body in zip(pieces[::2], pieces[1::2], strict=True):
        tasks[name] = tasks.get(name, "") + body
    named = [*arguments, *_ALWAYS_RUN]
    if tool == "just" and not arguments:  # it runs the first recipe
        named += [name for name, body in tasks.items() if not re.match(r".*:=", body)][:1]
    commands = []
    for body in reached_tasks(tasks, named):
        commands += loose_lines(body)
    return commands


def reached_tasks(tasks: Mapping[str, str], named: Sequence[str]) -> Iterator[str]:
    """Yield the text of each task that is named, or that a reached task mentions."""
    waiting = [" ".join(named)]
    seen: set[str] = set()
    for text in waiting:  # grows while it is read
        for word in re.findall(r"[\w:-]*\w", text):
            for name in (word, word.rpartition(":")[2]):
                if name in tasks and name not in seen:
                    seen.add(name)
                    waiting.append(tasks[name])
                    yield tasks[name]
