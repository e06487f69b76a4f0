"""Refusing a work tree in which git has stopped on a conflict."""

import re

from toprope.core.verdict import join_truncated
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.git import Git

_MARKER = re.compile(rb"^<{7,} ", re.MULTILINE)
_UNMERGED_TAG = b"\0M "
_BOTH_SIDES = {"2", "3"}  # the index's stages for "ours" and "theirs"


def require_no_conflicts(git: Git, listing: bytes) -> None:
    """Refuse while conflicts are left. A merge or rebase without any can be verified.

    `listing` is the output of `git ls-files -z -t`, so the ordinary case asks git nothing.
    """
    operation = git.unfinished()
    if not operation and _UNMERGED_TAG not in b"\0" + listing:
        return
    conflicted = join_truncated(_conflicted(git))
    if conflicted:
        message = f"conflicts are left in {conflicted}"
        if operation:
            message = f"git {operation} is under way, and {message}"
        raise Refusal(message, "resolve them and git add them, then: toprope verify", "no-base")
    # Without --3way, a patch that does not apply leaves no trace in the index or the files.
    if operation == "am" and not git.fields("diff-index", "-z", "--cached", "--name-only", "HEAD"):
        message = "git am is under way, and stopped on a patch that is not applied"
        fix = "apply it by hand, git add it and git am --continue, then: toprope verify"
        raise Refusal(message, fix, "no-base")


def _conflicted(git: Git) -> list[str]:
    """The paths that git left in conflict and that show no sign of being resolved."""
    unmerged = _stages(git, "--unmerged")
    staged = _stages(git, "--resolve-undo")
    paths = []
    for path in sorted({*unmerged, *staged}):
        content = read_file(git.root, path) or b""
        if _MARKER.search(content):
            paths.append(path)
        elif path in unmerged and (b"\0" in content or not unmerged[path] >= _BOTH_SIDES):
            # Git puts no markers in a binary file, or in one that a side deleted.
            paths.append(path)
    return paths


def _stages(git: Git, option: str) -> dict[str, set[str]]:
    stages: dict[str, set[str]] = {}
    for line in git.fields("ls-files", "-z", option):
        entry, _, path = line.partition("\t")
        stages.setdefault(path, set()).add(entry[-1])
    return stages
