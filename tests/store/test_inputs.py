"""A pass is carried over only while the inputs and the tools' settings are unchanged."""

import subprocess
import sys

import pytest

from tests.repository import policy

GATE = policy("true", 'inputs = ["src"]') | {"src/a": ""}


@pytest.mark.parametrize(
    "path, outcome",
    [
        (".golangci.yml", "not_ready"),
        ("clippy.toml", "not_ready"),
        (".rspec", "not_ready"),
        ("go.sum", "not_ready"),
        ("docs/conftest.py", "not_ready"),
        ("docs/notes.md", "ready"),
    ],
)
def test_a_tools_settings_are_inputs_of_every_gate(repo, path, outcome):
    assert repo.begin(GATE).verify().outcome == "ready"
    repo.write(path, "# new\n")
    assert repo.status().outcome == outcome


def test_a_second_status_imports_neither_the_runners_nor_a_yaml_parser(repo):
    gate = policy("task test", 'inputs = ["src"]')
    repo.begin(gate | {"src/a": "", "Taskfile.yml": "tasks: {test: 'true'}\n"}).status()
    argv = [sys.executable, "-X", "importtime", "-m", "toprope", "status"]
    imported = subprocess.run(argv, cwd=repo.root, capture_output=True, text=True).stderr.split()
    assert "toprope.shell.task_files" in imported
    assert not {"yaml", "toprope.checks.crossrun.runners"} & set(imported)
