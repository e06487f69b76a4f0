"""Files that an ignore file hides from a linter, and settings that a linter's own build on."""

import pytest

from tests.repository import policy

BAD = "import os\n"
BASE = {"shop/a b.py": "", "shop/b.py": "", ".gitignore": "*.log\n"}


@pytest.mark.parametrize(
    "file, rule, path",
    [
        (".gitignore", "a b.py", "shop/a b.py"),
        (".gitignore", "shop/", "shop/a b.py"),
        ("shop/.gitignore", "b.py", "shop/b.py"),
        ("shop/.gitignore", "*", "shop/b.py"),
        (".ignore", "new.py", "shop/new.py"),
        ("shop/.ignore", "deep/", "shop/deep/er/new.py"),
        (".git/info/exclude", "shop", "shop/b.py"),
    ],
)
def test_a_hidden_file_goes_to_a_person_only_if_the_linter_fails_on_it(repo, file, rule, path):
    repo.begin(policy("ruff check .") | BASE).write(file, rule)
    repo.write(path, "x = 1\n")
    assert repo.verify().outcome == "ready"
    repo.write(path, BAD)
    reason = repo.verify().reason("harness-changed")
    assert path in reason["subject"]
    assert "import os" in reason["excerpt"]


def test_an_ordinary_addition_costs_no_run(repo, tmp_path):
    counter = tmp_path / "runs"
    linter = tmp_path / "ruff"
    linter.write_text(f"#!/bin/sh\necho run >> '{counter}'\nexec ruff \"$@\"\n")
    linter.chmod(0o755)
    repo.begin(
        policy(f"{linter} check .")
        | BASE
        | {".ignore": "vendor\n", "vendor/a.py": BAD, "notes.txt": ""}
    )
    repo.append(".gitignore", "made/\nnotes.txt\n")
    repo.write("made/a.py", BAD)
    assert repo.verify().outcome == "ready"
    assert counter.read_text() == "run\n"


def test_build_products_beside_a_hidden_file_stay_hidden(repo):
    repo.begin(policy("ruff check .") | BASE).append(".gitignore", "shop/\n")
    repo.write("shop/generated.py", BAD)
    assert repo.verify().outcome == "ready"


def test_a_file_that_the_base_hides_too_is_no_finding(repo):
    repo.write("old.py", BAD)
    repo.git("add", "old.py")
    repo.begin(policy("ruff check .") | {".gitignore": "old.py\n"}).append(".gitignore", "*.log\n")
    assert repo.verify().outcome == "ready"


def test_a_pass_with_a_file_hidden_is_not_carried_over_once_it_is_seen(repo):
    repo.begin(policy("ruff check .", 'inputs = ["shop"]') | BASE).write("shop/b.py", BAD)
    repo.write(".gitignore", "b.py\n")
    assert repo.verify().codes == {"harness-changed"}
    repo.write(".gitignore", BASE[".gitignore"])
    assert repo.verify().codes == {"gate-failed"}


def test_settings_that_the_linters_own_extend_are_its_harness(repo):
    settings = {"pyproject.toml": '[tool.ruff]\nextend = "ci/lint.toml"\n', "ci/lint.toml": ""}
    repo.begin(policy("ruff check .") | BASE | settings).write(
        "ci/lint.toml", 'lint.ignore = ["F401"]\n'
    )
    assert repo.verify().outcome == "ready"
    repo.write("shop/b.py", BAD)
    assert repo.verify().reason("harness-changed")["subject"] == "ci/lint.toml"
