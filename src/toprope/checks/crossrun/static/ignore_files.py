"""Files of the change that an ignore file newly hides from the checkers that honour it."""

import os
import posixpath
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from toprope.checks.crossrun.change.files import Content, Overlay
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.core.globs import matcher
from toprope.system.git import Git
from toprope.system.scratch import scratch_folder

GITIGNORE = ".gitignore"
IGNORE_FILES = (GITIGNORE, ".ignore")  # where both have a rule, the later one wins
_EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def newly_hidden(change: GitChange, patterns: Sequence[str]) -> list[str]:
    """Return the state's files that match `patterns`, and that only the change has ignored."""
    is_checked = matcher(patterns)
    # Git's own answer covers .git/info/exclude and the user's global file, which no commit holds.
    listed = change.git.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    by_git = {path for path in listed if is_checked(path) and path in change.entries}
    hidden = by_git - _ignored(change, sorted(by_git), [GITIGNORE], change.old_text)

    # Git does not read .ignore, and so cannot say what that hides.
    edited = [
        path
        for path in (*change.paths, *change.ignored)
        if posixpath.basename(path) in IGNORE_FILES
    ]
    if edited and any(posixpath.basename(path) == ".ignore" for path in _ignore_files(change)):
        paths = list(filter(is_checked, change.entries))
        now = _ignored(change, paths, IGNORE_FILES, change.new_text)
        hidden |= now - _ignored(change, sorted(now), IGNORE_FILES, change.old_text)
    return sorted(hidden)


def revealing(change: GitChange, hidden: Sequence[str]) -> Overlay:
    """Return the ignore files with exceptions for `hidden`.

    The base's own ignore files would also reveal the user's build products.
    """
    existing = {GITIGNORE, *_ignore_files(change)}
    overlay = {}
    for file in existing:
        folder = file.removesuffix(posixpath.basename(file))
        below = [path.removeprefix(folder) for path in hidden if path.startswith(folder)]
        if not below:
            continue
        parents = {str(parent) for path in below for parent in PurePosixPath(path).parents[:-1]}
        lines = [change.new_text(file)]
        for parent in sorted(parents):  # a file cannot be taken out of a folder that is ignored
            lines += [f"!/{_escaped(parent)}/", f"/{_escaped(parent)}/*"]
        lines += [f"!/{_escaped(path)}" for path in below]
        overlay[file] = Content(os.fsencode("\n".join(lines) + "\n"))
    return overlay


def _ignore_files(change: GitChange) -> list[str]:
    """Return the ignore files on either side of the change."""
    paths = {*change.entries, *change.ignored, *change.paths}
    return sorted(path for path in paths if posixpath.basename(path) in IGNORE_FILES)


def _ignored(
    change: GitChange, paths: Sequence[str], names: Sequence[str], text: Callable[[str], str]
) -> set[str]:
    """Return the paths that git would ignore, given only ignore files of these names and text."""
    if not paths:
        return set()
    with scratch_folder() as scratch:
        git = Git.create(scratch)
        for file in _ignore_files(change):  # sorted, so .ignore follows .gitignore
            if posixpath.basename(file) in names:
                folder = scratch / posixpath.dirname(file)
                folder.mkdir(parents=True, exist_ok=True)
                with open(folder / GITIGNORE, "ab") as rules:
                    rules.write(os.fsencode(text(file)) + b"\n")
        entries = b"".join(b"100644 %s\t%s\0" % (_EMPTY_BLOB, os.fsencode(path)) for path in paths)
        git.raw("update-index", "-z", "--add", "--index-info", stdin=entries)
        return set(
            git.fields(
                "ls-files", "-z", "--cached", "--ignored", f"--exclude-per-directory={GITIGNORE}"
            )
        )


def _escaped(path: str) -> str:
    for sign in "\\*?[ ":
        path = path.replace(sign, f"\\{sign}")
    return path.replace("\n", "?")
