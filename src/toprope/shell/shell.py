"""Splitting a shell command line into simple commands. Nothing is expanded or executed.

The before-tool hook imports this, so it imports next to nothing itself.
"""

import re

DEEPEST_NESTING = 16
SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
SUBSTITUTION = "$_"  # stands in a word for the output of `$(...)`

# shlex cannot say what was quoted, so it would take a quoted ";" for an operator.
_TOKEN = r"""(?x)
    (?P<skip>(?:[ \t\r]|\\\n)+|\#[^\n]*)
  | (?P<redirect>\d*(?:<<<|<<-?|>>|>\||>&|<&|<>|[<>](?!\())|&>>?)
  | (?P<operator>\|\||&&|\|&|[|&;()\n])
"""
_WORD_PART = r"""(?sx) '[^']*'? | \\.? | \$?\{[^{}\s]*\} | [^\s'"\\`|&;()<>$]+ | \$(?!\() """
_QUOTED_PART = r"""(?sx) \\.? | [^"\\`$]+ | \$(?!\() """
_QUOTATION = r"""(?sx) \\(.) | '([^']*)' | "([^"\\]*(?:\\.[^"\\]*)*)" """
_KEYWORDS = ("if", "then", "else", "elif", "fi", "do", "done", "while", "until", "!", "{", "}")


class Command:
    """One simple command."""

    def __init__(self) -> None:
        self.argv: list[str] = []
        self.quoted: list[str] = []  # the same words, with their quotes
        self.writes: list[str] = []  # the files that it redirects into
        self.input: list[str] = []  # its here-documents and here-strings
        self.piped = False  # its output feeds the next command


def split(line: str) -> list[Command]:
    """Return every simple command in `line`, also those in `$(...)`. Bad syntax is no error."""
    reader = _Reader(line)
    reader.read_commands(closer="", depth=0)
    return [command for command in reader.commands if command.argv or command.writes]


class _Reader:
    def __init__(self, line: str) -> None:
        self.commands: list[Command] = []
        self._line = line
        self._at = 0

    def read_commands(self, closer: str, depth: int) -> None:
        """Read to the end of the line, or past the `closer` that ends a substitution."""
        command = Command()
        redirect = ""
        open_groups = 0
        documents: list[tuple[Command, str]] = []  # each with the word that ends it
        while self._at < len(self._line):
            if self._line[self._at] == closer and not open_groups:
                break
            token = re.compile(_TOKEN).match(self._line, self._at)
            if not token:
                _add_word(command, self._read_word(closer, depth), redirect, documents)
                redirect = ""
                continue
            self._at = token.end()
            redirect = token["redirect"] or redirect
            operator = token["operator"]
            if not operator:
                continue
            if operator == "(":
                open_groups += 1
            elif operator == ")" and open_groups:
                open_groups -= 1
            elif operator == "\n":
                self._read_documents(documents)
                documents = []
            command.piped = operator in ("|", "|&")
            self.commands.append(command)
            command = Command()
        self.commands.append(command)
        self._at += 1

    def _read_documents(self, documents: list[tuple[Command, str]]) -> None:
        for command, last_word in documents:
            start = self._at
            end = re.compile(rf"(?m)^\t*{re.escape(last_word)}$").search(self._line, start)
            if end:
                command.input.append(self._line[start : end.start()])
                self._at = end.end()
            else:
                command.input.append(self._line[start:])
                self._at = len(self._line)

    def _read_word(self, closer: str, depth: int) -> str:
        """Return the next word with its quotes, and read the commands that it substitutes."""
        line = self._line
        start = self._at
        parts = []
        in_quotes = False
        may_nest = depth < DEEPEST_NESTING
        while self._at < len(line):
            part = re.compile(_QUOTED_PART if in_quotes else _WORD_PART).match(line, self._at)
            if part:
                self._at = part.end()
                if part[0] != "\\\n":
                    parts.append(part[0])
            elif line[self._at] == '"':
                self._at += 1
                parts.append('"')
                in_quotes = not in_quotes
            elif may_nest and line.startswith(("$(", "<(", ">("), self._at):
                self._at += 2
                self.read_commands(")", depth + 1)
                parts.append(SUBSTITUTION)
            elif may_nest and line[self._at] == "`" and closer != "`":
                self._at += 1
                self.read_commands("`", depth + 1)
                parts.append(SUBSTITUTION)
            else:
                break
        self._at = max(self._at, start + 1)  # a character that fits nothing is passed over
        return "".join(parts)


def _add_word(
    command: Command, quoted: str, redirect: str, documents: list[tuple[Command, str]]
) -> None:
    word = _unquoted(quoted)
    redirect = redirect.lstrip("0123456789")
    if redirect in ("<<", "<<-"):
        documents.append((command, word))
    elif redirect == "<<<":
        command.input.append(word)
    elif ">" in redirect:
        is_descriptor = redirect.endswith("&") and (word.isdigit() or word == "-")
        if not is_descriptor:
            command.writes.append(word)
    elif not redirect and (command.argv or word not in _KEYWORDS):
        command.argv.append(word)
        command.quoted.append(quoted)


def _unquoted(word: str) -> str:
    def content(found: re.Match[str]) -> str:
        escaped, in_single_quotes, in_double_quotes = found.groups("")
        if "\\" in in_double_quotes:
            return re.sub(r'\\(["\\])', r"\1", in_double_quotes)
        return escaped + in_single_quotes + in_double_quotes

    if "'" in word or '"' in word or "\\" in word:
        return re.sub(_QUOTATION, content, word)
    return word
