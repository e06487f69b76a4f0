"""The Ladder's ids of a repository state. They only label its files; toprope's id sees more."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from toprope.store.folder import FOLDER
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.values import dataclass

UNBORN = "unborn"
CLEAN_INDEX = "index:clean"


@dataclass(frozen=True)
class Position:
    """Evidence/3's `target_state.repository`.

    Evidence/2 has no `index_state`, and calls `worktree_state` `state_id`.
    """

    head: str
    index_state: str
    worktree_state: str

    @classmethod
    def clean(cls, head: str) -> "Position":
        return cls(head, CLEAN_INDEX, _named(head.encode()))

    @property
    def dirty(self) -> bool:
        return self.worktree_state != Position.clean(self.head).worktree_state


def position(git: Git) -> Position:
    head = git.commit("HEAD") or UNBORN
    # The last two flags are git's defaults, which its settings must not change.
    flags = (
        "--porcelain=v1",
        "-z",
        "--untracked-files=all",
        "--find-renames",
        "--ignore-submodules=none",
    )
    entries = list(_entries(git.fields("-c", "status.renames=true", "status", *flags)))
    try:
        parts = [
            os.fsencode(status + path) + _content(git.root, path)
            for status, path in entries
            if not _is_ours(path)
        ]
    except OSError as error:
        raise Refusal(
            f"cannot read {error.filename} ({error.strerror}), so the state is unknown"
        ) from error
    staged = head == UNBORN or any(
        status[0] not in " ?" or status[1] == "A" for status, _ in entries
    )
    index = _named(git.raw("ls-files", "--stage", "-z")) if staged else CLEAN_INDEX
    return Position(head, index, _named(head.encode() + b"".join(parts)))


def _entries(fields: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(fields)
    for field in remaining:
        yield field[:2], field[3:]
        if {"R", "C"} & set(field[:2]):
            yield f"{field[:2]}<-", next(remaining)


def _is_ours(path: str) -> bool:
    return path.startswith(f"{FOLDER}/")


def _content(root: Path, path: str) -> bytes:
    full = root / path
    if os.path.islink(full):
        return b"symlink:" + os.fsencode(os.readlink(full))
    if os.path.isdir(full):
        inside = (inner.relative_to(root).as_posix() for inner in _descendants(full))
        return b"".join(os.fsencode(inner) + _content(root, inner) for inner in inside)
    if not os.path.isfile(full):
        return b"absent"
    with full.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _descendants(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _descendants(path)


def _named(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()
