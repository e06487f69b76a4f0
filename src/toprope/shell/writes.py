"""The files that a well-known program would change. The before-tool hook imports this."""

import re
from itertools import pairwise

from toprope.shell.walk import Step
from toprope.shell.wrappers import plain_argv, program

CHANGES_EVERY_OPERAND = (
    "rm",
    "rmdir",
    "unlink",
    "shred",
    "trash",
    "mv",
    "tee",
    "truncate",
    "touch",
)
_CHANGES_THE_LAST = ("cp", "ln", "install", "rsync")
_OUTPUT_OPTIONS = {
    "curl": ("-o", "--output"),
    "sort": ("-o", "--output"),
    "wget": ("-O",),
    "unzip": ("-d",),
}


def files_written(step: Step) -> list[str]:
    """Return the files that a step is known to change, as it spells them."""
    return step.redirects + written_by(plain_argv(step.argv))


def written_by(words: list[str]) -> list[str]:
    """Return the files that a program is known to change when it is given these words."""
    name = program(words)
    operands = [word for word in words[1:] if not word.startswith("-")]
    if name in CHANGES_EVERY_OPERAND:
        return operands
    if name in ("chmod", "chown"):
        return operands[1:] or operands
    if name in _CHANGES_THE_LAST:
        folders = values(words, "-t", "--target-directory")
        if folders and name != "rsync":  # its -t keeps times
            return folders
        excluded = values(words, "--exclude")
        return [word for word in operands if word not in excluded][-1:]
    if name in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words):
        script_count = max(1, words.count("-e"))
        return [operand for operand in operands if operand][script_count:]
    if name == "dd":
        return values(words, "of")
    return [path for path in values(words, *_OUTPUT_OPTIONS.get(name, ())) if path != "-"]


def values(words: list[str], *options: str) -> list[str]:
    """Return what these options are given, as the next word or after an equals sign."""
    found = []
    for word in words:
        option, equals, value = word.partition("=")
        if equals and option in options:
            found.append(value)
    return found + [value for option, value in pairwise(words) if option in options]
