"""A commit's files as a checkout writes them: filtered, with line ends and encoding converted."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from toprope.store.snapshot import Snapshot
from toprope.system.git import Git, GitFailed
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass

# The index is a temporary one. These keep git from writing beside the real one, or telling hooks.
_SETTINGS = ("core.splitIndex=false", "core.sparseCheckout=false", f"core.hooksPath={os.devnull}")


class CheckoutFailed(OSError):
    """Git could not write a file of the base, so no corner that needs it can be built."""


@dataclass(frozen=True)
class Checkout:
    folder: Path
    failures: Mapping[str, str]  # git's words about each path that it could not write


@contextmanager
def checkout_of(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: Sequence[str]
) -> Iterator[Checkout]:
    """Write regular files of `tree` to a temporary folder, under that tree's own attributes."""
    with scratch_folder() as scratch:
        folder = scratch / "files"
        folder.mkdir()
        variables = {"GIT_INDEX_FILE": str(scratch / "index")}
        attributes = _attribute_files(tree)
        # Filters expect to start in the real work tree, but git would then prefer its attributes.
        if attributes != _attribute_files(snapshot.entries):
            variables["GIT_WORK_TREE"] = str(folder)
        own_git = Git(git.root, variables)
        options = []
        for setting in (*_SETTINGS, *_required_filters(git)):
            options += ["-c", setting]

        entries = attributes | {path: tree[path] for path in paths}
        listing = "".join(f"{entry}\t{path}\0" for path, entry in entries.items())
        own_git.raw(*options, "update-index", "-z", "--index-info", stdin=os.fsencode(listing))
        command = [*options, "checkout-index", "--force", f"--prefix={folder}/", "-z", "--stdin"]
        yield Checkout(folder, _write(own_git, command, paths))


def _attribute_files(tree: Mapping[str, str]) -> dict[str, str]:
    return {path: entry for path, entry in tree.items() if path.endswith(".gitattributes")}


def _required_filters(git: Git) -> list[str]:
    """Return settings that make a failing filter an error, not an unfiltered file."""
    keys = git.maybe(
        "config", "--name-only", "--get-regexp", r"^filter\..*\.(smudge|process)$", "."
    )
    return [f"{key.rpartition('.')[0]}.required=true" for key in (keys or "").splitlines()]


def _write(git: Git, command: Sequence[str], paths: Sequence[str]) -> dict[str, str]:
    """Write the paths and return the failures. Git stops at the first, so each half is retried."""
    try:
        git.raw(*command, stdin=os.fsencode("\0".join(paths) + "\0"))
    except GitFailed as error:
        if len(paths) == 1:
            return {paths[0]: error.message.splitlines()[-1].rpartition("fatal: ")[2]}
        middle = len(paths) // 2
        return _write(git, command, paths[:middle]) | _write(git, command, paths[middle:])
    return {}
