"""Reading a work tree: the raw content, mode and link target of every file that is not ignored.

Git only lists the paths. Its index is never asked what changed, because flags, filters and settings can make it say
nothing. A file is hashed again unless its inode, size, mode, mtime and ctime are all as they were; no edit keeps ctime.
"""

import hashlib
import marshal
import os
import stat
import struct
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from toprope.evidence.globs import matcher
from toprope.evidence.store import FOLDER, Store
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass

RUNNER_CACHES = (
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".import_linter_cache/"),
    *(".tox/", ".nox/", ".coverage", ".coverage.*", ".testmondata*", ".nyc_output/", ".eslintcache"),
    *("**/node_modules/.cache/", "**/node_modules/.vite/", "**/node_modules/.vite-temp/", ".DS_Store"),
)
SUBMODULE, LINK = "160000", "120000"

_CACHE = "snapshot.cache"
_STAMP = struct.Struct("=qqQQI")  # ctime, mtime, size, inode, mode
_ABSENT = bytes(_STAMP.size)
_UNSETTLED = b"\xff" * _STAMP.size
# A second edit within one tick of the file system's clock would leave the same stamp, so a fresh stamp is not kept.
_FINE_TICK_NS, _COARSE_TICK_NS = 30_000_000, 2_000_000_000
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Snapshot:
    root: Path
    head: str
    content: str
    paths: Sequence[str]
    stamps: Sequence[bytes]
    hashes: str  # a line for each path: its mode and blob id as git spells them, or nothing if it is absent
    nested: Mapping[str, "Snapshot"]  # submodules and other repositories inside this one

    @property
    def id(self) -> str:
        return state_id(self.head, self.content)

    @cached_property
    def entries(self) -> dict[str, str]:
        """The files that exist, in the form of `Git.tree`."""
        return {path: entry for path, entry in zip(self.paths, self.hashes.split("\n"), strict=False) if entry}

    def read(self, path: str) -> bytes | None:
        return read_file(self.root, path)

    def touched_since(self, before: "Snapshot") -> list[str]:
        """The files that were written, made or removed between two snapshots, even if they were put back."""
        if before.paths == self.paths and before.stamps == self.stamps and not self.nested:
            return []
        old, new = (dict(zip(s.paths, s.stamps, strict=True)) for s in (before, self))
        touched = [path for path in old.keys() | new.keys() if old.get(path, _ABSENT) != new.get(path, _ABSENT)]
        for path in self.nested.keys() & before.nested.keys():
            inner, was = self.nested[path], before.nested[path]
            touched += [f"{path}/{name}" for name in inner.touched_since(was)] + [path] * (inner.head != was.head)
        return sorted(touched)


def state_id(head: str, content: str) -> str:
    return "sha256:" + hashlib.sha256(f"{head}\0{content}".encode()).hexdigest()


def content_id(entries: Iterable[tuple[str, str]]) -> str:
    """The digest of paths and their entries, which must come sorted."""
    listing = "".join([f"{entry} {path}\0" for path, entry in entries if entry])
    return "sha256:" + hashlib.sha256(os.fsencode(listing)).hexdigest()


def read_file(root: Path, path: str) -> bytes | None:
    """A work tree's file, through symbolic links; None where there is no such regular file."""
    if not os.path.isfile(root / path):
        return None
    try:
        return (root / path).read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from error


def take_snapshot(git: Git, outputs: Sequence[str] = (), store: Store | None = None) -> Snapshot:
    """The work tree as it is now, less untracked files that match `outputs`. `store` caches the hashes."""
    head = git.commit("HEAD") or ""
    paths = _list(git, outputs)
    began = time.time_ns()
    stamps, folders = _stamp_all(git.root, paths)
    cache = store.recall(_CACHE) if store else None
    old_paths, old_stamps, hashes, content = marshal.loads(cache) if cache else ("", b"", "", "")
    nested = {path: take_snapshot(Git(git.root / path)) for path in folders if (git.root / path / ".git").exists()}
    listing = "\0".join(paths)
    if folders or not content or old_paths != listing or old_stamps != b"".join(stamps):
        known = _known(old_paths, old_stamps, hashes) | dict.fromkeys(folders, (_UNSETTLED, ""))
        entries = _hash_all(git, paths, stamps, known, "sha256" if len(head) == 64 else "sha1")
        for path, entry in _folder_entries(git, folders, nested).items():
            entries[paths.index(path)] = entry
        hashes, content = "\n".join(entries), content_id(zip(paths, entries, strict=True))
        if store:
            kept = marshal.dumps((listing, b"".join(_settled(stamps, began)), hashes, content), 2)
            if kept != cache:
                store.remember(_CACHE, kept)
    return Snapshot(git.root, head, content, paths, stamps, hashes, nested)


