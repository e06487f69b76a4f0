import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.github_server import serving
from tests.model_server import ModelServer
from tests.repository import Repo

NOT_INHERITED = (
    "GIT",
    "GH_",
    "XDG_",
    "PYTEST_ADDOPTS",
    "PYTHON",
    "OPENAI_",
    "ANTHROPIC_",
    "CLAUDE",
    "COPILOT_",
    "GEMINI_CLI_",
    "TOPROPE_",
)
REAL_HOME = Path.home()
TOOLS = Path(__file__).parents[1] / ".tools"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 40)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a home folder of its own, and none of the user's keys or settings."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup")))
    monkeypatch.setenv(
        "PATH",
        os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "bin"), os.environ["PATH"]]),
    )
    monkeypatch.setenv("TOPROPE_DEBUG", "1")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))  # else each test builds Go's library
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # halves the time of each start
    (folder / ".gitconfig").write_text(
        "[user]\nname = dev\nemail = dev@example.com\n[gc]\nauto = 0\n"
    )
    return folder


@pytest.fixture
def installed_plugins(home, monkeypatch):
    """The project's pytest loads the plugins that are installed beside it, such as xdist."""
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "work tree")


@pytest.fixture
def github(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


@pytest.fixture
def models(monkeypatch):
    """A loopback model server, at which both SDKs are pointed."""
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
