"""The files of one side of a change, as the readers of commands see them."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from toprope.system.git import Git
from toprope.values import dataclass

Reader = Callable[[str], bytes | None]
# From a shell pattern to the files and folders that match it. A leading `**/` is any folder.
Finder = Callable[[str], Sequence[str]]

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

    def text(self, path: str | None) -> str | None:
        if path is None:
            return None
        return Script.whole(path, self.read).text


def inside(folder: str, word: str) -> str | None:
    """The repository's path that `word` names from `folder`."""
    if "*" in word:
        return None
    return pattern_inside(folder, word)


def pattern_inside(folder: str, word: str) -> str | None:
    """The same for a word that may have wildcards."""
    path = posixpath.normpath(posixpath.join(folder, word))
    if not word or re.search(r"^(/|~|\.\.(/|$))|[$\0\n]", path):
        return None
    return path


def is_pattern(word: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", word))


def finds_a_test(pattern: str, path: str) -> bool:
    """Return True if `path`, which `pattern` matches, is one of a suite of test scripts.

    A step of the gate that is only called test, such as ci/test.sh under ci/*.sh, is not.
    """
    if re.search(r"(?i)(^|[/._-])(tests?|specs?)[/._-]", pattern):
        return True
    return bool(re.fullmatch(r"test_.+|.+[_.](test|spec)\.\w+", posixpath.basename(path)))


def find_among(paths: Iterable[str], pattern: str) -> list[str]:
    """A `Finder` over a list of files."""
    from fnmatch import translate

    if pattern.startswith(ANY_FOLDER):
        fits = re.compile(translate(pattern.removeprefix(ANY_FOLDER))).match
        return sorted({path for path in paths if fits(path.rpartition("/")[2])})
    fits = re.compile(translate(pattern)).match
    depth = pattern.count("/") + 1
    fixed = re.split(r"[*?\[]", pattern)[0]
    starts = {"/".join(path.split("/")[:depth]) for path in paths if path.startswith(fixed)}
    return sorted(path for path in starts if path.count("/") + 1 == depth and fits(path))


def commit_finder(git: Git, commit: str) -> Finder:
    if not commit:
        return find_nothing
    tree = cache(partial(git.tree, commit))
    return lambda pattern: find_among(tree(), pattern)


def work_tree_finder(git: Git) -> Finder:
    """Ignored files are found too, except by a search of every folder."""
    listed = cache(partial(git.fields, "ls-files", "-z", "-co", "--exclude-standard"))

    def find(pattern: str) -> list[str]:
        if pattern.startswith(ANY_FOLDER):
            found = find_among(listed(), pattern)
        elif is_pattern(pattern):
            from glob import glob

            found = sorted(glob(pattern, root_dir=git.root, include_hidden=True))
        else:
            found = [pattern]
        return [path for path in found if os.path.exists(git.root / path)]

    return find
