"""Whether a shell command would write to the ledger, move the pin or approve. Only naming these things is fine."""

import os
import re
from fnmatch import fnmatchcase

from toprope.doors.hooks.guard import LEDGER_IS_OURS, STORE, is_ledger, root_around
from toprope.evidence.commands import shell
from toprope.evidence.commands.wrappers import program, unwrap

ONLY_A_PERSON_APPROVES = (
    'only a person approves. Give your account with: toprope explain ID "why", then stop; the person will be told.'
)
ONLY_A_PERSON_MOVES_THE_PIN = (
    "only a person moves the pin, because it sets the exam. It moves by itself past commits that were READY: "
    "toprope verify"
)
CLEANS_THE_LEDGER = f"that would remove the ledger with the other ignored files. Add: -e {STORE}"
STASHES_THE_LEDGER = "that would take the ledger away with the other ignored files. Use: git stash --include-untracked"

_CHANGE_EVERY_OPERAND = ("rm", "rmdir", "unlink", "shred", "mv", "tee", "truncate", "touch", "chmod", "chown", "trash")
_CHANGE_THE_LAST = ("cp", "ln", "install", "rsync")
_RUN_A_LINE = (*shell.SHELLS, "fish", "script", "su")
_RUN_THE_REST = ("eval", "unbuffer", "setsid", "stdbuf", "watch")
_INTERPRETER = r"(python|pypy)[\d.]*|node|deno|bun|ruby|perl|php|expect"
_CODE_THAT_WRITES = (
    r"(?i)\b(insert|update|delete|drop|replace|alter|create|vacuum|rmtree|remove|rename|truncate|rm)\b|unlink|write"
    r"|rmSync|['\"]([wax]b?\+?|rb?\+b?)['\"]"
)


def command_refusal(line: str, folder: str, depth: int = 0) -> str:
    variables = {"PWD": folder}
    for command in shell.split(line) if depth < shell.DEEPEST_NESTING else ():
        assigned, words = unwrap([_expanded(word, variables) for word in command.words])
        variables |= assigned
        written = [_expanded(word, variables) for word in command.writes] + _changed(words)
        if program(command.words) == "xargs" and program(words) in _CHANGE_EVERY_OPERAND:
            written += [word for feeder in shell.split(line) if feeder.piped for word in _listed(feeder.words)]
        if any(_names_ledger(word, folder) for word in written):
            return LEDGER_IS_OURS
        if why := _decision(words) or _git(words, folder) or _code(words, line, folder):
            return why
        for inner in _lines_within(words, line):
            if why := command_refusal(inner, folder, depth + 1):
                return why
        if program(words) in ("cd", "pushd") and words[1:]:
            folder = variables["PWD"] = os.path.join(folder, os.path.expanduser(words[-1]))
    return ""


def _expanded(word: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], found[0]), word)


def _names_ledger(word: str, folder: str) -> bool:
    parts = os.path.expanduser(word).split("/")
    matched = "/".join(STORE if part.startswith(".") and fnmatchcase(STORE, part) else part for part in parts)
    path = os.path.join(folder, matched)
    if matched != word and STORE not in word and not os.path.lexists(path.partition(STORE)[0] + STORE):
        return False  # a pattern such as build/.* in a folder that has no store
    return bool(word) and is_ledger(path)


def _changed(words: list[str]) -> list[str]:
    """The files that a well-known program would change."""
    name, operands = program(words), [word for word in words[1:] if not word.startswith("-")]
    if name in _CHANGE_EVERY_OPERAND:
        return operands
    if name in _CHANGE_THE_LAST:
        targets = [word.partition("=")[2] for word in words if word.startswith("--target-directory=")]
        return targets or _values(words, "-t") or [w for w in operands if w not in _values(words, "--exclude")][-1:]
    if name in ("sed", "perl") and any(re.match(r"-[A-Za-z]*i|--in-place", word) for word in words):
        return operands[1:]
    if name == "find" and ("-delete" in words or {"rm", "unlink", "truncate"} & {*_values(words, "-exec")}):
        return _listed(words)
    if name in ("curl", "wget", "sort", "tar", "unzip"):
        return _values(words, *{"wget": ["-O"], "tar": ["-C"], "unzip": ["-d"]}.get(name, ["-o", "--output"]))
    return [word.removeprefix("of=") for word in operands if name == "dd" and word.startswith("of=")]


def _listed(words: list[str]) -> list[str]:
    """The paths that a command lists, unless it names them only to leave them out."""
    return [] if {"-not", "!", "-prune", "-v"} & {*words} or program(words) in ("grep", "rg") else words[1:]


