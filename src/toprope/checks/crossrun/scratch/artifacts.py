"""What a copy takes from the work tree: its files, and the build products that git ignores."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, islice

from toprope.checks.crossrun.change.git_change import GitChange
from toprope.core.globs import matcher
from toprope.store.folder import FOLDER
from toprope.store.package_folders import is_environment
from toprope.store.packages import PACKAGE_CACHES
from toprope.store.snapshot import RUNNER_CACHES, Snapshot
from toprope.values import dataclass

MOST_FILES_COPIED = 3000
MOST_PACKAGE_FILES_COPIED = 200
MOST_PRODUCTS_IN_A_FOLDER = 50_000

_NEVER_TAKEN = (
    *RUNNER_CACHES,
    f"/{FOLDER}",
    "/.git",
    *(f"**/node_modules/{name}" for name in PACKAGE_CACHES),
)
_DEPENDENCY_FOLDERS = (
    r"(^|/)(node_modules|site-packages|__pypackages__|vendor|Pods"
    r"|\.bundle|\.yarn|\.pnpm-store)(/|$)"
)
_BUILD_FOLDERS = (
    r"(^|/)_?(build|dist|out|target|bin|obj|lib|\.next|\.nuxt|\.svelte-kit|\.turbo|\.gradle)/"
)
_BINARY = r"\.(so(\.\d+)*|dylib|dll|pyd|o|a|node|wasm|class|jar)$"
COMPILED_SOURCE = r"\.(c|h|cc|cpp|cxx|hpp|pyx|pxd|rs|go|f|f90|java|kt|zig|cu)$"
_GENERATED_STEM = r"(_pb2(_grpc)?|_pb|_gen(erated)?)?(\.[^/]*)?$"


@dataclass(frozen=True)
class Copy:
    """The work tree's file at the same path."""


@dataclass(frozen=True)
class Link:
    """The work tree's folder at the same path, which is too large to copy."""


Borrowed = dict[str, Copy | Link]


def tracked_files(change: GitChange, must_copy: Callable[[str], object]) -> Borrowed:
    """Return every file of the state. A large repository's folders are linked where they may be."""
    installed = tuple(f"{folder}/" for folder in change.environments)
    paths = [path for path in _all_paths(change.snapshot) if not path.startswith(installed)]
    if len(paths) <= MOST_FILES_COPIED:
        return dict.fromkeys(paths, Copy())
    copied_folders = _folders_above([*change.paths, *change.ignored, *filter(must_copy, paths)])
    borrowed: Borrowed = {}
    linked: set[str] = set()
    for path in paths:
        folder = os.path.dirname(path)
        if folder in copied_folders:
            borrowed[path] = Copy()
        elif folder not in linked:
            linked.add(folder)
            while os.path.dirname(folder) not in copied_folders:
                folder = os.path.dirname(folder)
            borrowed[folder] = Link()
    return borrowed


def _folders_above(paths: list[str]) -> set[str]:
    folders = {""}
    for path in paths:
        if "__pycache__" in path:
            continue
        folder = os.path.dirname(path.rstrip("/"))
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders


def _all_paths(snapshot: Snapshot) -> Iterator[str]:
    for path in snapshot.entries:
        submodule = snapshot.nested.get(path)
        if submodule:
            yield from (f"{path}/{name}" for name in _all_paths(submodule))
        else:
            yield path


def ignored_files(change: GitChange) -> Borrowed:
    """Return the ignored files that a copy has. Small folders are copied, large ones linked."""
    borrowed: Borrowed = {}
    is_never_taken = matcher(_NEVER_TAKEN)
    for listed in [*change.ignored, *(f"{folder}/" for folder in change.environments)]:
        if not is_never_taken(listed):
            borrowed |= _borrowed_for(change, listed)
    return {
        path: how
        for path, how in borrowed.items()
        if not is_never_taken(path) and (how == Link() or path not in change.entries)
    }


def _borrowed_for(change: GitChange, listed: str) -> Borrowed:
    """Return how a copy gets one entry of git's list of ignored files and folders."""
    path = listed.rstrip("/")
    full = f"{change.root}/{path}"
    if os.path.basename(path) == "node_modules" and _has_many_packages(full):
        return dict(_packages(change, path))
    if not listed.endswith("/"):
        return {path: Copy()}
    if is_environment(full):
        return {path: Link()}
    files = files_in(full, MOST_FILES_COPIED)
    if files is not None:
        return {f"{path}/{name}": Copy() for name in files}
    if re.search(_BUILD_FOLDERS, listed):  # a build would write there
        return {}
    return {path: Link()}


def _has_many_packages(folder: str) -> bool:
    if not os.path.isdir(folder):
        return False
    return os.path.islink(folder) or files_in(folder, MOST_PACKAGE_FILES_COPIED) is None


def never_borrowed(change: GitChange, will_build: bool = False) -> list[str]:
    """Return what an overlay must hide to show no more than a copy has: caches and large builds.

    A corner that `will_build` keeps the builds, and brings them up to date.
    """
    is_cache = matcher(RUNNER_CACHES)
    hidden = [name for name in os.listdir(change.root) if is_cache(name)]
    for listed in change.ignored:
        path = listed.rstrip("/")
        if os.path.basename(path) == "node_modules":
            hidden += [f"{path}/{name}" for name in PACKAGE_CACHES]
        elif is_cache(path) or (not will_build and _is_large_build(change, listed)):
            hidden.append(path)
    # Bytecode spares each corner compiling, and Python checks it against the source's time.
    return [path for path in hidden if "__pycache__" not in path and path not in change.tree]


