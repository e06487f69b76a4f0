"""Every program that a command line would start, seen through `bash -c`, `eval`, `env`, pipes and `$(...)`.

The before-tool hook imports this, so it imports next to nothing itself.
"""

import os
import re
from itertools import pairwise

from toprope.shell import shell
from toprope.shell.wrappers import program, unwrap
from toprope.shell.writes import written_by

_HERE_TEXT = (
    r"""(?ms)<<<\s*(?:'([^']*)'|"([^"]*)"|(\S+))|<<-?\s*['"]?(\w+)[^\n]*\n(.*?)(?:^\t*\4$|\Z)"""
)
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_GIT_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree")  # those before the action that take a value
_LONGEST_VALUE = 4096  # or `A=$A$A`, repeated, would fill the memory


class Started:
    """A program with its arguments. `written` is the same with its wrappers, and `folder` is where it runs."""

    def __init__(
        self, words: list[str], written: list[str], redirects: list[str], folder: str = ""
    ) -> None:
        self.argv, self.written, self.redirects, self.folder = words, written, redirects, folder

    @property
    def plain(self) -> list[str]:
        """`python -m pytest` as `pytest`, and `git -C x push` as `git push`."""
        name, rest = program(self.argv), self.argv[1:]
        if name.startswith("python") and rest[:1] == ["-m"]:
            return rest[1:]
        while name == "git" and rest and rest[0].startswith("-"):
            rest = rest[2 if rest[0] in _GIT_OPTIONS else 1 :]
        return [name, *rest] if self.argv else []

    @property
    def writes(self) -> list[str]:
        """The files that it is known to change, as it spells them."""
        return self.redirects + written_by(self.plain)


def started(line: str, folder: str) -> list[Started]:
    """With the line's own `cd` and variables followed. A command in a `for` loop is listed once for each value."""
    found: list[Started] = []
    loops: dict[str, list[str]] = {}
    variables = {"PWD": folder}
    for command in _commands(line, 0):
        spelled = command.argv, command.written, command.redirects
        text = " ".join(command.written + command.redirects).replace("${", "$")
        turns = [
            {name: value}
            for name, values in loops.items()
            if f"${name}" in text
            for value in values
        ]
        for turn in turns or [{}]:
            words, written, redirects = (_expanded(part, variables | turn) for part in spelled)
            found.append(Started(words, written, redirects, folder))
        variables |= {name: value[:_LONGEST_VALUE] for name, value in unwrap(written)[0].items()}
        if program(words) in ("cd", "pushd") and words[1:]:
            folder = variables["PWD"] = os.path.normpath(
                os.path.join(folder, os.path.expanduser(words[-1]))
            )
        elif words[:1] == ["for"] and words[3:]:
            variables[words[1]], loops[words[1]] = words[3], words[3:]
    return found


def _expanded(words: list[str], variables: dict[str, str]) -> list[str]:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1], found[0])

    return [re.sub(r"\$\{?(\w+)\}?", value, word) if "$" in word else word for word in words]


def _commands(line: str, depth: int) -> list[Started]:
    """A shell that is handed a script stands for that script's commands, and is not listed itself."""
    found: list[Started] = []
    commands = shell.split(line)
    for before, command in pairwise([shell.Command(), *commands]):
        fed = (
            [" ".join(before.argv[1:])]
            if before.piped and program(before.argv) in ("echo", "printf")
            else []
        )
        found += _through(command.argv, command.writes, line, fed, depth)
    return found


def _through(
    written: list[str], redirects: list[str], line: str, fed: list[str], depth: int
) -> list[Started]:
    words = unwrap(written)[1]
    if depth >= shell.DEEPEST_NESTING:
        return [Started(words, written, redirects)]
    if scripts := _scripts(words, written, line, fed):
        wrappers = Started([], written[: len(written) - len(words)], redirects)
        return [wrappers, *(one for script in scripts for one in _commands(script, depth + 1))]
    found = [Started(words, written, redirects)]
    if program(words) == "find" and (
        actions := [at for at, word in enumerate(words) if word in _FIND_ACTIONS]
    ):
        for at, end in zip(actions, [*actions[1:], len(words)], strict=True):
            found += _through(
                [w for w in words[at + 1 : end] if w not in (";", "+", "{}")], [], "", [], depth + 1
            )
    return found


def _scripts(words: list[str], written: list[str], line: str, fed: list[str]) -> list[str]:
    """The command lines that this command hands to a shell."""
    if program(words) in ("eval", "watch") or (program(written) == "env" and "-S" in written[:2]):
        return [" ".join(words[1:] if words == written else words)]
    if program(words) not in shell.SHELLS:
        return []
    operands = [
        word
        for before, word in pairwise(words)
        if not word.startswith(("-", "+")) and not re.fullmatch(r"[-+]\w*[oO]", before)
    ]
    if any(re.fullmatch(r"-\w*c\w*", word) for word in words[1:]):
        return operands[:1]
    return (
        []
        if operands
        else fed + ["".join((*text[:3], text[4])) for text in re.findall(_HERE_TEXT, line)]
    )
