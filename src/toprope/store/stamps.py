"""One file: its stamp, which shows that it was written, and its entry, which says what it holds.

A stamp is the inode, size, mode, mtime and ctime. An edit can put size and mtime back, but none
keeps ctime.
"""

import hashlib
import os
import stat
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.forks import shared_among_cores

_STAMP = struct.Struct("=qqQQI")  # ctime, mtime, size, inode, mode
ABSENT = bytes(_STAMP.size)
UNTRUSTED = b"\xff" * _STAMP.size  # a file with this in place of its stamp is read every time
FOLDER_ENTRY = "folder"
LINK = "120000"

_UNKNOWN = b"\xfe" * _STAMP.size  # of a file that could not be asked
_FINE_TICK_NS, _COARSE_TICK_NS = 30_000_000, 2_000_000_000
_STAMPS_WORTH_A_FORK = 8000
_FILES_WORTH_A_FORK = 1000
_CHUNK_BYTES = 1 << 20


def stamp_all(root: Path, paths: Sequence[bytes]) -> bytes:
    """The stamps of these paths, joined. Many are shared out among the cores."""
    return b"".join(shared_among_cores(partial(_stamp_each, root), paths, _STAMPS_WORTH_A_FORK))


def _stamp_each(root: Path, paths: Sequence[bytes]) -> bytes:
    stamps, descriptor, pack, lstat = [], os.open(root, os.O_RDONLY), _STAMP.pack, os.lstat
    try:
        for path in paths:
            try:
                file = lstat(path, dir_fd=descriptor)
                stamps.append(
                    pack(
                        file.st_ctime_ns, file.st_mtime_ns, file.st_size, file.st_ino, file.st_mode
                    )
                )
            except (FileNotFoundError, NotADirectoryError):
                stamps.append(ABSENT)
            except (OSError, struct.error):
                stamps.append(_UNKNOWN)
    finally:
        os.close(descriptor)
    return b"".join(stamps)


def split_stamps(joined: bytes) -> list[bytes]:
    return [stamp for (stamp,) in struct.iter_unpack(f"{_STAMP.size}s", joined)]


def times_of(stamp: bytes) -> tuple[int, int]:
    """The file's ctime and mtime."""
    ctime, mtime, *_ = _STAMP.unpack(stamp)
    return ctime, mtime


def without_ctime(stamp: bytes) -> tuple[int, ...]:
    """The parts of a stamp that a new extended attribute, owner or hard link leaves alone."""
    return _STAMP.unpack(stamp)[1:]


def examine_all(root: Path, paths: Sequence[str], sha256: bool) -> list[tuple[str, bytes]]:
    """Examine each of these files. Many are shared out among the cores."""

    def examine_each(share: Sequence[str]) -> list[tuple[str, bytes]]:
        return [examine(root, path, sha256) for path in share]

    return list(chain(*shared_among_cores(examine_each, paths, _FILES_WORTH_A_FORK)))


def examine(root: Path, path: str, sha256: bool) -> tuple[str, bytes]:
    """Return a file's entry, and the stamp that it had.

    The entry is its mode and the blob id of its raw content, as git spells them.
    """
    file = f"{root}/{path}"
    algorithm = hashlib.sha256 if sha256 else hashlib.sha1
    began = time.time_ns()
    try:
        status = os.lstat(file)
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(file))
            digest = algorithm(b"blob %d\0%s" % (len(target), target))
            return f"{LINK} {digest.hexdigest()}", _settled(status, began)
        if stat.S_ISDIR(status.st_mode):
            return FOLDER_ENTRY, UNTRUSTED
        if not stat.S_ISREG(status.st_mode):
            return f"{stat.S_IFMT(status.st_mode):06o} special", UNTRUSTED
        with open(file, "rb", buffering=0) as content:
            status = os.fstat(content.fileno())
            digest = algorithm(b"blob %d\0" % status.st_size)
            while chunk := content.read(min(max(status.st_size, 4096), _CHUNK_BYTES)):
                digest.update(chunk)
    except (FileNotFoundError, NotADirectoryError):
        return "", ABSENT
    except OSError as error:
        raise unreadable(path, error) from error
    mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
    return f"{mode} {digest.hexdigest()}", _settled(status, began)


def _settled(file: os.stat_result, now: int) -> bytes:
    """Return a file's stamp, unless a second edit within this clock tick could keep it."""
    tick = _FINE_TICK_NS if file.st_ctime_ns % 1_000_000 else _COARSE_TICK_NS
    with suppress(struct.error):
        if now - file.st_ctime_ns > tick:
            return _STAMP.pack(
                file.st_ctime_ns, file.st_mtime_ns, file.st_size, file.st_ino, file.st_mode
            )
    return UNTRUSTED


def unreadable(path: str, error: OSError) -> Refusal:
    message = f"cannot read {path} ({error.strerror}), so the repository's state is unknown"
    return Refusal(message, "make it readable, or list it in .gitignore", "no-repository")
