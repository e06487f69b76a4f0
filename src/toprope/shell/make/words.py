"""The words that make's variables and functions may come to: perhaps too many, never too few."""

import re
from collections.abc import Mapping, Sequence

UNKNOWN = "**"  # stands for any text

_DEEPEST = 24
_MOST_WORDS = 2000
_CLOSERS = {"(": ")", "{": "}"}
# Functions whose result is among the words of their arguments, from this argument on.
_SELECTING = {
    **dict.fromkeys(("wildcard", "sort", "strip", "firstword", "lastword", "or", "and"), 0),
    **dict.fromkeys(("abspath", "realpath"), 0),
    **dict.fromkeys(("filter", "filter-out", "if", "word"), 1),
}


def outside_references(text: str) -> str:
    """Return `text` with each `$(...)` blanked out, so that a search finds only make's syntax."""
    kept = []
    at = 0
    start = text.find("$")
    while start >= 0:
        end = max(_reference_end(text, start), start + 1)
        kept += [text[at:start], "$" * (end - start)]
        at = end
        start = text.find("$", at)
    return "".join(kept) + text[at:]


def _reference_end(text: str, start: int) -> int:
    """Return where the reference at `start` ends, or `start` if there is none."""
    if text[start] != "$" or start + 1 == len(text):
        return start
    opener = text[start + 1]
    if opener not in _CLOSERS:
        return start + 2
    depth = 0
    for at in range(start + 1, len(text)):
        depth += (text[at] == opener) - (text[at] == _CLOSERS[opener])
        if not depth:
            return at + 1
    return len(text)


def split_at(text: str, separator: str) -> list[str]:
    """Return the pieces of `text` between the matches of `separator` outside references."""
    pieces = []
    start = 0
    for found in re.finditer(separator, outside_references(text)):
        pieces.append(text[start : found.start()])
        start = found.end()
    return [*pieces, text[start:]]


class Words:
    """Expands text to words. `values` has every value of each variable; others come to `unset`."""

    def __init__(self, values: Mapping[str, Sequence[str]], unset: str = "") -> None:
        self._values = values
        self._unset = unset
        self._known: dict[str, list[str]] = {}

    def of(self, text: str, depth: int = 0) -> list[str]:
        if depth > _DEEPEST:
            return [UNKNOWN]
        words: list[str] = []
        for word in split_at(text, r"\s+"):
            words += self._of_word(word, depth)
        words = [word for word in dict.fromkeys(words) if word]
        if len(words) > _MOST_WORDS:
            return [UNKNOWN]
        return words

    def _of_word(self, word: str, depth: int) -> list[str]:
        start = word.find("$")
        if start < 0 or start + 1 == len(word):
            return [word]
        if depth > _DEEPEST:
            return [UNKNOWN]
        end = _reference_end(word, start)
        inner = word[start + 2 : end - 1] or word[start + 1]
        middles = self._of_reference(inner, depth + 1) or [""]
        endings = self._of_word(word[end:], depth + 1)
        if len(middles) * len(endings) > _MOST_WORDS or len(max(middles, key=len)) > _MOST_WORDS:
            return [UNKNOWN]
        return [word[:start] + middle + ending for middle in middles for ending in endings]

    def _of_reference(self, inner: str, depth: int) -> list[str]:
        if re.fullmatch(r"[\w.-]+", inner):
            return self._of_variable(inner, depth)
        replaced = re.fullmatch(r"([\w.-]+):([^=$]*)=([^$]*)", inner)
        if replaced:
            name, old, new = replaced.groups()
            if "%" not in old:
                old, new = f"%{old}", f"%{new}"
            return _replace(old, new, self._of_variable(name, depth))
        function, _, rest = inner.partition(" ")
        arguments = split_at(rest, ",")
        if function in _SELECTING:
            return self.of(" ".join(arguments[_SELECTING[function] :]), depth)
        if function in ("addprefix", "addsuffix") and len(arguments) == 2:
            added, words = (self.of(argument, depth) for argument in arguments)
            if function == "addprefix":
                return [prefix + word for prefix in added or [""] for word in words]
            return [word + suffix for suffix in added or [""] for word in words]
        if function == "patsubst" and len(arguments) == 3 and "$" not in arguments[0]:
            words = self.of(arguments[2], depth)
            results = []
            for new in self.of(arguments[1], depth):
                results += _replace(arguments[0].strip(), new, words)
            return results
        if re.match(r"shell (find|git ls-files) ", inner):
            return [f"{UNKNOWN}.*", f"{UNKNOWN}/*"]
        return [UNKNOWN]

    def _of_variable(self, name: str, depth: int) -> list[str]:
        if name not in self._values:
            return [self._unset]
        if name not in self._known:
            self._known[name] = []  # `A := $(A) b` reads the earlier values, which are listed too
            self._known[name] = self.of(" ".join(self._values[name]), depth)
        return self._known[name]


def _replace(old: str, new: str, words: Sequence[str]) -> list[str]:
    results = []
    for word in words:
        found = re.fullmatch(re.escape(old).replace("%", "(.*)", 1), word)
        if found:
            results.append(new.replace("%", "".join(found.groups()), 1))
        elif "*" in word:
            results += [word, new.replace("%", UNKNOWN, 1)]
        else:
            results.append(word)
    return results
