"""Giving a copy a git repository of its own, for tests and builds that ask git."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from toprope.system.git import Git

_SHA256_LENGTH = 64


def make_repository(root: Path, original: Git, head: str) -> None:
    """Make `root` a repository at `head` that only reads the original's objects."""
    own = root / ".git"
    shared = original.root / original.text("rev-parse", "--git-common-dir")
    for folder in ("objects/info", "refs", "info"):
        (own / folder).mkdir(parents=True)
    config = "[core]\n"
    if len(head) == _SHA256_LENGTH:
        config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    (own / "config").write_text(config)
    (own / "HEAD").write_text(f"{head or 'ref: refs/heads/main'}\n")
    (own / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
    tags = original.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own / "packed-refs").write_bytes(tags)
    for name in ("shallow", "info/exclude"):
        with suppress(FileNotFoundError):
            shutil.copyfile(shared / name, own / name)
    if head:
        Git(root).maybe("read-tree", head)
