"""Every program that a command line would start, seen through `bash -c`, `eval`, `env`, pipes and `$(...)`.

The before-tool hook imports this, so it imports next to nothing itself.
"""

import re
from itertools import pairwise

from toprope.evidence.commands import shell
from toprope.evidence.commands.wrappers import program, unwrap

_HERE_TEXT = r"""(?ms)<<<\s*(?:'([^']*)'|"([^"]*)"|(\S+))|<<-?\s*['"]?(\w+)[^\n]*\n(.*?)(?:^\t*\4$|\Z)"""
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Started:
    """A program with its arguments. `written` is the same with its wrappers; `writes` are its redirections."""

    def __init__(self, words: list[str], written: list[str], writes: list[str]) -> None:
        self.words, self.written, self.writes = words, written, writes


def started(line: str, depth: int = 0) -> list[Started]:
    """A shell that is handed a script stands for that script's commands, and is not listed itself."""
    found: list[Started] = []
    commands = shell.split(line)
    for before, command in pairwise([shell.Command(), *commands]):
        fed = [" ".join(before.words[1:])] if before.piped and program(before.words) in ("echo", "printf") else []
        found += _through(command.words, command.writes, line, fed, depth)
    return found


def _through(written: list[str], writes: list[str], line: str, fed: list[str], depth: int) -> list[Started]:
    words = unwrap(written)[1]
    if depth >= shell.DEEPEST_NESTING:
        return [Started(words, written, writes)]
    if scripts := _scripts(words, written, line, fed):
        wrappers = Started([], written[: len(written) - len(words)], writes)
        return [wrappers, *(one for script in scripts for one in started(script, depth + 1))]
    found = [Started(words, written, writes)]
    if program(words) == "find" and (actions := [at for at, word in enumerate(words) if word in _FIND_ACTIONS]):
        for at, end in zip(actions, [*actions[1:], len(words)], strict=True):
            found += _through([w for w in words[at + 1 : end] if w not in (";", "+", "{}")], [], "", [], depth + 1)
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
    return [] if operands else fed + ["".join((*text[:3], text[4])) for text in re.findall(_HERE_TEXT, line)]
