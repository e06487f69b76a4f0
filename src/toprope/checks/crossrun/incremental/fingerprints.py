"""What each need outside the Python modules stands at now."""

import hashlib
import os
import re
import stat
from contextlib import suppress

from toprope.checks.crossrun.incremental.observation import Need
from toprope.core.codec import digest
from toprope.core.globs import matcher
from toprope.store.folder import FOLDER
from toprope.store.scan import RUNNER_CACHES
from toprope.store.snapshot import Snapshot
from toprope.system.files import MIB
from toprope.system.process import find_program, project_environment

_LARGEST_HASHED_BYTES = 4 * MIB  # a larger file that git does not list goes by its status
# These differ between an agent's shell and its hooks. They count where a test asks for them.
_OF_THE_SESSION = (
    r"_|PWD|OLDPWD|SHLVL|(TOPROPE|CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|VSCODE|TERM|SSH).*"
)
_ABSENT = "absent"


class Fingerprints:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._environment = project_environment()
        self._is_cache = matcher([*RUNNER_CACHES, FOLDER])

    def of(self, need: str) -> str:
        """Return a text that changes when the need does; empty for a need of another kind."""
        subject = need[1:]
        match need[0]:
            case Need.FILE:
                return self._file(subject)
            case Need.EXISTS:
                return self._kind(subject)
            case Need.LISTING:
                return self._listing(subject)
            case Need.VARIABLE:
                return self._variables(subject)
            case Need.PROGRAM:
                return find_program(subject) or _ABSENT
        return ""

    def _file(self, path: str) -> str:
        entry = self._snapshot.entries.get(path, "")
        if entry.startswith("100"):
            return entry
        file = self._snapshot.root / path
        with suppress(OSError):
            status = file.stat()
            if stat.S_ISDIR(status.st_mode):
                return self._listing(path)
            if not stat.S_ISREG(status.st_mode):
                return "special"
            if status.st_size > _LARGEST_HASHED_BYTES:
                return f"{status.st_size} {status.st_ino} {status.st_ctime_ns}"
            return hashlib.sha256(file.read_bytes()).hexdigest()
        return _ABSENT

    def _kind(self, path: str) -> str:
        with suppress(OSError):
            return str((self._snapshot.root / path).stat().st_mode)
        return _ABSENT

    def _listing(self, folder: str) -> str:
        with suppress(OSError), os.scandir(self._snapshot.root / folder) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries)
            return digest([each for each in names if not self._is_cache(each[0])])
        return _ABSENT

    def _variables(self, pattern: str) -> str:
        if not pattern.endswith("*"):
            return digest(self._environment.get(pattern))
        values = {}
        for name, value in self._environment.items():
            if name.startswith(pattern[:-1]) and not re.fullmatch(_OF_THE_SESSION, name):
                values[name] = value
        return digest(values)
