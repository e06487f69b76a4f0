"""The `.verification` folder, and the key that seals what is in it."""

import fcntl
import hashlib
import hmac
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from toprope.system.errors import Refusal
from toprope.system.files import locked, user_folder, write_atomically
from toprope.system.process import STARTED_BY

FOLDER = ".verification"
LOGS, CACHES, BUILDS = "logs", "cache", "builds"  # the folders that gc bounds
PACKAGES = "packages"  # and this one, with the installed files that each result is bound to
LEDGER_FILE = "ledger.db"
KEY_BYTES = 32
_SEAL_LENGTH = 64


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inner_key = folder / "key"
        self.outer_key = user_folder("XDG_STATE_HOME", ".local/state") / "key"

    def prepare(self) -> None:
        """Make the folder, which ignores itself."""
        if not (self.folder / ".gitignore").exists():
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self.folder / ".gitignore", b"*\n", durable=False)
            except OSError as error:
                raise unwritable(self.folder, error) from error

    @cached_property
    def _key(self) -> bytes:
        """The user's key; or, where a sandbox allows nothing else, one inside the store."""
        key = _read_key(self.inner_key) or _read_key(self.outer_key)
        with suppress(OSError):
            key = key or _make_key(self.outer_key)
        if not key and (self.folder / LEDGER_FILE).exists():
            # The ledger's key is out of reach. A new one on disk would lock the ledger's owner
            # out too; a random one only fails to match.
            return _read_key(self.inner_key) or os.urandom(KEY_BYTES)
        try:
            self.prepare()
            return key or _make_key(self.inner_key)
        except (OSError, Refusal) as error:
            if key:
                return key
            raise Refusal(
                f"cannot write a key to {self.outer_key} or {self.inner_key}", code="bad-ledger"
            ) from error

    def forget_key(self) -> None:
        vars(self).pop("_key", None)

    @contextmanager
    def running(self, waiting: Callable[[], None] | None = None) -> Iterator[None]:
        """Hold the work tree's run lock. `waiting` is called if another toprope has it."""
        lock = self.folder / "run.lock"

        def wait_unless_in_vain() -> None:
            if lock.read_text() == os.environ.get(STARTED_BY):
                fix = "take toprope out of that gate's command (for pre-commit: SKIP=toprope)"
                raise Refusal(
                    "a gate of this repository started toprope, which would wait for that gate", fix
                )
            if waiting:
                waiting()

        try:
            lock.touch()
        except OSError as error:
            raise unwritable(self.folder, error) from error
        with locked(lock, wait_unless_in_vain):
            with suppress(OSError):
                lock.write_text(str(os.getpid()))
            yield

    def is_running(self) -> bool:
        """Return True if some toprope holds the run lock. Nothing is written or waited for."""
        try:
            with open(self.folder / "run.lock", "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def seal(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()

    def recall(self, name: str) -> bytes | None:
        """What `remember` kept, unless it was lost or edited."""
        try:
            stored = (self.folder / name).read_bytes()
        except OSError:
            return None
        seal, data = stored[:_SEAL_LENGTH], stored[_SEAL_LENGTH:]
        return data if seal == self.seal(os.fsencode(name) + data).encode() else None

    def remember(self, name: str, data: bytes) -> None:
        """Cache something that can be worked out again. A failure to write it is no error."""
        with suppress(OSError, Refusal):
            self.prepare()
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(
                self.folder / name,
                self.seal(os.fsencode(name) + data).encode() + data,
                durable=False,
            )

    def keep_log(self, output: str) -> str:
        """Store an output and return its name, or nothing if it cannot be written."""
        data = output.encode(errors="replace")
        name = f"{LOGS}/{hashlib.sha256(data).hexdigest()[:16]}.log"
        try:
            self.prepare()
            (self.folder / LOGS).mkdir(exist_ok=True)
            write_atomically(self.folder / name, data, durable=False)
        except OSError:
            return ""
        return name

    def read_log(self, name: str) -> str | None:
        """A stored output, unless it was removed or edited."""
        try:
            data = (self.folder / name).read_bytes()
        except OSError:
            return None
        return data.decode() if hashlib.sha256(data).hexdigest()[:16] == Path(name).stem else None


def unwritable(folder: Path, error: Exception) -> Refusal:
    cause = error.strerror if isinstance(error, OSError) else error
    remedy = "free some disk space or make the folder writable"
    if folder.is_file():
        remedy = "move that file out of the way"
    fix = f"{remedy}, then run the command again"
    return Refusal(f"cannot write to {folder}: {cause}", fix, "bad-ledger")


def _read_key(path: Path) -> bytes | None:
    try:
        key = path.read_bytes()
    except OSError:
        return None
    return key if len(key) == KEY_BYTES else None


def _make_key(path: Path) -> bytes:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(path.parent):
        key = _read_key(path)
        if key:
            return key
        if path.exists():  # other ledgers may be sealed with it, so it is never replaced
            raise FileExistsError(path)
        key = os.urandom(KEY_BYTES)
        write_atomically(path, key, mode=0o600)
        return key
