"""Splitting a shell command line into the simple commands that it would run. Nothing is expanded or executed.

The before-tool hook imports this, so it imports next to nothing itself.
"""

import re
import shlex

DEEPEST_NESTING = 16
SHELLS = ("sh", "bash", "zsh", "dash", "ksh")

# shlex removes quotes but cannot say what was quoted, so it would take a quoted ";" for an operator. This pattern
# finds the words and operators; shlex unquotes each word.
_TOKEN = r"""(?x)
    (?P<skip>(?:[ \t\r]|\\\n)+|\#[^\n]*)
  | (?P<redirect>\d*(?:<<<|<<-?|>>|>\||>&|<&|<>|[<>](?!\())|&>>?)
  | (?P<operator>\|\||&&|\|&|[|&;()\n])
"""
_WORD_PART = r"""(?sx) '[^']*'? | \\.? | \$?\{[^{}\s]*\} | [^\s'"\\`|&;()<>$]+ | \$(?!\() """
_QUOTED_PART = r"""(?sx) \\.? | [^"\\`$]+ | \$(?!\() """
_KEYWORDS = ("if", "then", "else", "elif", "fi", "do", "done", "while", "until", "!", "{", "}")


class Command:
    """One simple command: its words, the files that it redirects into, and whether it feeds a pipe."""

    def __init__(self) -> None:
        self.argv: list[str] = []
        self.writes: list[str] = []
        self.piped = False


def split(line: str) -> list[Command]:
    """Every simple command in `line`, those in `$(...)` and backticks included. Bad syntax is no error."""
    found: list[Command] = []
    _read_commands(line, 0, "", found, 0)
    return [command for command in found if command.argv or command.writes]


def _read_commands(line: str, at: int, closer: str, found: list[Command], depth: int) -> int:
    command, redirect, open_groups = Command(), "", 0
    documents: list[str] = []
    while at < len(line) and not (line[at] == closer and not open_groups):
        token = re.compile(_TOKEN).match(line, at)
        if not token:
            word, at = _read_word(line, at, closer, found, depth)
            _add_word(command, word, redirect, documents)
            redirect = ""
            continue
        at = token.end()
        redirect = token["redirect"] or redirect
        if operator := token["operator"]:
            open_groups = max(0, open_groups + (operator == "(") - (operator == ")"))
            command.piped = operator in ("|", "|&")
            found.append(command)
            command = Command()
            while operator == "\n" and documents:
                end = re.compile(rf"(?m)^\t*{re.escape(documents.pop(0))}$").search(line, at)
                at = end.end() if end else len(line)
    found.append(command)
    return at + 1


def _add_word(command: Command, word: str, redirect: str, documents: list[str]) -> None:
    if redirect.lstrip("0123456789") in ("<<", "<<-"):
        documents.append(word)
    elif ">" in redirect and not (redirect.endswith("&") and (word.isdigit() or word == "-")):
        command.writes.append(word)
    elif not redirect and (command.argv or word not in _KEYWORDS):
        command.argv.append(word)


def _read_word(
    line: str, at: int, closer: str, found: list[Command], depth: int
) -> tuple[str, int]:
    text, quoted, began = "", False, at
    while at < len(line):
        if part := re.compile(_QUOTED_PART if quoted else _WORD_PART).match(line, at):
            text, at = text + ("" if part[0] == "\\\n" else part[0]), part.end()
        elif line[at] == '"':
            text, at, quoted = text + '"', at + 1, not quoted
        elif depth < DEEPEST_NESTING and line.startswith(("$(", "<(", ">("), at):
            text, at = text + "$_", _read_commands(line, at + 2, ")", found, depth + 1)
        elif depth < DEEPEST_NESTING and line[at] == "`" != closer:
            text, at = text + "$_", _read_commands(line, at + 1, "`", found, depth + 1)
        else:
            break
    try:
        return "".join(shlex.split(text)), max(at, began + 1)
    except ValueError:
        return text, max(at, began + 1)
