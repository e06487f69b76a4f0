"""Whether a shell command would write to the ledger, move the pin or answer for a person.

A command that only names these things is let through.
"""

import os
import re
from fnmatch import fnmatchcase

from toprope.hooks.paths import ANSWERS, LEDGER_IS_OURS, STORE, is_ledger, root_around
from toprope.shell import shell
from toprope.shell.walk import Step, started
from toprope.shell.wrappers import INTERPRETER, plain_argv, program
from toprope.shell.writes import CHANGES_EVERY_OPERAND, files_written, values

ONLY_A_PERSON_APPROVES = (
    "only a person approves, rejects, answers, withdraws or overrules. "
    'Give your account with: toprope explain ID "why", then stop; the person will be told.'
)
ONLY_A_PERSON_MOVES_THE_PIN = (
    "only a person moves the pin, because it sets the exam. "
    "It moves by itself past commits that were READY: toprope verify"
)
_WITH_IGNORED_FILES = "that would take the ledger away with the other ignored files."

# Each of those commands asks on a terminal, and these are the ways to give it one.
_GIVES_A_TERMINAL = ("script", "unbuffer", "setsid", "expect", "tmux", "screen", "socat")
_LAUNCHERS = (*_GIVES_A_TERMINAL, *shell.SHELLS, "pipx", "uv")
_CODE_THAT_ANSWERS = (
    rf"toprope\W+({'|'.join(ANSWERS)})\b"
    r"|judgment\W+(import\W+)?(approve|record_answer)\b|workflows\W+(import\W+)?answers\b"
)
_CODE_THAT_WRITES = (
    r"(?i)\b(insert|update|delete|drop|replace|alter|create|vacuum)\b"
    r"|\b(rmtree|remove|rename|truncate|rm)\b|unlink|(?<!stdout\.)write|rmSync"
    r"|['\"]([wax]b?\+?|rb?\+b?)['\"]"  # the mode in which a file is opened
)


def command_refusal(line: str, folder: str) -> str:
    """Return why this command line may not run, or nothing if it may."""
    steps = started(line, folder)
    xargs_changes_files = any(map(_is_xargs_that_changes_files, steps))
    # What is piped or redirected into a program may stand anywhere in the line.
    has_input = "<" in line or "|" in line
    for step in steps:
        changed = files_written(step) + _changed_by_search(step.argv, xargs_changes_files)
        if any(_names_ledger(word, step.folder) for word in changed):
            return LEDGER_IS_OURS
        text = line if has_input else " ".join(step.argv)
        why = (
            _toprope_refusal(step.argv)
            or _git_refusal(step)
            or _sqlite_refusal(step, text)
            or _code_refusal(step.argv, text)
        )
        if why:
            return why
    return ""


def _names_ledger(word: str, folder: str) -> bool:
    """Return True if `word`, as a path or a pattern, reaches the ledger from `folder`."""
    if not word:
        return False
    parts = os.path.expanduser(word).split("/")
    for at, part in enumerate(parts):
        if part.startswith(".") and fnmatchcase(STORE, part):
            store = os.path.join(folder, "/".join([*parts[:at], STORE]))
            if os.path.lexists(store):
                parts[at] = STORE
    return is_ledger(os.path.join(folder, "/".join(parts)))


def _is_xargs_that_changes_files(step: Step) -> bool:
    return program(step.written) == "xargs" and program(step.argv) in CHANGES_EVERY_OPERAND


def _changed_by_search(words: list[str], xargs_changes_files: bool) -> list[str]:
    """Return what `find`, `ls` or `echo` lists for another program to change or remove."""
    name = program(words)
    is_changed = xargs_changes_files and name in ("find", "ls", "echo")
    if name == "find" and not is_changed:
        actions = values(words, "-exec", "-execdir")
        is_changed = "-delete" in words or any(one in CHANGES_EVERY_OPERAND for one in actions)
    if not is_changed:
        return []
    if {"-not", "!", "-prune"}.intersection(words):  # the ledger may be named to leave it out
        return []
    return [word for word in words[1:] if word != ".*"]


