import shutil
import sys
from pathlib import Path

import pytest

from tests.repository import policy


@pytest.fixture(autouse=True)
def programs(home, tmp_path, monkeypatch):
    """A PATH on which there is no coding agent, whatever this machine has."""
    (folder := tmp_path / "programs").mkdir()
    for name in ("git", "bash", "sh"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", f"{folder}:{Path(sys.executable).parent}")
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def repo(repo):
    return repo.begin(policy())
