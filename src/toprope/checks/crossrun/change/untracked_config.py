"""Telling whether the harness outside the state has changed: ignored files, and variables."""

import os
from collections.abc import Sequence
from pathlib import Path

from toprope.core.codec import digest
from toprope.store.snapshot import read_file


def untracked_config_digest(root: Path, hidden: Sequence[str]) -> str:
    """Return a digest of the named files and `$VARIABLES` as they are now."""
    if not hidden:
        return ""
    values = []
    for name in hidden:
        if name.startswith("$"):
            values.append(os.environ.get(name[1:]))
        else:
            values.append(repr(read_file(root, name)))
    return digest(values)
