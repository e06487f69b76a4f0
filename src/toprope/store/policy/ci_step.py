"""Following a gate's step in a GitHub workflow to the files that define it."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from toprope.shell.expand import follow
from toprope.shell.expansion import Expansion
from toprope.shell.files import Script, inside
from toprope.shell.yaml_files import Unreadable, loose_lines, read_yaml, table, tables_in
from toprope.store.policy.workflow_syntax import EXPRESSION, local_path, name_pattern, step_name

Tables = list[dict[str, Any]]

_WORKSPACE = r"\$\{\{ *github\.workspace *\}\}|\$\{GITHUB_WORKSPACE\}|\$GITHUB_WORKSPACE\b"
_ACTION_PATH = r"\$\{\{ *github\.action_path *\}\}|\$\{GITHUB_ACTION_PATH\}|\$GITHUB_ACTION_PATH\b"
# The keys of `runs` that name the program of a JavaScript or Docker action.
_PROGRAM_KEYS = ("pre", "main", "post", "image", "pre-entrypoint", "entrypoint", "post-entrypoint")


def follow_ci_step(expansion: Expansion, workflow: str, step: str) -> None:
    """Add a workflow, the local workflows and actions that it uses, and what `step` runs."""
    found: dict[str, Script] = {}
    documents: dict[str, Tables] = {}
    waiting = [workflow]
    while waiting:
        path = waiting.pop()
        if path in found or path.startswith(("/", "../")):
            continue
        found[path] = Script.whole(path, expansion.files.read)
        text = found[path].text or ""
        try:
            documents[path] = tables_in(read_yaml(expansion.files, path, text))
            uses = [each.get("uses") for each in documents[path]]
        except Unreadable as error:
            expansion.doubts.append(f"{error}, so each of its lines was taken for the gate's")
            uses = re.findall(r"""uses:\s*["']?([^\s"'#]+)""", text)
            for folder, command in _possible_commands(text):
                _follow_in(expansion, path, folder, command)
        for used in uses:
            waiting += _local_files(used)

    for path, each in _steps_of_gate(documents, step):
        for folder, command in _commands(each, documents[path]):
            _follow_in(expansion, path, folder, command)
        for program in _programs(path, each):
            found[program] = Script.whole(program, expansion.files.read)
    expansion.scripts |= found


def _local_files(used: object) -> list[str]:
    """Return the files of this repository that a `uses` may name."""
    path = local_path(used)
    if not path:
        return []
    if path.endswith((".yml", ".yaml")):
        return [path]
    return [posixpath.normpath(f"{path}/{name}") for name in ("action.yml", "action.yaml")]


def _steps_of_gate(documents: dict[str, Tables], name: str) -> list[tuple[str, dict[str, Any]]]:
    """Return each step with this name, and every table of the local actions that they use."""
    steps = []
    for path, tables in documents.items():
        for each in tables:
            is_step = "run" in each or "uses" in each
            if is_step and re.fullmatch(name_pattern(step_name(each)), name):
                steps.append((path, each))
    unused = dict(documents)
    for _, each in steps:  # grows while it is read
        for path in _local_files(each.get("uses")):
            steps += [(path, inner) for inner in unused.pop(path, [])]
    return steps


def _commands(step: dict[str, Any], document: Tables) -> Iterator[tuple[str, str]]:
    """Yield a step's command, with each folder that it may run in."""
    inputs = table(step.get("with"))
    # Actions that retry a command, or give it a display, take it as an input.
    command = step.get("run") or inputs.get("run") or inputs.get("command")
    if not isinstance(command, str):
        return
    own_folder = step.get("working-directory") or inputs.get("working-directory")
    if own_folder:
        yield str(own_folder), command
        return
    yield ".", command
    for each in document:
        defaults = table(table(each.get("defaults")).get("run"))
        if "working-directory" in defaults:
            yield str(defaults["working-directory"]), command


def _programs(path: str, action: dict[str, Any]) -> Iterator[str]:
    """Yield the files that a JavaScript or Docker action starts, if this is its top table."""
    runs = table(action.get("runs"))
    names = [str(runs[key]) for key in _PROGRAM_KEYS if key in runs]
    if runs.get("using") == "docker":
        names.append("entrypoint.sh")  # by custom, the Dockerfile names this
    for name in names:
        program = inside(posixpath.dirname(path), name.lstrip("/"))
        if program:
            yield program


def _follow_in(expansion: Expansion, path: str, folder: str, command: str) -> None:
    """Follow a command of the workflow or action at `path`."""
    action_folder = posixpath.dirname(path) or "."
    folder = _with_paths(folder, ".", action_folder)
    if re.search(EXPRESSION, folder):
        # The folder comes from a matrix or an input, so any that fits may be meant.
        folders = [*expansion.files.find(re.sub(EXPRESSION, "*", folder).removeprefix("./")), "."]
        expansion.doubts.append(f"its step runs in {folder}")
    else:
        folders = [folder]
    for each in folders:
        root = posixpath.relpath("/", f"/{each}")
        action = posixpath.normpath(f"{root}/{action_folder}")
        follow(expansion, f"cd {each}\n{_with_paths(command, root, action)}")


def _with_paths(text: str, workspace: str, action: str) -> str:
    """Return `text` with these paths in place of the runner's names for them."""
    text = re.sub(_WORKSPACE, lambda _: workspace, text)
    return re.sub(_ACTION_PATH, lambda _: action, text)


def _possible_commands(text: str) -> Iterator[tuple[str, str]]:
    """Yield every line of a workflow that could not be parsed, with every folder that it names."""
    folders = re.findall(r"""working-directory:\s*["']?([^\s"'#]+)""", text)
    lines = loose_lines(text)
    for folder in dict.fromkeys([".", *folders]):
        yield folder, "\n".join(lines)  # a `cd` holds for the lines after it
        for line in lines:
            yield folder, line