def _is_large_build(change: GitChange, listed: str) -> bool:
    return bool(re.search(_BUILD_FOLDERS, listed)) and not _borrowed_for(change, listed)


def installed_folders(change: GitChange) -> list[str]:
    """Return the work tree's virtual environments and `node_modules`, and its links to such."""
    folders = set()
    for listed in (*change.ignored, *change.environments, *os.listdir(change.root)):
        path = listed.rstrip("/")
        if path not in change.tree and _is_installed(f"{change.root}/{path}"):
            folders.add(path)
    return sorted(folders)


def _is_installed(folder: str) -> bool:
    if os.path.basename(folder) == "node_modules" and os.path.isdir(folder):
        return not set(os.listdir(folder)) <= set(PACKAGE_CACHES)
    return is_environment(folder)


def rebuilt_on_import(change: GitChange) -> list[str]:
    """Return the build folders that an editable install of meson-python names by absolute path.

    It builds and imports there from any copy, unless the copy has an install of its own.
    """
    inside = rf"""['"]{re.escape(str(change.root))}/([^'"]+)['"]"""
    folders: list[str] = []
    for environment in installed_folders(change):
        for loader in (change.root / environment).glob("lib/*/site-packages/_*_editable_loader.py"):
            folders += re.findall(inside, loader.read_text(errors="replace"))
    return [folder for folder in folders if (change.root / folder / "meson-private").is_dir()]


def product_times(change: GitChange, unwanted: Iterable[str] = ()) -> dict[str, int]:
    """Return when each ignored file was last written, other than packages and runners' caches."""
    is_no_product = matcher([*_NEVER_TAKEN, "node_modules", *unwanted])
    times = {}
    for listed in change.ignored:
        full = f"{change.root}/{listed}"
        if is_no_product(listed) or is_environment(full):
            continue
        paths: Iterable[str] = [listed]
        if listed.endswith("/"):
            paths = islice(files_below(full, listed), MOST_PRODUCTS_IN_A_FOLDER)
        for path in filterfalse(is_no_product, paths):
            with suppress(FileNotFoundError):
                times[path] = os.lstat(change.root / path).st_ctime_ns
    return times


def is_dependency(path: str, target: str) -> bool:
    """Return True if the link at `path`, which leads to `target`, is to installed packages."""
    return bool(re.search(_DEPENDENCY_FOLDERS, path)) or is_environment(target)


def _packages(change: GitChange, folder: str) -> Iterator[tuple[str, Copy | Link]]:
    """Take packages one by one: tools put caches beside them, and a workspace's own are links."""
    for entry in os.scandir(change.root / folder):
        path = f"{folder}/{entry.name}"
        if not entry.is_dir(follow_symlinks=False):
            yield path, Copy()
        elif entry.name.startswith("@") or entry.name == ".bin":
            yield from _packages(change, path)
        else:
            yield path, Link()


def files_in(folder: str, most: int) -> list[str] | None:
    """Return the files and links below a folder, named from it; None if there are over `most`."""
    files = list(islice(files_below(folder, ""), most + 1))
    if len(files) > most:
        return None
    return files


def files_below(folder: str, prefix: str) -> Iterator[str]:
    """Yield the files and links below a folder, each named from it after `prefix`."""
    if not os.access(folder, os.R_OK):
        return
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from files_below(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def built_from(
    change: GitChange, candidates: Borrowed, differing: Collection[str], source: Collection[str]
) -> set[str]:
    """Return the products that may have been made from files that a corner has in another version.

    No build system is asked. A product is suspect if it is younger than the oldest such file and
    is named like one, is a binary while compiled source differs, or stands in a build folder while
    any source differs.
    """
    present = [path for path in differing if os.path.lexists(change.root / path)]
    oldest = min((os.lstat(change.root / path).st_mtime_ns for path in present), default=0)
    stems = {_stem(path) for path in differing} - {""}
    differing_source = [path for path in source if path in differing]
    is_compiled = any(re.search(COMPILED_SOURCE, path) for path in differing_source)

    def is_suspect(path: str) -> bool:
        if _stem(path) in stems:
            return True
        if differing_source and re.search(_BUILD_FOLDERS, path):
            return True
        return is_compiled and bool(re.search(_BINARY, path))

    products = set()
    for path, how in candidates.items():
        if how != Copy() or "node_modules/" in path or path in differing:
            continue
        if is_suspect(path) and os.lstat(change.root / path).st_mtime_ns >= oldest:
            products.add(path)
    return products


def bound_to_the_work_tree(candidates: Borrowed, builds: Iterable[str] = ()) -> set[str]:
    """Return the files of these `builds` and of CMake's, which would build in the work tree."""
    settings = [path for path in candidates if path.endswith("/CMakeCache.txt")]
    folders = tuple(path.removesuffix("CMakeCache.txt") for path in settings)
    folders += tuple(f"{folder}/" for folder in builds)
    return {path for path in candidates if path.startswith(folders)}


def _stem(path: str) -> str:
    if "__init__" in path:
        return ""
    return re.sub(_GENERATED_STEM, "", os.path.basename(path), count=1).strip("_")
