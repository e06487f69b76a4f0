import json
import os

from tests.manual import blocks, commands
from tests.repository import policy
from tests.reviewing import PASS, changed, settings
from toprope.checks.review.reply import read_review
from toprope.checks.review.settings import load_settings


def test_the_review_pages_examples_work(repo, models):
    table, own = blocks("docs/review.md", "toml")
    changed(repo, table.removeprefix("[review]"))
    settings(own)
    assert load_settings().demands.independent_witness
    models.script(PASS)
    assert [repo.run(*command).code for command in commands("docs/review.md")] == [0] * 5
    assert read_review(blocks("docs/review.md", "json")[0], "")[0] == "fail"


def test_the_solve_pages_examples_work(repo, models, tmp_path, monkeypatch):
    agent = f"#!/bin/sh\necho new > app.txt\necho '{json.dumps({'result': 'done'})}'\n"
    for path in (repo.root / "my-agent.sh", tmp_path / "claude"):
        path.write_text(agent)
        path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    repo.begin(policy("test -e app.txt"))
    models.script(PASS)
    assert [repo.run(*command).code for command in commands("docs/solve.md")] == [0, 0]
    assert (repo.root / "app.txt").exists()
