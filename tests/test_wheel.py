import subprocess
import sys
import zipfile

import pytest

from tests.manual import CHECKOUT
from tests.repository import policy


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout_without_its_dependencies(repo, tmp_path):
    def python(*args):
        subprocess.run([sys.executable, "-m", *args], cwd=CHECKOUT, check=True, capture_output=True)

    def toprope(*args):
        return subprocess.run(
            [tmp_path / "bare/bin/toprope", *args], cwd=repo.root, capture_output=True, text=True
        )

    python("hatchling", "build", "-t", "wheel", "-d", tmp_path)
    python("venv", tmp_path / "bare")
    install = [
        tmp_path / "bare/bin/pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        *tmp_path.glob("*.whl"),
    ]
    subprocess.run(install, check=True, capture_output=True)
    repo.begin(policy(rungs=["diff"]))
    commands = ("verify", "attest --rung diff --note read", "status", "log")
    assert [toprope(*command.split()).returncode for command in commands] == [1, 0, 0, 0]
    assert "without --no-deps" in toprope("mcp").stderr


def test_the_wheel_ships_every_runners_plugin(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    source = CHECKOUT / "src"
    files = source.glob("toprope/checks/crossrun/runners/*/plugin/*.*")
    plugins = {str(file.relative_to(source)) for file in files}
    with zipfile.ZipFile(wheel) as archive:
        assert plugins and plugins <= set(archive.namelist())
