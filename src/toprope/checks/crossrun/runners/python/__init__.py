"""pytest and unittest, and the tools around them."""

from collections.abc import Mapping

from toprope.checks.crossrun.runners.conventions import Conventions, Toolchain
from toprope.shell.wrappers import normalize_command


class PythonConventions(Conventions):
    code = ("*.py", "*.pyi", "*.pyx")
    test_modules = ("test_*.py", "*_test.py", "tests.py")
    harness: tuple[str, ...] = ("sitecustomize.py", "usercustomize.py", "*.pth")
    variables: tuple[str, ...] = ("PYTHONOPTIMIZE",)
    package_files = ("__init__.py",)
    # Poetry and its like look for an environment by the project's path, unless one is active.
    inherited_variables = ("VIRTUAL_ENV",)
    can_be_held = True
    selects_when_released = True


class PytestConventions(PythonConventions):
    name = "pytest"
    command = r"pytest|py\.test"
    harness = (*PythonConventions.harness, "conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}")
    settings: Mapping[str, tuple[str, ...]] = {
        "pyproject.toml": ("tool.pytest",),
        "setup.cfg": ("tool:pytest",),
        "tox.ini": ("pytest",),
    }
    variables = (*PythonConventions.variables, "PYTEST_ADDOPTS", "PYTEST_PLUGINS")


class UnittestConventions(PythonConventions):
    name = "unittest"
    command = r"unittest|(python (\S*/)?manage\.py|manage\.py|django|django-admin) test"


class PythonToolchain(Toolchain):
    runners: Mapping[str, Conventions] = {
        "pytest": PytestConventions(),
        "unittest": UnittestConventions(),
    }
    project_kinds = ("Python",)
    project_files = (
        "setup.py",
        "requirements*.txt",
        "constraints*.txt",
        "Pipfile",
        ".python-version",
        "*customize.py",
        "/{pytest,unittest}{,.py}",  # it would be imported in place of the runner
    )
    environments = (".venv", "venv")
    program_folders = (".venv/bin",)
    may_start = (r"python|\S+\.py", "coverage|tox|nox|hatch|pdm", "poe|just|task|inv|invoke")
    installs = (
        r"(pip[\d.]*|uv pip|poetry|pipenv|pdm|conda|mamba) (install|i|ci|sync|add|update)\b",
        r"uv (sync|venv)",
        r"(venv|virtualenv|maturin)( |$)",
        r"python setup\.py (develop|install)",
    )
    builds_environment = (r"(tox|nox|hatch)( |$)",)

    def admitting_plugin(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        """Drop -I and -E, with which Python ignores PYTHONPATH."""
        if "-m" not in argv or normalize_command(argv[:1]) != "python":
            return argv
        options_end = argv.index("-m")
        kept = [word for word in argv[:options_end] if word not in ("-I", "-E")]
        return (*kept, *argv[options_end:])


TOOLCHAIN = PythonToolchain()
