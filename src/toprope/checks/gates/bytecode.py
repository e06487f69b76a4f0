"""Python trusts a .pyc whose source has the same size and mtime. A gate must not test old code because of that."""

import os
from contextlib import suppress

from toprope.evidence.snapshot import Snapshot

_UNCHECKED_HASH = b"\x01\x00\x00\x00"  # PEP 552: such a file is used whatever its source says


def drop_stale_bytecode(snapshot: Snapshot) -> None:
    """Remove each cached module that is older than the last change of any kind to its source."""
    for folder in {path.rpartition("/")[0] for path in snapshot.paths if path.endswith(".py")}:
        with suppress(OSError), os.scandir(f"{snapshot.root}/{folder}/__pycache__") as cached:
            for entry in cached:
                tracked = f"{folder}/__pycache__/{entry.name}".lstrip("/") in snapshot.entries
                with suppress(OSError):
                    if not tracked and _is_stale(entry, f"{snapshot.root}/{folder}/{entry.name.partition('.')[0]}.py"):
                        os.unlink(entry)


def _is_stale(cached: os.DirEntry[str], source: str) -> bool:
    if os.stat(source).st_ctime_ns >= cached.stat().st_mtime_ns:
        return True
    with open(cached, "rb") as file:
        return file.read(8)[4:] == _UNCHECKED_HASH
