"""The change as the cross-run sees it: each file that differs from the base, in both versions."""

import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from toprope.core.diff import unified_diff
from toprope.store.changes import changed_paths
from toprope.store.checkout import CheckoutFailed, checkout_of
from toprope.store.snapshot import LINK, SUBMODULE, Snapshot, read_file
from toprope.system.git import Git
from toprope.values import dataclass

LARGEST_TEXT_BYTES = 8 << 20
MOST_FILES_READ_AHEAD = 5000


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: str = "100644"


@dataclass(frozen=True)
class Text:
    """One version of a file as text. That of an absent file is empty."""

    value: str = ""
    problem: str = ""  # why `value` is not exactly what the file says

    @property
    def is_lost(self) -> bool:
        return bool(self.problem) and not self.value


# What a corner has in place of the work tree's files; None where it has no such file.
Overlay = Mapping[str, Content | None]


class Change:
    def __init__(self, git: Git, snapshot: Snapshot, base: str) -> None:
        self.git, self.snapshot, self.base, self.root = git, snapshot, base, git.root
        self._old: dict[str, Content] = {}
        self._failures: dict[str, str] = {}  # why each of these files of the base could not be had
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
        found = (
            re.match(r"(.+)/pyvenv\.cfg$|((?:.*?/)??node_modules)/", path)
            for path in self._differing
        )
        folders = {match[1] or match[2] for match in found if match}
        return sorted(
            folder
            for folder in folders
            if not any(path.startswith(f"{folder}/") for path in self.tree)
        )

    @cached_property
    def ignored(self) -> list[str]:
        """The ignored files; and, ending in a slash, the folders that are ignored whole."""
        listed = self.git.fields(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        outermost: list[str] = []
        for path in sorted(listed):
            if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
                outermost.append(path)
        return outermost

    def is_submodule(self, path: str) -> bool:
        return any(
            side.get(path, "").startswith(SUBMODULE) for side in (self.tree, self.snapshot.entries)
        )

    def as_on_base(self, paths: Iterable[str]) -> dict[str, Content | None]:
        """The base's files as a checkout would write them. Raises `CheckoutFailed` if git cannot."""
        paths = [path for path in paths if not self.is_submodule(path)]
        self._read_base(paths)
        for path in paths:
            if path in self._failures:
                raise CheckoutFailed(
                    f"git cannot check out the base's {path} ({self._failures[path]})"
                )
        return {path: self._old.get(path) for path in paths}

    def _is_unread(self, path: str) -> bool:
        is_known = path in self._old or path in self._failures
        return path in self.tree and not is_known and not self.is_submodule(path)

    def _read_base(self, paths: Iterable[str]) -> None:
        files = []
        for path in filter(self._is_unread, dict.fromkeys(paths)):
            if self.tree[path].startswith(LINK):
                self._old[path] = Content(
                    self.git.raw("cat-file", "blob", self.tree[path][7:]), LINK
                )
            else:
                files.append(path)
        if not files:
            return
        with checkout_of(self.git, self.snapshot, self.tree, files) as checkout:
            self._failures.update(checkout.failures)
            for path in files:
                if path not in checkout.failures:
                    self._old[path] = Content(
                        (checkout.folder / path).read_bytes(), self.tree[path][:6]
                    )

    def read_old(self, path: str) -> Text:
        if self._is_unread(path):
            wanted = [path]
            if len(self._old) < len(self.paths) < MOST_FILES_READ_AHEAD:
                wanted += self.paths  # one question to git serves all
            self._read_base(wanted)
        if path in self._failures:
            return Text(problem=f"git cannot check it out ({self._failures[path]})")
        if path not in self._old:
            return Text()
        return _decoded(self._old[path].data)

    def read_new(self, path: str) -> Text:
        return _decoded(read_file(self.root, path, LARGEST_TEXT_BYTES + 1) or b"")

    def old_text(self, path: str) -> str:
        return self.read_old(path).value

    def new_text(self, path: str) -> str:
        return self.read_new(path).value

    def added_lines(self, path: str) -> dict[int, str]:
        """The lines of the new version that the base's does not have, by number."""
        if path not in self._added_lines:
            old, new = self.old_text(path).split("\n"), self.new_text(path).split("\n")
            blocks = SequenceMatcher(None, old, new).get_opcodes()
            added = (
                at
                for kind, _, _, first, end in blocks
                if kind != "equal"
                for at in range(first, end)
            )
            self._added_lines[path] = {at + 1: new[at] for at in added}
        return self._added_lines[path]

    def diff(self, path: str) -> str:
        return (
            unified_diff(path, self.old_text(path), self.new_text(path))
            or f"{path} differs from the base"
        )


def _decoded(data: bytes) -> Text:
    if len(data) > LARGEST_TEXT_BYTES:
        return Text(problem=f"it is larger than {LARGEST_TEXT_BYTES >> 20} MiB")
    if b"\0" in data[:8000]:
        return Text(problem="it has NUL bytes, so it is binary or not UTF-8")
    data = data.replace(b"\r\n", b"\n")
    try:
        return Text(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return Text(data.decode("utf-8-sig", "replace"), "it is not UTF-8")
