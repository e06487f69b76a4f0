"""The change as the cross-run sees it: each file that differs from the base, in both versions."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from toprope.evidence.changes import changed_paths
from toprope.evidence.edits import unified_diff
from toprope.evidence.snapshot import LINK, SUBMODULE, Snapshot
from toprope.system.git import Git
from toprope.values import dataclass

LARGEST_TEXT_BYTES = 8 << 20


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: str = "100644"


# What a corner has in place of the work tree's files; None where it has no such file.
Overlay = Mapping[str, Content | None]


class Change:
    def __init__(self, git: Git, snapshot: Snapshot, base: str) -> None:
        self.git, self.snapshot, self.base, self.root = git, snapshot, base, git.root
        self._old: dict[str, Content | None] = {}
        self._added_lines: dict[str, dict[int, str]] = {}

    @cached_property
    def tree(self) -> dict[str, str]:
        return self.git.tree(self.base) if self.base else {}

    @cached_property
    def paths(self) -> list[str]:
        inside = tuple(f"{folder}/" for folder in self.environments)
        return [path for path in self._differing if not path.startswith(inside)]

    @cached_property
    def _differing(self) -> list[str]:
        return changed_paths(self.git, self.snapshot, self.tree, absent_tests=True)

    @cached_property
    def environments(self) -> list[str]:
        """Installed dependencies that nobody told git to ignore. They are no part of the change."""
        found = (re.match(r"(.+)/pyvenv\.cfg$|((?:.*?/)??node_modules)/", path) for path in self._differing)
        folders = {match[1] or match[2] for match in found if match}
        return sorted(folder for folder in folders if not any(path.startswith(f"{folder}/") for path in self.tree))

    @cached_property
    def ignored(self) -> list[str]:
        """The ignored files; and, ending in a slash, the folders that are ignored whole."""
        listed = self.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        outermost: list[str] = []
        for path in sorted(listed):
            if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
                outermost.append(path)
        return outermost

    def is_submodule(self, path: str) -> bool:
        return any(side.get(path, "").startswith(SUBMODULE) for side in (self.tree, self.snapshot.entries))

    def as_on_base(self, paths: Iterable[str]) -> dict[str, Content | None]:
        paths = [path for path in paths if not self.is_submodule(path)]
        if unread := [path for path in paths if path not in self._old and path in self.tree]:
            for path, data in zip(unread, self.git.blobs([self.tree[path][7:] for path in unread]), strict=True):
                self._old[path] = None if data is None else Content(self._checked_out(path, data), self.tree[path][:6])
        return {path: self._old.get(path) for path in paths}

    def _checked_out(self, path: str, stored: bytes) -> bytes:
        """A file as git would write it: with converted line ends, or the large file that a pointer stands for."""
        converted = b"\r\n" not in stored and b"\r\n" in self._new_bytes(path)[:4096]
        if self.tree[path].startswith(LINK) or not (converted or stored.startswith(b"version https://git-lfs")):
            return stored
        filtered = self.git.maybe("cat-file", "--filters", f"--path={path}", self.tree[path][7:])
        return stored if filtered is None else os.fsencode(filtered) + b"\n" * stored.endswith(b"\n") * converted

    def old_text(self, path: str) -> str:
        if path in self.tree and path not in self._old:  # one question to git serves all
            self.as_on_base([path, *self.paths] if len(self._old) < len(self.paths) < 5000 else [path])
        content = self._old.get(path)
        return _text(content.data) if content else ""

    def new_text(self, path: str) -> str:
        return _text(self._new_bytes(path))

    def _new_bytes(self, path: str) -> bytes:
        file = self.root / path
        return file.read_bytes() if file.is_file() and file.stat().st_size <= LARGEST_TEXT_BYTES else b""

    def added_lines(self, path: str) -> dict[int, str]:
        """The lines of the new version that the base's does not have, by number."""
        if path not in self._added_lines:
            old, new = self.old_text(path).split("\n"), self.new_text(path).split("\n")
            blocks = SequenceMatcher(None, old, new).get_opcodes()
            added = (at for kind, _, _, first, end in blocks if kind != "equal" for at in range(first, end))
            self._added_lines[path] = {at + 1: new[at] for at in added}
        return self._added_lines[path]

    def diff(self, path: str) -> str:
        return unified_diff(path, self.old_text(path), self.new_text(path)) or f"{path} differs from the base"


def _text(data: bytes) -> str:
    if len(data) > LARGEST_TEXT_BYTES or b"\0" in data[:8000]:
        return ""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
