"""Following a gate's command through scripts, makefiles and tasks to the programs that it starts.

`status` imports this, so the reader of each tool's files is imported only when it is reached.
"""

import posixpath
import re
from collections.abc import Callable, Iterator

from toprope.shell import scripts, shell
from toprope.shell.expansion import Expansion, Line
from toprope.shell.files import Files, Finder, Reader, find_nothing, ignore_nothing, inside
from toprope.shell.walk import TOO_DEEP, Step, Walker
from toprope.shell.wrappers import program

MOST_COMMANDS = 50_000

_PACKAGE_TOOLS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently")
_WORKSPACE_TOOLS = frozenset(["turbo", "lerna", "nx", "npm", "pnpm", "yarn"])
_TASK_RUNNERS = ("just", "nox", "tox", "task", "rake")
# Where under [tool] in pyproject.toml each of these programs keeps its tasks.
_TASK_TABLES = {
    "tox": "tox",
    "poe": "poe",
    "task": "taskipy",
    "pdm": "pdm.scripts",
    "hatch": "hatch.envs",
}


def expand(
    command: str,
    read: Reader,
    find: Finder = find_nothing,
    is_ignored: Callable[[str], bool] = ignore_nothing,
) -> Expansion:
    """Follow a command from the root. Without `find`, files named by a pattern are not read."""
    expansion = Expansion(Files(read, find, is_ignored))
    follow(expansion, command)
    return expansion


def follow(expansion: Expansion, command: str) -> None:
    """Add to `expansion` all that a command starts from the repository's root."""
    _follow(expansion, command, Step(".", {}), ".")


def _follow(expansion: Expansion, text: str, parent: Step, script_folder: str) -> None:
    """Follow `text`. `script_folder` holds the innermost shell script that is being followed."""
    if parent.depth >= shell.DEEPEST_NESTING:
        expansion.doubts.append(TOO_DEEP)
        return
    for step in Walker(_change_folder, with_loop_bodies=True).walk(text, parent):
        expansion.step_count += 1
        if expansion.step_count > MOST_COMMANDS:
            expansion.doubts.append(TOO_DEEP)
            return
        doubt_count = len(expansion.doubts)
        if step.unresolved:
            expansion.doubts.append(step.unresolved)
        for line in _lines_of(expansion, step, script_folder):
            setting = Step(line.folder, step.variables)
            setting.depth = step.depth
            setting.is_guess = step.is_guess or line.is_guess
            folder = posixpath.dirname(line.script) if line.script else script_folder
            _follow(expansion, line.text, setting, folder)
        if step.is_loop_body:
            del expansion.doubts[doubt_count:]  # the loop's turns answer them


def _change_folder(folder: str, word: str) -> str:
    # `cd "$(dirname "$0")/.."` and its like nearly always mean the root.
    return inside(folder, word) or "."


def _lines_of(expansion: Expansion, step: Step, script_folder: str) -> Iterator[Line]:
    """Record what a step starts and reads, and yield the command lines that it finds in files."""
    yield from _shared_tasks(expansion, step)
    if not step.argv or step.argv[0] in ("cd", "pushd"):
        return
    expansion.add_invocation(step.argv, step.folder, step)
    yield from scripts.follow_scripts(expansion, step, script_folder)

    name = scripts.module_of(step.argv) or program(step.argv)
    if name in ("make", "gmake"):
        from toprope.shell.make.call import follow_make

        yield from follow_make(expansion, step)
    elif name in _PACKAGE_TOOLS:
        from toprope.shell.packages import follow_package_tool

        yield from follow_package_tool(expansion, step)
    elif name in _TASK_RUNNERS:
        from toprope.shell.task_files import follow_task_runner

        yield from follow_task_runner(expansion, step, name)


def _shared_tasks(expansion: Expansion, step: Step) -> Iterator[Line]:
    """Follow the tasks that a step names in pyproject.toml, or across a workspace.

    The wrappers count here, because `pdm run` is a wrapper and a task runner at once.
    """
    programs = [word.rpartition("/")[2] for word in step.written]
    for name, table in _TASK_TABLES.items():
        if name in programs[:3]:
            from toprope.shell.tasks import follow_table

            yield from follow_table(expansion, step, table)
    if _WORKSPACE_TOOLS.intersection(programs) and _runs_across_workspace(" ".join(programs)):
        from toprope.shell.tasks import follow_workspace

        yield from follow_workspace(expansion, step)


def _runs_across_workspace(command: str) -> bool:
    forms = (
        r"(turbo|lerna|nx) ",
        r"npm .*(-w|-ws|--workspaces?)\b",
        r"pnpm .*(-r|--recursive|-F|--filter)\b",
        r"yarn work",
    )
    return any(re.search(form, command) for form in forms)
