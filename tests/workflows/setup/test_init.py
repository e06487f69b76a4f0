import json
import os
import shutil
import sys

import pytest

from tests import shop
from toprope.store.policy.parse import read_policy
from toprope.workflows.setup.init import policy_text

TEST = {"tests/test_a.py": "def test_a():\n    assert True\n"}
UNITTEST = {"tests/test_a.py": "import unittest\nclass A(unittest.TestCase): ...\n"}


def package(lock="package-lock.json", **scripts):
    return {"package.json": json.dumps({"scripts": scripts}), lock: ""}


@pytest.fixture
def detected(repo, tmp_path, monkeypatch):
    """The policy for some files, on a machine that has only the named programs."""

    def detect(files, programs=""):
        folder = tmp_path / "bin"
        folder.mkdir()
        (folder / "git").symlink_to(shutil.which("git"))
        for name in ["python", *programs.split()]:
            (folder / name).symlink_to(sys.executable)
        monkeypatch.setenv("PATH", str(folder))
        for name, text in files.items():
            repo.write(name, text)
            os.chmod(repo.root / name, 0o755)
        return read_policy({"verification.toml": policy_text(repo.root).encode()}.get).policy

    return detect


@pytest.mark.parametrize(
    "files, programs, expected",
    [
        (TEST, "pytest", {"tests": "python -m pytest -q"}),
        (
            TEST | {"src/a/__init__.py": ""},
            "pytest",
            {"tests": "PYTHONPATH=src python -m pytest -q"},
        ),
        (
            TEST | {".venv/bin/python": "", ".venv/bin/pytest": ""},
            "",
            {"tests": ".venv/bin/python -m pytest -q"},
        ),
        (TEST | {"uv.lock": ""}, "uv", {"tests": "uv run --frozen python -m pytest -q"}),
        (TEST | {"uv.lock": ""}, "pytest", {"tests": "python -m pytest -q"}),
        (TEST | {"poetry.lock": ""}, "poetry", {"tests": "poetry run python -m pytest -q"}),
        (TEST | {"tox.ini": "[testenv]\n"}, "tox", {"tests": "tox -e py"}),
        (UNITTEST, "", {"tests": "python -m unittest discover -s tests"}),
        (UNITTEST | {"manage.py": ""}, "", {"tests": "python manage.py test"}),
        (
            TEST | {"pyproject.toml": "[tool.ruff]\n[tool.mypy]\n"},
            "pytest ruff",
            {"lint": "python -m ruff check --no-fix .", "tests": "python -m pytest -q"},
        ),
        (package(test="jest", lint="eslint ."), "", {"lint": "npm run lint", "tests": "npm test"}),
        (
            package("pnpm-lock.yaml", test="vitest", lint="eslint --fix ."),
            "",
            {"tests": "pnpm test"},
        ),
        (package("yarn.lock", test="jest --watchAll"), "", {"tests": "yarn test --watchAll=false"}),
        (
            package(test='echo "Error: no test specified"') | {"test/a.js": ""},
            "",
            {"tests": "node --test"},
        ),
        ({"Cargo.toml": "[workspace]\n"}, "", {"tests": "cargo test --workspace"}),
        ({"go.mod": "module a\n"}, "", {"lint": "go vet ./...", "tests": "go test ./..."}),
        ({"pom.xml": "", "mvnw": ""}, "", {"tests": "./mvnw -B test"}),
        ({"build.gradle.kts": ""}, "", {"tests": "gradle test"}),
        ({"Makefile": "check:\n\ttrue\n"}, "", {"tests": "make check"}),
        (
            {".pre-commit-config.yaml": "- id: toprope\n"},
            "pre-commit",
            {"pre-commit": "SKIP=toprope pre-commit run --all-files"},
        ),
        (
            TEST | package(test="jest"),
            "pytest",
            {"tests": "python -m pytest -q", "tests-npm": "npm test"},
        ),
        (
            {"web app/package.json": '{"scripts": {"test": "jest"}}'},
            "",
            {"web app-tests": "cd 'web app' && npm test"},
        ),
        (TEST | {"package.json": "[not json"}, "pytest", {"tests": "python -m pytest -q"}),
    ],
)
def test_each_kind_of_project_gets_its_gates(detected, files, programs, expected):
    policy = detected(files, programs)
    assert {name: gate.command for name, gate in policy.gates.local.items()} == expected
    assert policy.required_gates == tuple(expected)


def test_what_a_build_writes_is_declared_unless_git_ignores_it(detected):
    policy = detected({"Cargo.toml": "[package]\n", ".gitignore": "/target\n"})
    assert policy.gates.local["tests"].outputs == ("/Cargo.lock",)


def test_coverage_is_declared_however_deep_the_script_that_writes_it(detected):
    assert detected(package(test="npm run unit", unit="nyc tape")).gates.local["tests"].outputs == (
        "/coverage/",
    )


def test_the_next_steps_name_what_is_missing(repo):
    repo.write("package.json", '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}')
    repo.write(".venv/pyvenv.cfg", "")
    said = repo.run("init").out
    assert "npm" in said.partition("1. ")[2].splitlines()[0] and "add .venv to .gitignore" in said


def test_the_policy_works_as_it_is_and_survives_a_commit(repo):
    repo.begin(
        {name: text for name, text in shop.GREEN.items() if name != "verification.toml"}, "main"
    )
    assert "toprope verify" in repo.run("-C", "shop", "init").out
    repo.commit()
    assert repo.verify().outcome == "ready"
    repo.commit()
    assert repo.status().row("tests")["status"] == "PASS"


@pytest.mark.parametrize(
    "name, text",
    [
        ("verification.toml", ""),
        ("pyproject.toml", '[tool.verification]\njudgment_rungs = ["diff"]\n'),
    ],
)
def test_a_policy_is_never_overwritten_or_shadowed(repo, name, text):
    repo.begin(TEST | {name: text})
    assert repo.run("init").code == 2
    assert repo.git("status", "--porcelain") == ""


def test_an_unknown_project_is_asked_for_its_command(repo):
    assert "--command" in repo.run("init").err
    command = "test \"a\\b\" != '\u00e9\x7f'\ntrue"
    assert repo.run("init", "--command", command).code == 0
    assert repo.workspace().policy.gates.local["tests"].command == command
