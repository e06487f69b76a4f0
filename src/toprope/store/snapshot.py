"""Reading a work tree: the raw content, mode and link target of every file that is not ignored.

Git only lists the paths. Its index is never asked what changed, because flags, filters and
settings can make it say nothing. A file is hashed again unless its stamp is as it was.
"""

import hashlib
import marshal
import os
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from toprope.core.globs import matcher
from toprope.store.folder import Store
from toprope.store.policy.parse import POLICY_FILE, PYPROJECT
from toprope.store.scan import RUNNER_CACHES as RUNNER_CACHES
from toprope.store.scan import Scan, cache_name, scan
from toprope.store.stamps import (
    ABSENT,
    FOLDER_ENTRY,
    UNTRUSTED,
    examine_all,
    split_stamps,
    stamp_all,
    unreadable,
)
from toprope.store.stamps import LINK as LINK
from toprope.system.git import Git
from toprope.values import dataclass

SUBMODULE = "160000"


@dataclass(frozen=True)
class Snapshot:
    root: Path
    head: str
    content: str
    paths: Sequence[str]
    stamps: Sequence[bytes]
    hashes: str  # a line for each path: its mode and blob id, or nothing if it is absent
    nested: Mapping[str, "Snapshot"]  # submodules and other repositories inside this one

    @property
    def id(self) -> str:
        return state_id(self.head, self.content)

    @cached_property
    def entries(self) -> dict[str, str]:
        """The files that exist, in the form of `Git.tree`."""
        return {
            path: entry
            for path, entry in zip(self.paths, self.hashes.split("\n"), strict=False)
            if entry
        }

    def read(self, path: str) -> bytes | None:
        return read_file(self.root, path)

    def as_stored(self, path: str) -> bytes:
        """Return what a commit would hold for `path`. A link is not followed."""
        entry = self.entries.get(path, "")
        if entry.startswith(LINK):
            return os.fsencode(os.readlink(self.root / path))
        return (self.read(path) or b"") if entry else b""

    def starting_with(self, prefix: str) -> Sequence[str]:
        return self.paths[
            bisect_left(self.paths, prefix) : bisect_left(self.paths, prefix + "\U0010ffff")
        ]

    def touched_since(self, before: "Snapshot") -> list[str]:
        """Return the files written, made or removed since `before`, even if put back."""
        touched: set[str] = set()
        if (before.content, before.paths, before.stamps) != (self.content, self.paths, self.stamps):
            old, new = (set(zip(s.paths, s.stamps, strict=True)) for s in (before, self))
            touched = {path for path, stamp in old ^ new if stamp != ABSENT}
            touched |= {path for path, _ in before.entries.items() ^ self.entries.items()}
        for path in self.nested.keys() & before.nested.keys():
            if (inner := self.nested[path]).head == (was := before.nested[path]).head:
                touched = touched - {path} | {f"{path}/{name}" for name in inner.touched_since(was)}
        return sorted(touched)


def state_id(head: str, content: str) -> str:
    return "sha256:" + hashlib.sha256(f"{head}\0{content}".encode()).hexdigest()


def content_id(entries: Iterable[tuple[str, str]]) -> str:
    """The digest of paths and their entries, which must come sorted."""
    listing = "".join([f"{entry} {path}\0" for path, entry in entries if entry])
    return "sha256:" + hashlib.sha256(os.fsencode(listing)).hexdigest()


def read_file(root: Path, path: str, most: int = -1) -> bytes | None:
    """A work tree's file, through symbolic links; None where there is no such regular file."""
    if not os.path.isfile(root / path):
        return None
    try:
        with open(root / path, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise unreadable(path, error) from error


def take_snapshot(
    git: Git, outputs: Sequence[str] = (), store: Store | None = None, scanned: Scan | None = None
) -> Snapshot:
    """Return the work tree, less untracked files that match `outputs`. `store` caches hashes."""
    head, listing, remembered, present = scanned or scan(git, store)
    old_source, old_listing, old_stamps, hashes, content = remembered
    old_paths, stamps = old_listing.split("\0") if old_listing else [], split_stamps(present)
    # Until its first commit, nothing shows that a repository names its objects by SHA-256.
    source = b"%02d" % len(head) + hashlib.sha256(listing + repr(list(outputs)).encode()).digest()
    if source == old_source and old_stamps == present:
        return Snapshot(git.root, head, content, old_paths, stamps, hashes, {})

    paths, entries = old_paths, hashes.split("\n") if old_paths else []
    known = (
        split_stamps(old_stamps) if source[:2] == old_source[:2] else [UNTRUSTED] * len(old_paths)
    )
    if source != old_source:
        paths = _paths(listing, outputs)
        added = list(set(paths).difference(old_paths))
        stamps += split_stamps(stamp_all(git.root, list(map(os.fsencode, added))))
        known += [UNTRUSTED] * len(added)
        entries += [""] * len(added)
        place = {path: at for at, path in enumerate(old_paths + added)}
        order = [place[path] for path in paths]
        stamps = [stamps[at] for at in order]
        known = [known[at] for at in order]
        entries = [entries[at] for at in order]

    nested = {}
    written = [at for at, stamp in enumerate(stamps) if stamp != known[at]]
    examined = examine_all(git.root, [paths[at] for at in written], len(head) == 64)
    for at, (entry, stamp) in zip(written, examined, strict=True):
        path = paths[at]
        entries[at] = entry
        known[at] = stamp
        if entries[at] == FOLDER_ENTRY:
            if os.path.exists(git.root / path / ".git"):
                nested[path] = take_snapshot(Git(git.root / path), store=store)
            entries[at], stamps[at] = _folder_entry(git, path, nested.get(path)), ABSENT
    new_hashes = "\n".join(entries)
    if new_hashes != hashes or source != old_source:
        hashes = new_hashes
        content = content_id(zip(paths, entries, strict=True))
    if store:
        learned = (source, "\0".join(paths), b"".join(known), hashes, content)
        if learned != remembered:
            store.remember(cache_name(git.root), marshal.dumps(learned, 2))
    return Snapshot(git.root, head, content, paths, stamps, hashes, nested)


def _paths(listing: bytes, outputs: Sequence[str]) -> list[str]:
    is_output = matcher(outputs)
    lines = os.fsdecode(listing).split("\0")[:-1]
    # A policy that declared itself an output would leave no trace in the states that it was run on.
    dropped = {
        line
        for line in lines
        if line[0] == "?" and is_output(line[2:]) and line[2:] not in (POLICY_FILE, PYPROJECT)
    }
    kept = [line[2:].rstrip("/") for line in lines if line not in dropped]
    return sorted(dict.fromkeys(kept))  # a path in conflict is listed once for each side


def _folder_entry(git: Git, path: str, inner: Snapshot | None) -> str:
    """Return a submodule's entry: its commit if it is clean, and its whole state if not."""
    if inner:
        committed = Git(inner.root).tree(inner.head) if inner.head else {}
        return f"{SUBMODULE} {inner.head if inner.entries == committed else inner.id}"
    staged = git.text("--literal-pathspecs", "ls-files", "--stage", "--", path).split()
    if staged[:1] == [SUBMODULE]:  # it is not checked out
        return f"{SUBMODULE} {staged[1]}"
    return ""  # a folder has taken a file's place
