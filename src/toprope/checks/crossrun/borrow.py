"""What a copy takes from the work tree: its files, and the build products that git ignores."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice

from toprope.checks.crossrun.change import Change
from toprope.evidence.globs import matcher
from toprope.evidence.snapshot import RUNNER_CACHES, Snapshot
from toprope.evidence.store import FOLDER
from toprope.values import dataclass

MOST_FILES_COPIED = 3000
MOST_PACKAGE_FILES_COPIED = 200
LARGEST_COPY_BYTES = 32 << 20

_NEVER = (*RUNNER_CACHES, f"/{FOLDER}", "**/node_modules/.{cache,vite,vite-temp,vitest}", "/.git")
_BUILD_FOLDERS = r"(^|/)_?(build|dist|out|target|bin|obj|lib|\.next|\.nuxt|\.svelte-kit|\.turbo|\.gradle)/"
_BINARY = r"\.(so(\.\d+)*|dylib|dll|pyd|o|a|node|wasm|class|jar)$"
_COMPILED_SOURCE = r"\.(c|h|cc|cpp|cxx|hpp|pyx|pxd|rs|go|f|f90|java|kt|zig|cu)$"
_GENERATED_STEM = r"(_pb2(_grpc)?|_pb|_gen(erated)?)?(\.[^/]*)?$"


@dataclass(frozen=True)
class Copy:
    """The work tree's file at the same path."""


@dataclass(frozen=True)
class Link:
    """The work tree's file or folder at the same path, which is too large to copy and is only read."""


Taken = dict[str, Copy | Link]


def tracked_files(change: Change, must_be_own: Callable[[str], object]) -> Taken:
    """Every file of the state. In a large repository, a folder is linked where no file in it `must_be_own`."""
    installed = tuple(f"{folder}/" for folder in change.environments)
    paths = [path for path in _flattened(change.snapshot) if not path.startswith(installed)]
    if len(paths) <= MOST_FILES_COPIED:
        return dict.fromkeys(paths, Copy())
    own = {""}
    for path in [*change.paths, *change.ignored, *filter(must_be_own, paths)]:
        path = path.rstrip("/")
        while "__pycache__" not in path and (path := path.rpartition("/")[0]) not in own:
            own.add(path)
    taken: Taken = {}
    linked: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        if folder in own:
            taken[path] = Copy()
        elif folder not in linked:
            linked.add(folder)
            while (parent := folder.rpartition("/")[0]) not in own:
                folder = parent
            taken[folder] = Link()
    return taken


def _flattened(snapshot: Snapshot) -> Iterator[str]:
    for path in snapshot.entries:
        if inner := snapshot.nested.get(path):
            yield from (f"{path}/{name}" for name in _flattened(inner))
        else:
            yield path


def products(change: Change) -> Taken:
    """The ignored files. Environments are linked; the rest is copied where it is small, for tests may write to it."""
    taken: Taken = {}
    never = matcher(_NEVER)
    for listed in [*change.ignored, *(f"{folder}/" for folder in change.environments)]:
        path = listed.rstrip("/")
        if never(path):
            continue
        if path.rpartition("/")[2] == "node_modules" and _has_more_than(change, path, MOST_PACKAGE_FILES_COPIED):
            taken |= {entry: how for entry, how in _packages(change, path) if not never(entry)}
        elif not listed.endswith("/"):
            taken[path] = Copy()
        elif is_environment(f"{change.root}/{path}"):
            taken[path] = Link()
        elif len(files := list(islice(_files_in(change, path), MOST_FILES_COPIED + 1))) <= MOST_FILES_COPIED:
            taken |= {file: Copy() for file in files if not never(file) and file not in change.snapshot.entries}
        elif not re.search(_BUILD_FOLDERS, listed):  # a build would write there
            taken[path] = Link()
    return taken


def _has_more_than(change: Change, folder: str, files: int) -> bool:
    is_link = os.path.islink(change.root / folder)
    return is_link or any(islice(_files_in(change, folder), files, None))


def is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def _packages(change: Change, folder: str) -> Iterator[tuple[str, Copy | Link]]:
    """Each package on its own: tools put caches beside them, and a workspace's own packages are links to its source."""
    for entry in os.scandir(change.root / folder):
        path = f"{folder}/{entry.name}"
        if entry.is_dir(follow_symlinks=False) and (entry.name.startswith("@") or entry.name == ".bin"):
            yield from _packages(change, path)
        else:
            yield path, Link() if entry.is_dir(follow_symlinks=False) else Copy()


def _files_in(change: Change, folder: str) -> Iterator[str]:
    for entry in os.scandir(change.root / folder) if os.access(change.root / folder, os.R_OK) else ():
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(change, f"{folder}/{entry.name}")
        else:
            yield f"{folder}/{entry.name}"


def built_from(change: Change, candidates: Taken, differing: Collection[str], source: Collection[str]) -> set[str]:
    """The products that may have been made from files that a corner has in another version.

    No build system is asked. A product is suspect if it is younger than the oldest such file, and is named like one, is
    a binary while compiled source differs, or stands in a build folder while any source differs.
    """
    times = [os.lstat(change.root / path).st_mtime_ns for path in differing if os.path.lexists(change.root / path)]
    stems = {_stem(path) for path in differing} - {"", "__init__"}
    source_differs = [path for path in source if path in differing]
    compiled = any(re.search(_COMPILED_SOURCE, path) for path in source_differs)

    def is_suspect(path: str) -> bool:
        in_build = source_differs and re.search(_BUILD_FOLDERS, path)
        return path not in differing and bool(
            _stem(path) in stems or in_build or (compiled and re.search(_BINARY, path))
        )

    suspects = [
        path for path, how in candidates.items() if how == Copy() and "node_modules/" not in path and is_suspect(path)
    ]
    return {path for path in suspects if os.lstat(change.root / path).st_mtime_ns >= min(times, default=0)}


def _stem(path: str) -> str:
    return re.sub(_GENERATED_STEM, "", path.rpartition("/")[2], count=1).strip("_") if "__init__" not in path else ""
