"""One of an agent's settings files, read and written back in its own encoding."""

import codecs
import os
import stat
from pathlib import Path

from toprope.system.files import MIB, write_atomically
from toprope.values import dataclass

LARGEST = 64 * MIB  # ~/.claude.json holds every project's history
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    text: str  # empty where there is no file
    mark: bytes = b""  # its byte order mark

    @classmethod
    def read(cls, path: Path) -> "SettingsFile":
        """Raises ValueError or OSError."""
        if not path.exists():
            return cls(path, "")
        if not path.is_file() or path.stat().st_size > LARGEST:
            raise ValueError(f"it is not a regular file of at most {LARGEST // MIB} MiB")
        data = path.read_bytes()
        mark = next(mark for mark in _MARKS if data.startswith(mark))
        try:
            return cls(path, data.removeprefix(mark).decode(_MARKS[mark]), mark)
        except UnicodeDecodeError as error:
            raise ValueError("it is not UTF-8 text") from error

    def write(self, text: str) -> None:
        """Write the text, or remove the file if the text is empty.

        A file that is a link, as into a dotfiles repository, stays a link.
        """
        real = Path(os.path.realpath(self.path))
        if not text and not self.path.is_symlink():
            self.path.unlink()
            return
        text = text or ("{}\n" if self.path.suffix == ".json" else "")
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else None
        real.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(
            real, self.mark + text.encode(_MARKS[self.mark]), 0o666 if mode is None else mode
        )
        if mode is not None:
            real.chmod(mode)
