"""Choosing the protection that a test runs under."""

import os
import tempfile
from pathlib import Path

import pytest

from toprope.system.isolation.sandbox import Protection, Sandbox

# Whoever runs the tests, this user has no privilege at all.
AS_A_PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def use(protection, monkeypatch):
    """Make toprope use this protection. Where there is none, skip, except in CI."""
    monkeypatch.setenv("TOPROPE_ISOLATION", protection)
    with tempfile.TemporaryDirectory() as folder:
        guarded = Path(folder, "guarded")
        guarded.mkdir()
        scratch = Path(folder, "scratch")
        scratch.mkdir()
        if Sandbox(Protection(protection), (str(guarded),), scratch).works():
            return
    if os.environ.get("CI"):
        pytest.fail(f"this system has no {protection}")
    pytest.skip(f"this system has no {protection}")
