"""Finding what the symbolic links in a work tree lead to."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

# A link may lead to a whole disk. The folder itself is protected whatever its size.
MOST_ENTRIES_BEHIND_A_LINK = 200_000
_NOT_FILES = ("/dev", "/proc", "/sys")


def is_inside(path: str, folder: str) -> bool:
    """Return True if `path` is `folder` or lies below it. Both must be real, absolute paths."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths that lie inside no other of them."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda path: path.split("/")):
        if not kept or not is_inside(path, kept[-1]):
            kept.append(path)
    return kept


def link_targets(root: str) -> list[str]:
    """Return the files and folders outside `root` that its links lead to, also by further links."""
    searched = [root]
    found: list[str] = []
    pending = _targets_among(_entries_in(root), root)
    while pending:
        target = pending.pop()
        if any(is_inside(target, folder) for folder in (*searched, *_NOT_FILES)):
            continue
        if os.path.isfile(target):
            found.append(target)
        elif os.path.isdir(target):
            found.append(target)
            searched.append(target)
            entries = islice(_entries_in(target), MOST_ENTRIES_BEHIND_A_LINK)
            pending |= _targets_among(entries, target)
    return outermost(found)


def _entries_in(root: str) -> Iterator[os.DirEntry[str]]:
    folders = [root]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError:  # it has gone, or the user cannot look inside and neither can a test
            continue
        for entry in entries:
            yield entry
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                folders.append(entry.path)


def _targets_among(entries: Iterable[os.DirEntry[str]], root: str) -> set[str]:
    targets = set()
    for entry in entries:
        if entry.is_symlink() and not _plainly_stays_inside(entry.path, root):
            targets.add(os.path.realpath(entry.path))
    return targets


def _plainly_stays_inside(link: str, root: str) -> bool:
    """Return True if a link's text alone shows that it leads to a path inside `root`.

    That spares resolving pnpm's thousands of links. A link on that path is met in its own turn.
    """
    try:
        target = os.readlink(link)
    except OSError:
        return False
    if target != os.path.normpath(target):  # `a/../b` leads elsewhere if `a` is a link
        return False
    return is_inside(os.path.normpath(os.path.join(os.path.dirname(link), target)), root)
