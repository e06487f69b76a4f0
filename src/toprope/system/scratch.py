"""Temporary folders that do not outlive toprope."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toprope.system.process import if_we_die

# The pause lets the watchdogs of the processes that work in the folder end them first.
_REMOVE = 'sleep 0.2; rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder outside any work tree, removed at the end of the block or when this process is killed."""
    folder = tempfile.TemporaryDirectory(prefix="toprope-", ignore_cleanup_errors=True)
    with if_we_die(_REMOVE, folder.name), folder:
        yield Path(folder.name).resolve()