def _toprope_refusal(words: list[str]) -> str:
    """Refuse a person's answers and moving the pin, however toprope is started."""
    arguments = _toprope_arguments(words)
    if not arguments or "-h" in arguments or "--help" in arguments:
        return ""
    folders = values(arguments, "-C", "--repo")
    operands = [word for word in arguments if not word.startswith("-") and word not in folders]
    if operands and operands[0] in ANSWERS:
        return ONLY_A_PERSON_APPROVES
    moves_pin = any(len(word) > 2 and "--move-pin".startswith(word) for word in arguments)
    if operands[:1] == ["start"] and moves_pin:
        return ONLY_A_PERSON_MOVES_THE_PIN
    return ""


def _toprope_arguments(words: list[str]) -> list[str]:
    """Return the arguments that a command gives to toprope, or none if it does not start it."""
    if program(words) in _GIVES_A_TERMINAL:
        words = re.split(r"""[\s;&|'"]+""", " ".join(words))
    is_launcher = program(words) in _LAUNCHERS or re.fullmatch(INTERPRETER, program(words))
    for at, word in enumerate(words):
        # A substitution may be `$(which toprope)`.
        if word == shell.SUBSTITUTION:
            return words[at + 1 :]
        if re.fullmatch(r"(.*/|-m)?(toprope(@.*)?|bin/verify\.py)", word):
            return words[at + 1 :]
        if not is_launcher:
            break
    return []


def _git_refusal(step: Step) -> str:
    """Refuse a `git clean` or `git stash` that takes in the ignored store."""
    argv = plain_argv(step.argv)
    if argv[:2] not in (["git", "clean"], ["git", "stash"]):
        return ""
    folder = os.path.join(step.folder, *values(step.argv, "-C"))
    root = root_around(os.path.abspath(folder))
    if not root or not os.path.isdir(os.path.join(root, STORE)):
        return ""
    _, action, *words = argv
    flags = "".join(word[1:] for word in words if re.fullmatch(r"-[A-Za-z]+", word))
    if action == "clean":
        return _clean_refusal(words, flags, folder, root)
    if "a" in flags or "--all" in words:
        return f"{_WITH_IGNORED_FILES} Use: git stash --include-untracked"
    return ""


def _clean_refusal(words: list[str], flags: str, folder: str, root: str) -> str:
    if "x" not in flags.lower() or "n" in flags or "--dry-run" in words:
        return ""
    excluded = values(words, "-e", "--exclude")
    paths = [word for word in words if not word.startswith("-") and word not in excluded]
    # With -X, what is excluded counts as ignored, and so is removed.
    if "x" in flags and any(STORE in word and word not in paths for word in words):
        return ""
    reached = [os.path.normpath(os.path.join(folder, path)) for path in paths or ["."]]
    if not any(path == root or is_ledger(path) for path in reached):
        return ""
    if "x" in flags:
        return f"{_WITH_IGNORED_FILES} Add: -e {STORE}"
    return f"{_WITH_IGNORED_FILES} Name the folders to clean."


def _sqlite_refusal(step: Step, text: str) -> str:
    """Refuse sqlite3 on the ledger, unless `text`, which holds its statements, only reads."""
    words = step.argv
    if program(words) != "sqlite3" or "-readonly" in words or "--readonly" in words:
        return ""
    databases = [word for word in words[1:] if word.endswith(".db")]
    if not any(_names_ledger(word, step.folder) for word in databases):
        return ""
    reads = re.search(r"(?i)\bselect\b|\.(tables|schema|dump)\b", text)
    if reads and not re.search(_CODE_THAT_WRITES, text):
        return ""
    return LEDGER_IS_OURS


def _code_refusal(words: list[str], text: str) -> str:
    """Judge, by its words, the code that an interpreter gets as an argument or from `text`."""
    if not re.fullmatch(INTERPRETER, program(words)):
        return ""
    code = " ".join(values(words, "-c", "-e", "-p", "-r", "eval"))
    if words[1:] in ([], ["-"]):
        code = text
    if re.search(r"spawn|subprocess|system|exec|toprope\.\w+", code):
        if re.search(_CODE_THAT_ANSWERS, code):
            return ONLY_A_PERSON_APPROVES
        if re.search("move[-_]pin", code):
            return ONLY_A_PERSON_MOVES_THE_PIN
    opens_store = re.search(r"""['"/]\.verification['"/]""", code) and ".gitignore" not in code
    if opens_store and re.search(_CODE_THAT_WRITES, code):
        return LEDGER_IS_OURS
    return ""
