"""Python and build tools trust what they made earlier while a source's mtime looks old.

`mv lib.rs.bak lib.rs` is enough to deceive them, and a gate must not test old code because of that.
"""

import os
import struct
from contextlib import suppress

from toprope.store.snapshot import Snapshot
from toprope.store.stamps import times_of

_UNCHECKED_HASH = b"\x01\x00\x00\x00"  # PEP 552: such a file is used whatever its source says
_BUILT_BY_MTIME = (".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".java")
_SAME_MOMENT_NS = 20_000_000


def drop_stale_bytecode(snapshot: Snapshot) -> None:
    """Remove each cached module that Python would trust although its source may have changed."""
    prefix = os.environ.get("PYTHONPYCACHEPREFIX")
    for folder in {path.rpartition("/")[0] for path in snapshot.paths if path.endswith(".py")}:
        sources = f"{snapshot.root}/{folder}"
        if prefix:
            caches = os.path.join(snapshot.root, prefix + sources)
        else:
            caches = f"{sources}/__pycache__"
        with suppress(OSError), os.scandir(caches) as cached:
            for entry in cached:
                with suppress(OSError):
                    if _is_stale(entry, f"{sources}/{entry.name.partition('.')[0]}.py"):
                        os.unlink(entry)
    for inner in snapshot.nested.values():
        drop_stale_bytecode(inner)


def date_compiled_sources(snapshot: Snapshot) -> bool:
    """Touch each compiled source whose mtime was set back. Return True if there was one."""
    dated = False
    for path, stamp in zip(snapshot.paths, snapshot.stamps, strict=True):
        if path.endswith(_BUILT_BY_MTIME):
            ctime, mtime = times_of(stamp)
            if ctime - mtime > _SAME_MOMENT_NS:
                with suppress(OSError):
                    os.utime(snapshot.root / path, follow_symlinks=False)
                    dated = True
    return dated


def _is_stale(cached: os.DirEntry[str], source: str) -> bool:
    status = os.stat(source)
    with open(cached, "rb") as file:
        header = file.read(16)[4:]
    looks_current = header == struct.pack(
        "<III", 0, int(status.st_mtime) % 2**32, status.st_size % 2**32
    )
    return header.startswith(_UNCHECKED_HASH) or (
        looks_current and status.st_ctime_ns >= cached.stat().st_mtime_ns
    )
