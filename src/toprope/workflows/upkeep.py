"""Looking after the store: setting a ledger aside, and bounding logs and caches."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toprope.evidence.ledger import SET_ASIDE
from toprope.evidence.store import BUILDS, CACHES, FOLDER, LOGS
from toprope.system.errors import Refusal
from toprope.values import dataclass
from toprope.workflows.workspace import Workspace, holds_ledger

DAY_SECONDS = 24 * 3600
_ABANDONED_AFTER_SECONDS = 3600


@dataclass(frozen=True)
class Collected:
    removed_files: int
    removed_bytes: int
    kept_bytes: int


def is_sound(workspace: Workspace) -> bool:
    """Whether there is no cause to set the ledger aside."""
    try:
        workspace.ledger.check()
    except Refusal as refusal:
        if refusal.fix != SET_ASIDE:
            raise
        return False
    return not _is_committed(workspace)


def set_aside(workspace: Workspace) -> Path:
    """Nothing is taken over from a ledger that came with a change."""
    if not workspace.store.folder.is_dir():
        raise Refusal("there is no ledger here to set aside")
    return workspace.ledger.set_aside(keep_work=not _is_committed(workspace))


def collect_garbage(workspace: Workspace, most_bytes: float, most_days: float) -> Collected:
    """Remove logs and caches, oldest first. Records are never removed, nor are the logs that the verdict points to."""
    folder, now = workspace.store.folder, time.time()
    if not folder.is_dir():
        return Collected(0, 0, 0)
    removed, kept_bytes, full = [], 0, False
    with workspace.store.running():
        needed = set()
        with suppress(Refusal):  # without a verdict, no log is needed
            case = workspace.case()
            latest = {(r.kind, r.name, r.authority): r for r in case.records if case.speaks_of_state(r)}
            needed = {folder / record.log for record in latest.values()}
        found = [*_files(folder), *_builds(folder)]
        for written, size, path in sorted(found, key=lambda file: (file[2] in needed, file), reverse=True):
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
        path for name in (LOGS, CACHES) if not (folder / name).is_symlink() for path in (folder / name).rglob("*")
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
