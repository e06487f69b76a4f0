"""Python: pytest, unittest or tox, and the checkers that the project has settings for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toprope.system.process import find_program
from toprope.workflows.setup.detect.project import Guess, Project

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_TEST_FOLDERS = (
    "",
    "tests/**/",
    "test/**/",
    "testing/**/",
    "*/tests/**/",
    "*/test/**/",
    "src/*/tests/**/",
)
_MANAGERS = {
    "uv.lock": "uv run --frozen",
    "poetry.lock": "poetry run",
    "pdm.lock": "pdm run",
    "Pipfile": "pipenv run",
}
_MOST_TESTS_READ = 30


@dataclass(frozen=True)
class _Environment:
    python: str
    manager: str = ""
    venv: Path | None = None

    def has(self, program: str) -> bool:
        """A manager's environment may not exist yet, so it is taken to hold what the project has settings for."""
        return bool(
            self.manager or find_program(program, str(self.venv / "bin") if self.venv else None)
        )


def gates(project: Project) -> Iterator[Guess]:
    patterns = (f"{folder}{name}" for folder in _TEST_FOLDERS for name in ("test*.py", "*_test.py"))
    tests = list(
        islice(
            (path for pattern in patterns for path in project.folder.glob(pattern)),
            _MOST_TESTS_READ,
        )
    )
    if not tests and not project.has(*_SETTINGS, "setup.py"):
        return
    environment, settings = _environment(project), project.text(*_SETTINGS)
    names_files = re.search(
        r"(?m)^files\s*=", f"{settings}\n{project.text('mypy.ini', '.mypy.ini')}"
    )
    checked = "" if names_files else " src" if project.has("src") else " ."
    for name, tool, arguments, files, table in (
        ("lint", "ruff", " check --no-fix .", ("ruff.toml", ".ruff.toml"), "[tool.ruff"),
        ("lint", "flake8", "", (".flake8",), "[flake8]"),
        ("types", "mypy", checked, ("mypy.ini", ".mypy.ini"), "mypy]"),
    ):
        if table in settings or project.has(*files):
            off = "" if environment.has(tool) else f"{tool} is not installed"
            if environment.manager and f'"{tool}"' not in _locked(project):
                off = f"{tool} is not among the locked dependencies"
            yield Guess(name, tool, f"{environment.python} -m {tool}{arguments}", off=off)
    if tests or "pytest" in settings:
        yield _tests(project, environment, tests, settings)


def _environment(project: Project) -> _Environment:
    for lock, runner in _MANAGERS.items():
        if project.has(lock) and find_program(manager := runner.split()[0]):
            return _Environment(f"{runner} python", manager)
    for name in (".venv", "venv", "env"):
        if project.has(f"{name}/bin/python"):
            return _Environment(f"{name}/bin/python", venv=project.folder / name)
    return _Environment("python" if find_program("python") else "python3")


def _locked(project: Project) -> str:
    return "".join(
        path.read_text(errors="replace") for path in project.folder.glob("*.lock") if path.is_file()
    )


def _tests(project: Project, environment: _Environment, tests: list[Path], settings: str) -> Guess:
    python = (
        f"PYTHONPATH=src {environment.python}"
        if _source_is_hidden(project, environment)
        else environment.python
    )
    written = project.text(*map(str, tests))
    if project.has("manage.py") and "pytest" not in settings + written:
        return Guess("tests", "django", f"{python} manage.py test")
    if (
        not environment.has("pytest")
        and re.search(r"\[testenv|\[tool\.tox", settings)
        and find_program("tox")
    ):
        return Guess("tests", "tox", "tox -e py", project.not_ignored("*.egg-info/"))
    only_unittest = "TestCase" in written and not re.search(
        r"(?m)pytest|^def test", f"{settings}\n{written}"
    )
    if only_unittest and (
        not environment.has("pytest") or (environment.manager and "pytest" not in _locked(project))
    ):
        top = tests[0].relative_to(project.folder).parts[0]
        apart = top in ("tests", "test", "testing") and not project.has(f"{top}/__init__.py")
        return Guess(
            "tests", "unittest", f"{python} -m unittest{f' discover -s {top}' if apart else ''}"
        )
    needs = "" if environment.has("pytest") else f"{environment.python} -m pip install pytest"
    outputs = (
        project.not_ignored("*.egg-info/") if environment.manager == "uv" else ()
    )  # it installs the project first
    return Guess("tests", "pytest", f"{python} -m pytest -q", outputs, needs=needs)


def _source_is_hidden(project: Project, environment: _Environment) -> bool:
    """Whether code under src/ would not be imported at all, or only as a copy that was installed earlier."""
    if (
        environment.manager
        or not project.has("src/*.py", "src/*/*.py")
        or project.has("src/__init__.py")
    ):
        return False
    links = environment.venv.glob("lib/*/site-packages/*.pth") if environment.venv else ()
    return not any(str(project.folder) in project.text(str(link)) for link in links)
