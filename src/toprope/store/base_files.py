"""The base's side of a diff: its files as a checkout would write them, not as git stores them."""

import re
from collections.abc import Mapping, Sequence

from toprope.store.checkout import checkout_of
from toprope.store.snapshot import LINK, SUBMODULE, Snapshot
from toprope.system.git import Git
from toprope.system.output import masked
from toprope.values import dataclass

TOO_LARGE = "too large to show"
_LFS_POINTER = rb"(?s)version https://git-lfs.*?\nsize (\d{1,20})\n"


@dataclass(frozen=True)
class BaseFile:
    data: bytes = b""
    problem: str = ""  # why the file was not read


def read_base_files(
    git: Git, snapshot: Snapshot, tree: Mapping[str, str], paths: Sequence[str], most_bytes: int
) -> dict[str, BaseFile]:
    """Return each path's file in `tree`. One that is absent, or a submodule, is empty."""
    files = dict.fromkeys(paths, BaseFile())
    to_check_out = []
    for path in paths:
        if path not in tree or tree[path].startswith(SUBMODULE):
            continue
        mode, blob = tree[path].split()
        stored = git.blobs([blob])[0] or b""
        if _expected_size(stored) > most_bytes:
            files[path] = BaseFile(problem=TOO_LARGE)
        elif mode == LINK:
            files[path] = BaseFile(stored)
        else:
            to_check_out.append(path)
    if not to_check_out:
        return files

    with checkout_of(git, snapshot, tree, to_check_out) as checkout:
        for path in to_check_out:
            written = checkout.folder / path
            if path in checkout.failures:
                why = masked(checkout.failures[path])
                files[path] = BaseFile(problem=f"git cannot check out the base's version ({why})")
            elif written.stat().st_size > most_bytes:
                files[path] = BaseFile(problem=TOO_LARGE)
            else:
                files[path] = BaseFile(written.read_bytes())
    return files


def _expected_size(stored: bytes) -> int:
    """Return a blob's size, or the size that an LFS pointer names, which spares a download."""
    pointer = re.fullmatch(_LFS_POINTER, stored)
    if pointer:
        return int(pointer[1])
    return len(stored)
