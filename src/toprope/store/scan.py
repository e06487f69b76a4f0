"""The slow half of a snapshot, which needs no policy: listing paths and stamping the known ones.

A command can therefore begin it on another core while it still imports.
"""

import hashlib
import marshal
import os
from contextlib import suppress
from pathlib import Path

from toprope.store.folder import CACHES, FOLDER, Store
from toprope.store.stamps import stamp_all
from toprope.system.forks import Forked, spare_cores
from toprope.system.git import Git

RUNNER_CACHES = (
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".import_linter_cache/",
    ".tox/",
    ".nox/",
    ".coverage",
    ".coverage.*",
    ".testmondata*",
    ".nyc_output/",
    ".eslintcache",
    "**/node_modules/.cache/",
    "**/node_modules/.vite/",
    "**/node_modules/.vite-temp/",
    ".DS_Store",
    "/.claude/worktrees/",  # other agents' checkouts of this repository
)

# What the cache holds: a digest of git's listing, the paths joined by NUL, their stamps, their
# entries, and the content id.
Remembered = tuple[bytes, str, bytes, str, str]
# HEAD, git's listing, what was remembered, and the stamps that the remembered paths have now.
Scan = tuple[str, bytes, Remembered, bytes]

_begun: dict[Path, Forked[Scan]] = {}


def cache_name(root: Path) -> str:
    return f"{CACHES}/snapshot-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def scan(git: Git, store: Store | None) -> Scan:
    excluded = [f"--exclude={pattern}" for pattern in (*RUNNER_CACHES, f"/{FOLDER}")]
    with (
        git.asking(
            "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *excluded
        ) as listing,
        git.asking("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--") as head,
    ):
        kept = store.recall(cache_name(git.root)) if store else None
        remembered: Remembered = marshal.loads(kept) if kept else (b"", "", b"", "", "")
        stamps = stamp_all(
            git.root, os.fsencode(remembered[1]).split(b"\0") if remembered[1] else []
        )
        return head().decode().strip(), listing(), remembered, stamps


def begin_scan(folder: str) -> None:
    """Start scanning the repository that is likely around `folder`. A miss only wastes work."""
    with suppress(OSError):
        here = Path(os.path.realpath(folder))
        root = next(
            (above for above in (here, *here.parents) if os.path.lexists(above / ".git")), None
        )
        if root and spare_cores():
            _begun[root / FOLDER] = Forked(lambda: scan(Git(root), Store(root / FOLDER)))


def begun_scan(store: Store) -> Forked[Scan] | None:
    """The scan that was begun for this store. It is given out once, as it only grows older."""
    return _begun.pop(store.folder, None)
