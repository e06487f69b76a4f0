"""Programs that some tests drive. `scripts/test --all` installs what it can into `.tools`."""

import os
import shutil
from pathlib import Path

import pytest


def need(name):
    """Return the program's path.

    Without it the test is skipped, except in CI, where a skip would hide that it never ran.
    """
    return shutil.which(name) or _absent(name)


def need_file(name):
    """The same for a file that is installed into `.tools/share`."""
    path = Path(__file__).parents[1] / ".tools/share" / name
    return path if path.exists() else _absent(name)


def _absent(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{name} is not installed; see scripts/tools"
    )
