"""Reading and writing files so that a crash, a full disk or another editor's habits do no harm."""

import codecs
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from toprope.system.cancellation import stop_if_cancelled
from toprope.system.errors import Refusal

MIB = 1024 * 1024


def write_atomically(path: Path, data: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """Leave `path` with its old content or with `data`, whatever happens. A cache need not be `durable`."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.draft")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path, limit: int) -> str:
    """The text of a file that a user named, or a refusal that says why it cannot be had."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    return decode_text(data, str(path), limit)


def decode_text(data: bytes, name: str, limit: int) -> str:
    """UTF-8, or UTF-16 with a byte order mark as PowerShell writes it. Line ends become newlines."""
    if len(data) > limit:
        raise Refusal(f"{name} is larger than the limit of {limit / MIB:g} MiB")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{name}, line {line}: this is not UTF-8 text", "save the file as UTF-8") from error
    if "\0" in text:
        raise Refusal(f"{name} holds NUL bytes, so it is not UTF-8 text", "save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def locked(path: Path, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold the lock of an existing file or folder. The kernel frees it when its holder dies."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stop_if_cancelled()
        yield
    finally:
        os.close(descriptor)


def user_folder(variable: str, fallback: str) -> Path:
    """toprope's folder under an XDG base directory."""
    named = os.environ.get(variable, "")
    return Path(named if os.path.isabs(named) else os.path.join(os.path.expanduser("~"), fallback), "toprope")


def write_output(path: Path, data: bytes) -> None:
    """Write to a place that the user named."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            path.write_bytes(data)
        else:
            write_atomically(path.resolve(), data, durable=False)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}", "name another place") from error