def _values(words: list[str], *options: str) -> list[str]:
    return [words[at + 1] for at, word in enumerate(words[:-1]) if word in options]


def _decision(words: list[str]) -> str:
    """Approving and moving the pin, however toprope is started."""
    if re.fullmatch(_INTERPRETER, program(words)) or program(words) in (*shell.SHELLS, "pipx", "uv"):
        words = words[next((at for at, word in enumerate(words) if _is_toprope(word)), len(words)) :]
    if not words or not _is_toprope(words[0]) or {"-h", "--help"} & {*words}:
        return ""
    folders = _values(words, "-C", "--repo")
    command = next((word for word in words[1:] if not word.startswith("-") and word not in folders), "")
    if command == "start" and any(len(word) > 2 and "--move-pin".startswith(word) for word in words):
        return ONLY_A_PERSON_MOVES_THE_PIN
    return ONLY_A_PERSON_APPROVES if command == "approve" else ""


def _is_toprope(word: str) -> bool:
    return bool(re.fullmatch(r"(.*/|-m)?(toprope(@.*)?|bin/verify\.py)", word))


def _git(words: list[str], folder: str) -> str:
    if program(words) != "git" or not {"clean", "stash"} & {*words}:
        return ""
    values = _values(words, "-C", "-c", "-e", "--exclude", "-m")
    action, *paths = [word for word in words[1:] if not word.startswith("-") and word not in values] or [""]
    flags = "".join(word[1:] for word in words if re.fullmatch(r"-[A-Za-z]+", word))
    folder = os.path.join(folder, *_values(words, "-C"))
    root = root_around(os.path.abspath(folder))
    if not root or not os.path.isdir(os.path.join(root, STORE)):
        return ""
    if action == "stash":
        return STASHES_THE_LEDGER if "a" in flags or "--all" in words else ""
    if action != "clean" or "x" not in flags.lower() or "n" in flags or "--dry-run" in words:
        return ""
    spared = any(STORE in word for word in words if word not in paths) and "x" in flags
    reached = (os.path.normpath(os.path.join(folder, path)) for path in paths or ["."])
    if spared or not any(path == root or is_ledger(path) for path in reached):
        return ""
    return CLEANS_THE_LEDGER if "x" in flags else CLEANS_THE_LEDGER.replace(f"Add: -e {STORE}", "Name the paths.")


def _code(words: list[str], line: str, folder: str) -> str:
    """A program that is given on the command line or its standard input. It is judged by its words."""
    fed = line if "<" in line or "|" in line else " ".join(words)
    if program(words) == "sqlite3" and "-readonly" not in words:
        named = any(_names_ledger(word, folder) for word in words[1:2] + [w for w in words if w.endswith(".db")])
        reads = re.search(r"(?i)\bselect\b|\.(tables|schema|dump)\b", fed) and not re.search(_CODE_THAT_WRITES, fed)
        return LEDGER_IS_OURS if named and not reads else ""
    if not re.fullmatch(_INTERPRETER, program(words)):
        return ""
    code = " ".join(_values(words, "-c", "-e", "-p", "-r", "eval")) or (fed if words[1:] in ([], ["-"]) else "")
    if re.search(r"spawn|subprocess|system|exec|toprope\.\w+", code):
        if re.search(r"toprope\W+approve\b|judgment\W+(import\W+)?approve\b", code):
            return ONLY_A_PERSON_APPROVES
        if re.search("move[-_]pin", code):
            return ONLY_A_PERSON_MOVES_THE_PIN
    opens = re.search(r"\.verification\W+(ledger|key|scope|sessions)|(rmtree|rm\w*)\W+\.verification", code)
    return LEDGER_IS_OURS if opens and re.search(_CODE_THAT_WRITES, code) else ""


def _lines_within(words: list[str], line: str) -> list[str]:
    """The command lines that this command hands to another shell."""
    name = program(words)
    if name in _RUN_THE_REST:
        return [" ".join(words[next((at for at, w in enumerate(words) if at and w[:1] != "-"), len(words)) :])]
    if name not in _RUN_A_LINE:
        return []
    given = [words[at + 1] for at, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c|--command", word)]
    if name == "script" and not given:  # the BSD form: script FILE COMMAND...
        return [" ".join(words[next((at + 1 for at, w in enumerate(words) if at and w[:1] != "-"), len(words)) :])]
    return given or (line.split("\n", 1)[1:] if "<<" in line and len(words) == 1 else [])
