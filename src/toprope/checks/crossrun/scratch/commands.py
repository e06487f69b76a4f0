"""The command with which a copy runs the tests: the gate's own, or only its runner."""

import re
import shlex
from collections.abc import Callable, Sequence

from toprope.checks.crossrun.static.checkers import is_checker
from toprope.shell.invocation import Invocation
from toprope.shell.wrappers import normalize_command

# In a copy these would write to the environment that it borrows.
_INSTALLS = (
    r"(pip[\d.]*|uv pip|poetry|pipenv|pdm|conda|mamba|npm|pnpm|yarn|bun|bundle) (install|i|ci|sync|add|update)\b"
    r"|uv (sync|venv)|yarn$|(venv|virtualenv|maturin)( |$)|python setup\.py (develop|install)"
)
# And these would build one of their own for each corner.
_BUILDS_ENVIRONMENT = r"(tox|nox|hatch)( |$)"
_BUILDS = r"tsc(?!.* --noEmit)|tsup|tsdown|unbuild|babel|swc|esbuild|rollup|vite build"


def can_be_repeated(every: Sequence[Invocation], own: Sequence[Invocation], runners: int) -> bool:
    """Whether a copy can run the gate's whole command, and so gets its set-up and build steps too.

    It cannot where a step installs, or where another step that fails in the copy would keep the tests from running.
    """
    return (
        runners == 1 and len(own) <= 1 and not installs(every) and not any(map(is_checker, every))
    )


def with_builds(every: Sequence[Invocation], own: Sequence[Invocation]) -> list[Invocation]:
    """A runner's calls, after the steps before them that compile what it runs."""
    before = every[: every.index(own[0])] if own else ()
    return [
        *(
            call
            for call in before
            if re.match(rf"(?:{_BUILDS})(?: |$)", normalize_command(call.argv))
        ),
        *own,
    ]


def installs(calls: Sequence[Invocation], own_environment: bool = True) -> bool:
    pattern = f"{_INSTALLS}|{_BUILDS_ENVIRONMENT}" if own_environment else _INSTALLS
    return any(re.match(pattern, normalize_command(call.argv)) for call in calls)


def directly(
    written: Sequence[Invocation], observed: Sequence[Invocation] = (), joint: str = "; "
) -> str:
    """A command line that starts just these programs: as they were seen to start, or else as the gate spells them."""
    has_pattern = any(
        "*" in word for call in written for word in call.argv
    )  # it may match other files in a corner
    if observed and not has_pattern:
        return joint.join(_line(call, shlex.quote) for call in observed)
    return joint.join(_line(call, _as_written) for call in written)


def _line(call: Invocation, quote: Callable[[str], str]) -> str:
    variables = [
        f"{name}={quote(value)}" for name, value in call.variables.items() if name.isidentifier()
    ]
    installed = ":".join(
        f"{folder}/{tools}"
        for folder in ("$PWD", "$OLDPWD")
        for tools in ("node_modules/.bin", ".venv/bin")
    )
    # Python's -I and -E would shut out the probe.
    options_end = (
        call.argv.index("-m")
        if "-m" in call.argv and normalize_command(call.argv[:1]) == "python"
        else 0
    )
    words = [
        word for at, word in enumerate(call.argv) if at > options_end or word not in ("-I", "-E")
    ]
    command = " ".join([*variables, *map(quote, words)])
    return f'(cd {shlex.quote(call.folder)} && PATH="$PATH:{installed}" && {command})'


def _as_written(word: str) -> str:
    """Quoted, except for the variables and patterns that the gate's shell would have expanded."""
    return word if re.fullmatch(r"[\w@%+=:,./*?${}-]+", word) else shlex.quote(word)
