"""Temporary folders that do not outlive toprope."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from toprope.system.process import if_we_die

# The pause lets the watchdogs of the processes that work in the folder end them first.
_REMOVE = 'sleep 0.2; rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }'


@contextmanager
def scratch_folder(purpose: str = "") -> Iterator[Path]:
    """Give an empty folder outside any work tree. It goes with the block, or with this process.

    For the same `purpose` it has the same path, because a test's result may depend on its path.
    """
    folder = _make_folder(purpose or os.urandom(16).hex())
    with if_we_die(_REMOVE, str(folder)):
        try:
            yield folder
        finally:
            remove_folder(folder)


def temporary_root() -> Path:
    """Return the temporary folder. One inside a work tree would put our files in its state."""
    chosen = Path(tempfile.gettempdir()).resolve()
    for folder in (chosen, Path("/tmp").resolve(), Path("/var/tmp").resolve()):
        in_work_tree = any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))
        if not in_work_tree and os.access(folder, os.W_OK):
            return folder
    return chosen


def remove_folder(folder: Path) -> None:
    """Remove a folder, with what a test made read-only in it. No link is followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, names, _ in os.walk(folder):
        for name in names:
            inner = os.path.join(parent, name)
            if not os.path.islink(inner):
                with suppress(OSError):
                    os.chmod(inner, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _make_folder(purpose: str) -> Path:
    name = hashlib.sha256(os.fsencode(f"{os.geteuid()} {purpose}")).hexdigest()[:10]
    for number in count():
        folder = temporary_root() / f"toprope-{name}-{number}"
        with suppress(FileExistsError):  # another run has it
            folder.mkdir(0o700)
            break
    return folder
