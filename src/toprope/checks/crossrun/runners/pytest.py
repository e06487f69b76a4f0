"""pytest, also with xdist."""

import re
from collections.abc import Mapping

from toprope.checks.crossrun.runners.python import PythonRunner

_DISPLAY_OPTIONS = r"(-[qvsl]+|-r\w+|--(quiet|verbose|no-header)|(--(color|tb|durations|numprocesses)[= ]|-n ?)\w+|\s)*"


class Pytest(PythonRunner):
    name = "pytest"
    harness = (*PythonRunner.harness, "conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}")
    settings: Mapping[str, tuple[str, ...]] = {
        "pyproject.toml": ("tool.pytest",),
        "setup.cfg": ("tool:pytest",),
        "tox.ini": ("pytest",),
    }
    variables = (*PythonRunner.variables, "PYTEST_ADDOPTS", "PYTEST_PLUGINS")

    def is_harmless(self, variable: str, value: str) -> bool:
        return bool(
            re.fullmatch(_DISPLAY_OPTIONS if variable == "PYTEST_ADDOPTS" else r"\s*", value)
        )


RUNNER = Pytest()
