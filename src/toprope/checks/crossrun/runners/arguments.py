"""Reading and removing a command's options, which are given as regular expressions."""

import re
from collections.abc import Sequence

_NOTHING = "(?!)"


def without(arguments: Sequence[str], flags: str = _NOTHING, valued: str = _NOTHING) -> list[str]:
    """Return the arguments without the `flags`, and without the `valued` options and values."""
    kept = []
    words = iter(arguments)
    for word in words:
        if re.fullmatch(valued, word):
            next(words, None)
        elif not re.fullmatch(rf"{flags}|(?:{valued})=.*", word):
            kept.append(word)
    return kept


def value_of(arguments: Sequence[str], option: str) -> str | None:
    """Return the last value that an option is given, or None."""
    found = None
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if not re.fullmatch(option, name):
            continue
        if equals:
            found = value
        else:
            found = following
    return found
