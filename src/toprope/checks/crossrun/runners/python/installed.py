"""The distributions in the folders that a gate's Python used, by the records of their install."""

import base64
import csv
import hashlib
import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from toprope.checks.crossrun.runners.packages import Requirement, mtime_of
from toprope.checks.crossrun.runners.python.manifests import normal_name, requirements_in
from toprope.checks.crossrun.runners.text import text_at

_MODULE_ENDINGS = (".py", ".so", ".pth")
# These change files after pip has recorded them.
_SYSTEM_INSTALLERS = ("conda", "debian", "rpm", "brew")


class Distribution:
    def __init__(self, folder: str, entry: str) -> None:
        name, _, rest = entry.rpartition(".")[0].partition("-")
        self.name = normal_name(name)
        self.version = rest.partition("-")[0]
        self.folder = folder
        self._about = Path(folder, entry)

    @cached_property
    def _record(self) -> str:
        return text_at(self._about / "RECORD")

    def may_have(self, top_names: Iterable[str]) -> bool:
        """Return False if no file of its record begins so. That spares parsing most records."""
        lines = "\n" + self._record.replace('"', "")
        return any(f"\n{name}" in lines for name in top_names)

    @cached_property
    def files(self) -> dict[str, str]:
        """Each of its files, named from its folder, with the hash that the installer recorded."""
        rows = csv.reader(self._record.splitlines())
        files = {row[0]: row[1] for row in rows if len(row) > 1}
        if files:
            return files
        names = text_at(self._about / "top_level.txt").split()
        return {f"{name}/__init__.py": "" for name in names}

    @cached_property
    def top_names(self) -> set[str]:
        paths = [path for path in self.files if path.endswith(_MODULE_ENDINGS)]
        return {re.split(r"[/.]", path)[0] for path in paths} - {""}

    def provides(self, module: str) -> bool:
        """Return True if an import leads into it. A shared namespace, such as google, does not."""
        parts = module.split(".")
        if parts[0] not in self.top_names:
            return False
        places = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        beginnings = [f"{places[-1]}/"]
        for place in places:
            beginnings += [f"{place}.", f"{place}/__init__."]
        return any(path.startswith(tuple(beginnings)) for path in self.files)

    def brings(self, extras: Collection[str]) -> list[Requirement]:
        """Return what these extras add; and all that it needs, if it has no code itself."""
        lines = re.findall(r"(?m)^Requires-Dist:(.*)", text_at(self._about / "METADATA"))
        wanted = set(map(normal_name, extras))
        found = []
        for requirement in requirements_in(lines):
            named = re.findall(r"""extra\s*==\s*["']([^"']+)""", requirement.marker)
            if wanted.intersection(map(normal_name, named)) or not (named or self.top_names):
                found.append(requirement)
        return found

    def edited_among(self, names: Collection[str], base_ns: int) -> list[str]:
        """Return those of these files that are not as installed. Only late ones are read."""
        own = [name for name in self.files if name in names]
        if not own or text_at(self._about / "INSTALLER").strip() in _SYSTEM_INSTALLERS:
            return []
        if not (self._about / "RECORD").is_file():
            return []
        record = (self._about / "RECORD").stat()
        edited = []
        for name in own:
            path = f"{self.folder}/{name}"
            if self.files[name]:
                is_edited = _is_later(path, record) and not self.has_recorded(name)
            else:  # it has no hash, so only the times can tell
                is_edited = record.st_mtime_ns <= base_ns < mtime_of(path)
            if is_edited:
                edited.append(name)
        return edited

    def has_recorded(self, name: str) -> bool:
        algorithm, _, recorded = self.files.get(name, "").partition("=")
        if algorithm not in hashlib.algorithms_guaranteed:
            return False
        digest = hashlib.new(algorithm, Path(self.folder, name).read_bytes()).digest()
        return recorded.rstrip("=") in (
            base64.urlsafe_b64encode(digest).decode().rstrip("="),
            digest.hex(),
        )


def distributions_in(folders: Iterable[str]) -> dict[str, Distribution]:
    """Return each distribution by name. That of the first folder stands, as in an import."""
    found: dict[str, Distribution] = {}
    for folder in filter(os.path.isdir, folders):
        for entry in sorted(os.listdir(folder)):
            if entry.endswith((".dist-info", ".egg-info")):
                distribution = Distribution(folder, entry)
                found.setdefault(distribution.name, distribution)
    return found


def _is_later(path: str, record: os.stat_result) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    # Each new link to a file in uv's cache renews its ctime.
    is_touched = status.st_nlink == 1 and status.st_ctime_ns > record.st_ctime_ns
    return is_touched or status.st_mtime_ns > record.st_mtime_ns
