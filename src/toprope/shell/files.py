"""The files of one side of a change, as the readers of commands see them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from typing import Any

from toprope.values import dataclass, field

# From a path, relative to the repository's root, to that file's content.
Reader = Callable[[str], bytes | None]
# From a shell pattern to the files and folders that match it. A leading `**/` is any folder.
Finder = Callable[[str], Sequence[str]]
# The tables of texts that were parsed before. Keeping them spares `status` the import of a parser.
Parsed = dict[str, dict[str, Any]]

ANY_FOLDER = "**/"


@dataclass(frozen=True)
class Script:
    path: str
    text: str | None  # the part of the file that matters; None where there is none
    context: str = ""  # what else decides what that part does
    parts: tuple[str, ...] = ()  # the other files that were read for it

    @classmethod
    def whole(cls, path: str, read: Reader) -> "Script":
        data = read(path)
        if data is None:
            return cls(path, None)
        return cls(path, data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))

    @property
    def content(self) -> str | None:
        """The text together with its context."""
        if not self.context:
            return self.text
        return f"{self.text or ''}\n{self.context}"


def find_nothing(pattern: str) -> Sequence[str]:
    return ()


def ignore_nothing(path: str) -> bool:
    return False


@dataclass(frozen=True)
class Files:
    read: Reader
    find: Finder
    is_ignored: Callable[[str], bool]
    parsed: Parsed = field(default_factory=dict)

    def text(self, path: str | None) -> str | None:
        if path is None:
            return None
        return Script.whole(path, self.read).text


def inside(folder: str, word: str) -> str | None:
    """Return the repository's path that `word` names from `folder`, if it plainly names one."""
    if "*" in word:
        return None
    return pattern_inside(folder, word)


def pattern_inside(folder: str, word: str) -> str | None:
    """Return what `inside` does, for a word that may have wildcards."""
    path = posixpath.normpath(posixpath.join(folder, word))
    if not word or re.search(r"^(/|~|\.\.(/|$))|[$\0\n]", path):
        return None
    return path


def is_pattern(word: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", word))


def find_among(paths: Iterable[str], pattern: str) -> list[str]:
    """Return what a `Finder` finds for `pattern` where there are only these files."""
    if pattern.startswith(ANY_FOLDER):
        fits = re.compile(translate(pattern.removeprefix(ANY_FOLDER))).match
        return sorted({path for path in paths if fits(path.rpartition("/")[2])})
    fits = re.compile(translate(pattern)).match
    depth = pattern.count("/") + 1
    fixed = re.split(r"[*?\[]", pattern)[0]
    starts = {"/".join(path.split("/")[:depth]) for path in paths if path.startswith(fixed)}
    return sorted(path for path in starts if path.count("/") + 1 == depth and fits(path))
