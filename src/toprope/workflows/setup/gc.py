"""Looking after the store: setting a ledger aside, and bounding logs and caches."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from toprope.core.records import Kind
from toprope.core.salvage import key_of, salvage
from toprope.store.folder import BUILDS, CACHES, FOLDER, LOGS
from toprope.store.ledger import SET_ASIDE
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass, replace
from toprope.workflows.workspace import Workspace, holds_ledger

DAY_SECONDS = 24 * 3600
_ABANDONED_AFTER_SECONDS = 3600


@dataclass(frozen=True)
class Collected:
    removed_files: int
    removed_bytes: int
    kept_bytes: int


@dataclass(frozen=True)
class Carried:
    """A record that the new ledger took over."""

    kind: Kind
    name: str
    branch: str
    sealed: bool


@dataclass(frozen=True)
class SetAside:
    set_aside: str  # the folder that holds the old ledger
    carried: tuple[Carried, ...]
    dropped: Mapping[str, int]  # by kind
    problem: str = ""  # why some records may be in neither


def is_sound(workspace: Workspace) -> bool:
    """Whether there is no cause to set the ledger aside."""
    try:
        workspace.ledger.check()
    except Refusal as refusal:
        if refusal.fix != SET_ASIDE:
            raise
        return False
    return not _is_committed(workspace)


def set_aside(workspace: Workspace) -> SetAside:
    """Move the ledger out of the way, and begin a new one with the work that is still open."""
    if not workspace.store.folder.is_dir():
        raise Refusal("there is no ledger here to set aside")
    is_committed = _is_committed(workspace)
    remains = workspace.ledger.set_aside()
    offered = list(remains.work)
    if is_committed:
        # It may have brought its own key, so its seals prove nothing, and it has no say in the base.
        offered = [
            replace(r, unsealed=True) for r in offered if r.kind in (Kind.FINDING, Kind.ESCALATION)
        ]
    saved = workspace.ledger.extend(salvage(offered, cache(partial(_is_usable_pin, workspace.git))))

    dropped = Counter(remains.others)
    for kind, *_ in set(map(key_of, remains.work)) - set(map(key_of, saved)):
        dropped[kind] += 1
    carried = tuple(Carried(r.kind, r.name, r.target.branch, not r.unsealed) for r in saved)
    return SetAside(str(remains.folder), carried, dict(sorted(dropped.items())), remains.problem)


def _is_usable_pin(git: Git, pin: str) -> bool:
    """Whether a pin shares history with HEAD. The base is then at or behind HEAD, where it is without a pin."""
    commit = git.commit(pin)
    return bool(commit and git.maybe("merge-base", "HEAD", commit))


def collect_garbage(workspace: Workspace, most_bytes: float, most_days: float) -> Collected:
    """Remove logs and caches, oldest first. Records are never removed, nor are the logs that the verdict points to."""
    folder, now = workspace.store.folder, time.time()
    if not folder.is_dir():
        return Collected(0, 0, 0)
    removed, kept_bytes, full = [], 0, False
    with workspace.store.running():
        needed = set()
        with suppress(Refusal):  # without a verdict, no log is needed
            context = workspace.context()
            latest = {
                (r.kind, r.name, r.authority): r
                for r in context.records
                if context.speaks_of_state(r)
            }
            needed = {folder / record.log for record in latest.values()}
        found = [*_files(folder), *_builds(folder)]
        for written, size, path in sorted(
            found, key=lambda file: (file[2] in needed, file), reverse=True
        ):
            full = full or kept_bytes + size > most_bytes
            if path.name.endswith(".draft"):  # left by a kill, or being written just now
                goes = now - written > _ABANDONED_AFTER_SECONDS
            else:
                goes = path not in needed and (full or now - written > most_days * DAY_SECONDS)
            if goes:
                _remove(path)
                removed.append(size)
            else:
                kept_bytes += size
    return Collected(len(removed), sum(removed), kept_bytes)


def _files(folder: Path) -> Iterator[tuple[float, int, Path]]:
    bounded = [
        path
        for name in (LOGS, CACHES)
        if not (folder / name).is_symlink()
        for path in (folder / name).rglob("*")
    ]
    for path in [*bounded, *folder.glob(".*.draft")]:
        with suppress(FileNotFoundError):
            if not path.is_dir():
                yield (status := path.lstat()).st_mtime, status.st_size, path


def _builds(folder: Path) -> Iterator[tuple[float, int, Path]]:
    """A build goes whole or not at all: its tool trusts the parts to belong together."""
    for build in (folder / BUILDS).glob("*") if not (folder / BUILDS).is_symlink() else ():
        parts = [path.lstat() for path in (build, *build.rglob("*"))]
        yield max(part.st_mtime for part in parts), sum(part.st_size for part in parts), build


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _is_committed(workspace: Workspace) -> bool:
    return holds_ledger(workspace.git.fields("ls-files", "-z", "--", f":(icase){FOLDER}"))
