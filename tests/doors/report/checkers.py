"""Files that scripts/tools/report-checkers.sh installs."""

import os

import pytest

from tests.manual import CHECKOUT


def checker(name):
    path = CHECKOUT / ".tools/share" / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; see scripts/tools")
    return path.read_text()
