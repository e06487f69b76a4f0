"""Programs that some tests drive. `scripts/test --all` installs those that can be installed into `.tools`."""

import os
import shutil

import pytest


def need(name):
    """The program's path. Without it the test is skipped, except in CI, where a skip would hide that it never ran."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see scripts/tools")
    return path
