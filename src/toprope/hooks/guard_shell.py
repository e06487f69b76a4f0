"""Whether a shell command would write to the ledger, move the pin or approve. Only naming these things is fine."""

import os
import re
from fnmatch import fnmatchcase

from toprope.hooks.guard import LEDGER_IS_OURS, STORE, is_ledger, root_around
from toprope.shell import shell
from toprope.shell.started import Started, started
from toprope.shell.wrappers import program
from toprope.shell.writes import CHANGES_EVERY_OPERAND, values

ONLY_A_PERSON_APPROVES = 'only a person approves. Give your account with: toprope explain ID "why", then stop; the person will be told.'
ONLY_A_PERSON_MOVES_THE_PIN = (
    "only a person moves the pin, because it sets the exam. It moves by itself past commits that were READY: "
    "toprope verify"
)
_WITH_IGNORED_FILES = "that would take the ledger away with the other ignored files."

# `approve` asks on a terminal, and these are the ways to give it one.
_GIVES_A_TERMINAL = ("script", "unbuffer", "setsid", "expect", "tmux", "screen", "socat")
_LAUNCHERS = (*_GIVES_A_TERMINAL, *shell.SHELLS, "pipx", "uv")
_INTERPRETER = r"(python|pypy)[\d.]*|node|deno|bun|ruby|perl|php"
_CODE_THAT_WRITES = (
    r"(?i)\b(insert|update|delete|drop|replace|alter|create|vacuum|rmtree|remove|rename|truncate|rm)\b|unlink"
    r"|(?<!stdout\.)write|rmSync|['\"]([wax]b?\+?|rb?\+b?)['\"]"
)


def command_refusal(line: str, folder: str) -> str:
    commands = started(line, folder)
    for command in commands:
        if any(
            _names_ledger(word, command.folder)
            for word in command.writes + _removed_by_search(command, commands)
        ):
            return LEDGER_IS_OURS
        if (
            why := _decision(command.argv)
            or _git(command)
            or _code(command.argv, line, command.folder)
        ):
            return why
    return ""


def _names_ledger(word: str, folder: str) -> bool:
    parts = os.path.expanduser(word).split("/")
    for at, part in enumerate(parts):
        is_pattern_for_it = part.startswith(".") and fnmatchcase(STORE, part)
        if is_pattern_for_it and os.path.lexists(
            os.path.join(folder, "/".join([*parts[:at], STORE]))
        ):
            parts[at] = STORE
    return bool(word) and is_ledger(os.path.join(folder, "/".join(parts)))


def _removed_by_search(command: Started, commands: list[Started]) -> list[str]:
    """What `find` or `ls` names for removal, unless it is named only to be left out."""
    words = command.argv
    removes = "-delete" in words or {*values(words, "-exec", "-execdir")} & {*CHANGES_EVERY_OPERAND}
    feeds = any(
        program(one.written) == "xargs" and program(one.argv) in CHANGES_EVERY_OPERAND
        for one in commands
    )
    if (program(words) == "find" and removes) or (
        feeds and program(words) in ("find", "ls", "echo")
    ):
        return (
            []
            if {"-not", "!", "-prune"} & {*words}
            else [word for word in words[1:] if word != ".*"]
        )
    return []


def _decision(words: list[str]) -> str:
    """Approving and moving the pin, however toprope is started."""
    if program(words) in _GIVES_A_TERMINAL:
        words = re.split(r"""[\s;&|'"]+""", " ".join(words))
    if re.fullmatch(_INTERPRETER, program(words)) or program(words) in _LAUNCHERS:
        words = words[
            next((at for at, word in enumerate(words) if _is_toprope(word)), len(words)) :
        ]
    if not words or not _is_toprope(words[0]) or {"-h", "--help"} & {*words}:
        return ""
    folders = values(words, "-C", "--repo")
    command = next(
        (word for word in words[1:] if not word.startswith("-") and word not in folders), ""
    )
    if command == "start" and any(
        len(word) > 2 and "--move-pin".startswith(word) for word in words
    ):
        return ONLY_A_PERSON_MOVES_THE_PIN
    return ONLY_A_PERSON_APPROVES if command == "approve" else ""


def _is_toprope(word: str) -> bool:
    # "$_" is what the splitter leaves of `$(which toprope)`.
    return bool(re.fullmatch(r"(.*/|-m)?(toprope(@.*)?|bin/verify\.py)|\$_", word))


def _git(command: Started) -> str:
    if command.plain[:2] not in (["git", "clean"], ["git", "stash"]):
        return ""
    _, action, *words = command.plain
    paths = [
        word
        for word in words
        if not word.startswith("-") and word not in values(words, "-e", "--exclude")
    ]
    flags = "".join(word[1:] for word in words if re.fullmatch(r"-[A-Za-z]+", word))
    folder = os.path.join(command.folder, *values(command.argv, "-C"))
    root = root_around(os.path.abspath(folder))
    if not root or not os.path.isdir(os.path.join(root, STORE)):
        return ""
    if action == "stash" and ("a" in flags or "--all" in words):
        return f"{_WITH_IGNORED_FILES} Use: git stash --include-untracked"
    if action != "clean" or "x" not in flags.lower() or "n" in flags or "--dry-run" in words:
        return ""
    spared = "x" in flags and any(STORE in word for word in words if word not in paths)
    reached = (os.path.normpath(os.path.join(folder, path)) for path in paths or ["."])
    if spared or not any(path == root or is_ledger(path) for path in reached):
        return ""
    return f"{_WITH_IGNORED_FILES} {f'Add: -e {STORE}' if 'x' in flags else 'Name the folders to clean.'}"


def _code(words: list[str], line: str, folder: str) -> str:
    """A program that is given on the command line or its standard input. It is judged by its words."""
    fed = line if "<" in line or "|" in line else " ".join(words)
    if program(words) == "sqlite3" and not {"-readonly", "--readonly"} & {*words}:
        named = any(_names_ledger(word, folder) for word in words[1:] if word.endswith(".db"))
        reads = re.search(r"(?i)\bselect\b|\.(tables|schema|dump)\b", fed) and not re.search(
            _CODE_THAT_WRITES, fed
        )
        return LEDGER_IS_OURS if named and not reads else ""
    if not re.fullmatch(_INTERPRETER, program(words)):
        return ""
    code = " ".join(values(words, "-c", "-e", "-p", "-r", "eval")) or (
        fed if words[1:] in ([], ["-"]) else ""
    )
    if re.search(r"spawn|subprocess|system|exec|toprope\.\w+", code):
        if re.search(r"toprope\W+approve\b|judgment\W+(import\W+)?approve\b", code):
            return ONLY_A_PERSON_APPROVES
        if re.search("move[-_]pin", code):
            return ONLY_A_PERSON_MOVES_THE_PIN
    opens = re.search(r"""['"/]\.verification['"/]""", code) and ".gitignore" not in code
    return LEDGER_IS_OURS if opens and re.search(_CODE_THAT_WRITES, code) else ""
