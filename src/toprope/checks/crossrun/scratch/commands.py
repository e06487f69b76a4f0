"""The command with which a copy runs the tests: the gate's own, or only its runner."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial

from toprope.checks.crossrun.runners import toolchains
from toprope.checks.crossrun.static.checkers import is_checker
from toprope.shell.expand import expand
from toprope.shell.invocation import Invocation
from toprope.shell.wrappers import normalize_command
from toprope.store.finders import work_tree_finder
from toprope.store.snapshot import read_file
from toprope.system.git import Git

_ACTIVATION = r"^(\.|source) \S*/activate *(&&|;)"
# What the runs of one command would share: a display, another user's processes, a file of output.
_SHARED = r"\b(xvfb-run|sudo|xargs)\b|> *[\"']?(?!/dev/)[/~$]"


def starts_only_the_runner(command: str, git: Git) -> bool:
    """Return True if a command that starts a runner does nothing before it, beside it or after."""
    command = re.sub(_ACTIVATION, "", command)
    expansion = expand(command, partial(read_file, git.root), work_tree_finder(git))
    texts = [command]
    for script in expansion.scripts.values():
        texts.append((read_file(git.root, script.path) or b"").decode(errors="replace"))
    return len(expansion.invocations) == 1 and not re.search(_SHARED, "\n".join(texts))


def can_be_repeated(every: Sequence[Invocation], own: Sequence[Invocation], runners: int) -> bool:
    """Return True if a copy can run the gate's whole command, with its set-up and build steps.

    It cannot where a step installs, or where another step could fail in the copy and so keep the
    tests from running. `every` is each program that the gate starts, and `own` the runner's calls.
    """
    if runners != 1 or len(own) > 1:
        return False
    return not installs(every) and not any(map(is_checker, every))


def with_builds(every: Sequence[Invocation], own: Sequence[Invocation]) -> list[Invocation]:
    """Return a runner's calls, after the steps before them that compile what it runs."""
    if not own:
        return []
    patterns = []
    for toolchain in toolchains():
        patterns += [rf"(?:{step})(?: |$)" for step in toolchain.build_steps]
    before = every[: every.index(own[0])]
    builds = [call for call in before if _begins_like(call, patterns)]
    return [*builds, *own]


def installs(calls: Sequence[Invocation], own_environment: bool = True) -> bool:
    """Return True if a call installs packages. With `own_environment`, tox and its like count."""
    patterns: list[str] = []
    for toolchain in toolchains():
        patterns += toolchain.installs
        if own_environment:
            patterns += toolchain.builds_environment
    return any(_begins_like(call, patterns) for call in calls)


def directly(
    written: Sequence[Invocation], observed: Sequence[Invocation] = (), joint: str = "; "
) -> str:
    """Return a command line that starts just these programs.

    They start as they were `observed` to, or else as they are `written` in the gate.
    """
    # A pattern may match other files in a corner than it did in the work tree.
    has_pattern = any("*" in "".join(call.argv) for call in written)
    if observed and not has_pattern:
        return joint.join(_line(call, shlex.quote) for call in observed)
    return joint.join(_line(call, _as_written) for call in written)


def _begins_like(call: Invocation, patterns: Sequence[str]) -> bool:
    line = normalize_command(call.argv)
    return any(re.match(pattern, line) for pattern in patterns)


def _line(call: Invocation, quote: Callable[[str], str]) -> str:
    words = []
    for name, value in call.variables.items():
        if name.isidentifier():
            words.append(f"{name}={quote(value)}")
    argv = call.argv
    for toolchain in toolchains():
        argv = toolchain.admitting_plugin(argv)
    words += map(quote, argv)
    return f'(cd {shlex.quote(call.folder)} && PATH="{_search_path()}" && {" ".join(words)})'


def _search_path() -> str:
    """Return a PATH with the programs that are installed in the call's folder or in the root."""
    folders = ["$PATH"]
    for project in ("$PWD", "$OLDPWD"):
        for toolchain in toolchains():
            folders += [f"{project}/{folder}" for folder in toolchain.program_folders]
    return ":".join(folders)


def _as_written(word: str) -> str:
    """Quote a word, except for the variables and patterns that the gate's shell would expand."""
    if re.fullmatch(r"[\w@%+=:,./*?${}-]+", word):
        return word
    return shlex.quote(word)
