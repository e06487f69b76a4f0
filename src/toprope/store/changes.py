"""What differs between a commit and the work tree."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence

from toprope.core.test_paths import looks_like_test
from toprope.store.snapshot import Snapshot, read_file
from toprope.store.stamps import unreadable
from toprope.system.git import Git

_LINE_END_SAMPLE_BYTES = 1 << 20
_LFS_POINTER = rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n"


def changed_paths(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], absent_tests: bool = False
) -> list[str]:
    """Return the paths added, edited or removed since the commit whose `Git.tree` is `tree`.

    What git itself made different on checkout is no change: converted line ends, what a filter
    wrote, the absent part of a sparse checkout, and modes on a file system that has none. With
    `absent_tests`, the tests that a sparse checkout leaves out count as removed all the same,
    because a gate does not run them.
    """
    now = snapshot.entries
    changed = {path for path, _ in now.items() ^ tree.items()}
    edited = [path for path in changed if now.get(path, "")[:3] == tree.get(path, "")[:3] == "100"]
    same = _same_content(git, snapshot, tree, edited)
    other_mode = {path for path in same if now[path][:6] != tree[path][:6]}
    if other_mode and git.maybe("config", "--type=bool", "core.fileMode") != "false":
        same -= other_mode
    changed -= same
    if changed - now.keys() and git.maybe("config", "--type=bool", "core.sparseCheckout") == "true":
        skipped = {line[2:] for line in git.fields("ls-files", "-z", "-t") if line[0] == "S"}
        absent = skipped - now.keys()
        if absent_tests:
            absent = {path for path in absent if not looks_like_test(path)}
        changed -= absent
    return sorted(changed)


def _same_content(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: Sequence[str]
) -> set[str]:
    """Return the regular files that differ from the commit's only as git converts them."""
    same = set()
    filtered = []
    converted = []
    attributes = _conversions(git, paths)
    for path in paths:
        if snapshot.entries[path][7:] == tree[path][7:]:
            same.add(path)
        elif attributes[path] & {"filter", "ident"}:
            # Cleaning these may drop an edit, so git is not asked what it would store.
            filtered.append(path)
        elif "working-tree-encoding" in attributes[path] or _has_crlf(snapshot, path):
            converted.append(path)
    in_lfs = [path for path in filtered if "lfs" in attributes[path]]
    large = _same_large_files(git, snapshot, tree, in_lfs)
    same |= {path for path, is_same in large.items() if is_same}
    same |= _same_as_checkout(git, snapshot, tree, [path for path in filtered if path not in large])
    return same | _same_when_stored(git, tree, converted)


def _conversions(git: Git, paths: Sequence[str]) -> dict[str, set[str]]:
    """The attributes by which git converts each path's content, and "lfs" if that is its filter."""
    found: dict[str, set[str]] = {path: set() for path in paths}
    if not paths:
        return found
    request = os.fsencode("".join(f"{path}\0" for path in paths))
    answer = git.raw(
        "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", stdin=request
    )
    fields = os.fsdecode(answer).split("\0")
    for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        if value not in ("unspecified", "unset"):
            found[path].add(name)
        if (name, value) == ("filter", "lfs"):
            found[path].add("lfs")
    return found


def _has_crlf(snapshot: Snapshot, path: str) -> bool:
    return b"\r\n" in (read_file(snapshot.root, path, _LINE_END_SAMPLE_BYTES) or b"")


def _same_when_stored(git: Git, tree: Mapping[str, str], paths: Sequence[str]) -> set[str]:
    """The files that git would store as the commit's blobs."""
    # Git reads one path a line.
    paths = [path for path in paths if "\n" not in path and "\r" not in path]
    if not paths:
        return set()
    request = b"".join(b"./" + os.fsencode(path) + b"\n" for path in paths)
    stored = git.raw("hash-object", "--stdin-paths", stdin=request).decode().split()
    return {path for path, blob in zip(paths, stored, strict=True) if blob == tree[path][7:]}


def _same_large_files(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: Sequence[str]
) -> dict[str, bool]:
    """Return whether each file is the one that its LFS pointer names, without a download."""
    found: dict[str, bool] = {}
    if not paths:
        return found
    for path, blob in zip(paths, git.blobs([tree[path][7:] for path in paths]), strict=True):
        pointer = re.fullmatch(_LFS_POINTER, blob or b"")
        if not pointer:
            continue
        try:
            with open(snapshot.root / path, "rb") as file:
                found[path] = hashlib.file_digest(file, "sha256").hexdigest() == pointer[1].decode()
        except OSError as error:
            raise unreadable(path, error) from error
    return found


def _same_as_checkout(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: Sequence[str]
) -> set[str]:
    """Return the files that are as a checkout would write them. If git cannot, they differ."""
    same: set[str] = set()
    if not paths:
        return same
    from toprope.store.checkout import checkout_of

    with checkout_of(git, snapshot, tree, paths) as checkout:
        for path in paths:
            if path in checkout.failures:
                continue
            old, new = (checkout.folder / path).read_bytes(), snapshot.read(path) or b""
            if _without_ident(old) == _without_ident(new):
                same.add(path)
    return same


def _without_ident(data: bytes) -> bytes:
    """A commit leaves the work tree's `$Id$` naming an earlier blob, which is no edit."""
    return re.sub(rb"\$Id: [0-9a-f]{40,64} \$", b"$Id$", data)