def _list(git: Git, outputs: Sequence[str]) -> list[str]:
    excluded = [f"--exclude={pattern}" for pattern in (*RUNNER_CACHES, f"/{FOLDER}/")]
    listed = git.fields("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *excluded)
    is_output = matcher(outputs)
    kept = [line[2:].rstrip("/") for line in listed if line[0] != "?" or not is_output(line[2:])]
    return sorted(dict.fromkeys(kept))  # a path in conflict is listed once for each side


def _stamp_all(root: Path, paths: list[str]) -> tuple[list[bytes], list[str]]:
    stamps, folders = [], []
    descriptor, pack, lstat, is_folder = os.open(root, os.O_RDONLY), _STAMP.pack, os.lstat, stat.S_ISDIR
    try:
        for path in paths:
            try:
                status = lstat(path, dir_fd=descriptor)
            except (FileNotFoundError, NotADirectoryError):
                stamps.append(_ABSENT)
                continue
            if is_folder(mode := status.st_mode):
                folders.append(path)
                stamps.append(_ABSENT)
            else:
                stamps.append(pack(status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, mode))
    except (OSError, struct.error) as error:
        raise _unreadable(paths[len(stamps)], error) from error
    finally:
        os.close(descriptor)
    return stamps, folders


def _known(paths: str, stamps: bytes, hashes: str) -> dict[str, tuple[bytes, str]]:
    each = (stamps[at : at + _STAMP.size] for at in range(0, len(stamps), _STAMP.size))
    return dict(zip(paths.split("\0"), zip(each, hashes.split("\n"), strict=False), strict=False))


def _settled(stamps: list[bytes], now: int) -> Iterable[bytes]:
    for stamp, (ctime, *_) in zip(stamps, _STAMP.iter_unpack(b"".join(stamps)), strict=True):
        yield stamp if now - ctime > (_FINE_TICK_NS if ctime % 1_000_000 else _COARSE_TICK_NS) else _UNSETTLED


def _hash_all(
    git: Git, paths: list[str], stamps: list[bytes], known: Mapping[str, tuple[bytes, str]], algorithm: str
) -> list[str]:
    entries = []
    for path, stamp in zip(paths, stamps, strict=True):
        old_stamp, entry = known.get(path, (_UNSETTLED, ""))
        if stamp == _ABSENT:
            entry = ""
        elif stamp != old_stamp:
            try:
                entry = _hash(f"{git.root}/{path}", _STAMP.unpack(stamp)[-1], algorithm)
            except FileNotFoundError:
                entry = ""
            except OSError as error:
                raise _unreadable(path, error) from error
        entries.append(entry)
    return entries


def _hash(path: str, mode: int, algorithm: str) -> str:
    if stat.S_ISLNK(mode):
        target = os.fsencode(os.readlink(path))
        return f"{LINK} " + hashlib.new(algorithm, b"blob %d\0%s" % (len(target), target)).hexdigest()
    if not stat.S_ISREG(mode):
        return f"{stat.S_IFMT(mode):06o} special"
    descriptor = os.open(path, os.O_RDONLY)
    try:
        digest = hashlib.new(algorithm, b"blob %d\0" % (size := os.fstat(descriptor).st_size))
        while chunk := os.read(descriptor, min(size + 1, _CHUNK_BYTES)):
            digest.update(chunk)
    finally:
        os.close(descriptor)
    return f"{'100755' if mode & stat.S_IXUSR else '100644'} {digest.hexdigest()}"


def _folder_entries(git: Git, folders: list[str], nested: Mapping[str, Snapshot]) -> dict[str, str]:
    """A clean submodule has its commit as its entry, as in git; one with edits has its whole state."""
    entries = {}
    for path in folders:
        if inner := nested.get(path):
            committed = Git(inner.root).tree(inner.head) if inner.head else {}
            entries[path] = f"{SUBMODULE} {inner.head if inner.entries == committed else inner.id}"
        elif (staged := git.text("--literal-pathspecs", "ls-files", "--stage", "--", path).split())[:1] == [SUBMODULE]:
            entries[path] = f"{SUBMODULE} {staged[1]}"  # not checked out
    return entries


def _unreadable(path: str, error: Exception) -> Refusal:
    message = f"cannot read {path} ({getattr(error, 'strerror', error)}), so the repository's state is unknown"
    return Refusal(message, "make it readable, or list it in .gitignore", "no-repository")
