"""Harness that is no part of the state: ignored files, and options in the environment."""

import os
from collections.abc import Sequence
from pathlib import Path

from toprope.core.codec import digest
from toprope.store.snapshot import read_file


def untracked_config_digest(root: Path, hidden: Sequence[str]) -> str:
    """Of the named files and `$VARIABLES` as they are now. A cross-run that met others is made again."""
    values = [
        os.environ.get(name[1:]) if name[0] == "$" else repr(read_file(root, name))
        for name in hidden
    ]
    return digest(values) if hidden else ""
