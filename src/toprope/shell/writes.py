"""The files that a well-known program would change. The before-tool hook imports this."""

import re

from toprope.shell.wrappers import program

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


def written_by(words: list[str]) -> list[str]:
    name, operands = program(words), [word for word in words[1:] if not word.startswith("-")]
    if name in CHANGES_EVERY_OPERAND:
        return operands
    if name in ("chmod", "chown"):
        return operands[1:] or operands
    if name in _CHANGES_THE_LAST:
        folders = values(words, "-t", "--target-directory") if name != "rsync" else []
        return folders or [word for word in operands if word not in values(words, "--exclude")][-1:]
    if name in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words):
        return [operand for operand in operands if operand][max(1, words.count("-e")) :]
    if name == "dd":
        return values(words, "of")
    return [path for path in values(words, *_OUTPUT_OPTIONS.get(name, ())) if path != "-"]


def values(words: list[str], *options: str) -> list[str]:
    """What these options are given, as the next word or after an equals sign."""
    joined = [
        word.partition("=")[2]
        for word in words
        if "=" in word and word.partition("=")[0] in options
    ]
    return joined + [words[at + 1] for at, word in enumerate(words[:-1]) if word in options]
