"""The gates that `init` proposes for Python: the tests, and the checkers that have settings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toprope.checks.crossrun.runners.project import Guess, Project
from toprope.system.process import find_program

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_MYPY_SETTINGS = ("mypy.ini", ".mypy.ini")
_FOLDERS_SEARCHED = (
    "",
    "tests/**/",
    "test/**/",
    "testing/**/",
    "*/tests/**/",
    "*/test/**/",
    "src/*/tests/**/",
)
_RUN_BY_LOCK = {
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
        if self.manager:  # its environment may not exist yet
            return True
        if self.venv:
            return bool(find_program(program, str(self.venv / "bin")))
        return bool(find_program(program))


def propose_gates(project: Project) -> Iterator[Guess]:
    tests = list(islice(_test_files(project), _MOST_TESTS_READ))
    if not tests and not project.has(*_SETTINGS, "setup.py"):
        return
    environment = _environment(project)
    settings = project.text(*_SETTINGS)
    if "[tool.ruff" in settings or project.has("ruff.toml", ".ruff.toml"):
        yield _checker(project, environment, "lint", "ruff check --no-fix .")
    if "[flake8]" in settings or project.has(".flake8"):
        yield _checker(project, environment, "lint", "flake8")
    if "mypy]" in settings or project.has(*_MYPY_SETTINGS):
        yield _checker(project, environment, "types", _mypy_command(project))
    if tests or "pytest" in settings:
        yield _tests(project, environment, tests, settings)


def _test_files(project: Project) -> Iterator[Path]:
    for folder in _FOLDERS_SEARCHED:
        yield from project.folder.glob(f"{folder}test*.py")
        yield from project.folder.glob(f"{folder}*_test.py")


def _environment(project: Project) -> _Environment:
    for lock, run in _RUN_BY_LOCK.items():
        manager = run.split()[0]
        if project.has(lock) and find_program(manager):
            return _Environment(f"{run} python", manager)
    for name in (".venv", "venv", "env"):
        if project.has(f"{name}/bin/python"):
            return _Environment(f"{name}/bin/python", venv=project.folder / name)
    if find_program("python"):
        return _Environment("python")
    return _Environment("python3")


def _lock_text(project: Project) -> str:
    locks = [path for path in project.folder.glob("*.lock") if path.is_file()]
    return "".join(path.read_text(errors="replace") for path in locks)


def _checker(project: Project, environment: _Environment, name: str, command: str) -> Guess:
    tool = command.split()[0]
    off = ""
    if not environment.has(tool):
        off = f"{tool} is not installed"
    elif environment.manager and f'"{tool}"' not in _lock_text(project):
        off = f"{tool} is not among the locked dependencies"
    return Guess(name, tool, f"{environment.python} -m {command}", off=off)


def _mypy_command(project: Project) -> str:
    if re.search(r"(?m)^files\s*=", project.text(*_SETTINGS, *_MYPY_SETTINGS)):
        return "mypy"
    if project.has("src"):
        return "mypy src"
    return "mypy ."


def _tests(project: Project, environment: _Environment, tests: list[Path], settings: str) -> Guess:
    python = environment.python
    if _needs_src_on_path(project, environment):
        python = f"PYTHONPATH=src {python}"
    test_text = project.text(*map(str, tests))
    if project.has("manage.py") and "pytest" not in settings + test_text:
        return Guess("tests", "django", f"{python} manage.py test")

    has_pytest = environment.has("pytest")
    if not has_pytest and re.search(r"\[testenv|\[tool\.tox", settings) and find_program("tox"):
        return Guess("tests", "tox", "tox -e py", project.not_ignored("*.egg-info/"))

    is_for_pytest = re.search(r"(?m)pytest|^def test", f"{settings}\n{test_text}")
    if "TestCase" in test_text and not is_for_pytest:
        is_unlocked = environment.manager and "pytest" not in _lock_text(project)
        if not has_pytest or is_unlocked:
            return Guess("tests", "unittest", f"{python} -m {_unittest_command(project, tests[0])}")

    needs = ""
    if not has_pytest:
        needs = f"{environment.python} -m pip install pytest"
    outputs: tuple[str, ...] = ()
    if environment.manager == "uv":  # it installs the project first
        outputs = project.not_ignored("*.egg-info/")
    return Guess("tests", "pytest", f"{python} -m pytest -q", outputs, needs=needs)


def _unittest_command(project: Project, test: Path) -> str:
    """Return unittest's command. It looks into a folder that is no package only when told to."""
    top = test.relative_to(project.folder).parts[0]
    if top in ("tests", "test", "testing") and not project.has(f"{top}/__init__.py"):
        return f"unittest discover -s {top}"
    return "unittest"


def _needs_src_on_path(project: Project, environment: _Environment) -> bool:
    """Return True if code under src/ would not be imported, or only as an installed copy."""
    if environment.manager or project.has("src/__init__.py"):
        return False
    if not project.has("src/*.py", "src/*/*.py"):
        return False
    if environment.venv:
        for path_file in environment.venv.glob("lib/*/site-packages/*.pth"):
            if str(project.folder) in project.text(str(path_file)):
                return False  # an editable install
    return True
