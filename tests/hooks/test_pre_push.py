import shutil
import subprocess

import pytest

from tests.manual import CHECKOUT, blocks
from tests.programs import need
from tests.repository import Repo


@pytest.mark.slow
def test_the_pre_commit_framework_lets_only_a_ready_head_be_pushed(repo, project, tmp_path):
    source = Repo(tmp_path / "toprope")
    for folder in ("bin", "scripts", "src"):
        shutil.copytree(
            CHECKOUT / folder, source.root / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(CHECKOUT / ".pre-commit-hooks.yaml", source.root)
    (config,) = blocks("docs/agents.md", "yaml")
    config = config.replace("URL", str(source.root)).replace("COMMIT", source.commit())
    repo.begin(project | {".pre-commit-config.yaml": config}).git(
        "init", "-q", "--bare", str(tmp_path / "origin")
    )
    subprocess.run([need("pre-commit"), "install"], cwd=repo.root, check=True, capture_output=True)

    def push(revision):
        argv = ["git", "push", tmp_path / "origin", f"{revision}:refs/heads/work"]
        done = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True)
        return done.stdout + done.stderr if done.returncode else "pushed"

    assert push("HEAD") == "pushed"
    repo.write("light", "red")
    red = repo.commit()
    assert "gate-failed tests" in push("HEAD")
    repo.write("light", "green again")
    repo.commit()
    assert "this push is of another commit" in push(red)
    assert push("HEAD") == "pushed"
