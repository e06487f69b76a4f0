"""Measures which lines of the changed files this process runs, and writes them as LCOV."""

from __future__ import annotations

import atexit
import os
import sys
import warnings
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from typing import Any

import toprope_plugin as plugin

# Lines that no test could run. No pragma is honoured, since the change could add its own.
_NEVER_RUN = [
    r"^\s*if (typing\.)?TYPE_CHECKING:",
    r"^\s*if __name__ == .__main__.:",
    r"\.\.\.\s*$",
    r"@(\w+\.)?overload",
]


def start() -> None:
    try:
        coverage = _coverage_module()
    except (ImportError, SyntaxError):  # no coverage.py for this Python: the lines stay unmeasured
        return
    files = [os.path.join(plugin.ROOT, path) for path in plugin.CONFIG["cover"]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        measure = coverage.Coverage(data_file=None, config_file=False, include=files)
        measure.set_option("report:exclude_lines", _NEVER_RUN)
        measure.start()
    atexit.register(_finish, measure, files)


def _coverage_module() -> Any:
    """Import the project's coverage.py, or else toprope's own."""
    spec = find_spec("coverage")
    if not spec:
        spec = spec_from_file_location("coverage", plugin.CONFIG["coverage"] or "")
    if not spec or not spec.loader:
        raise ImportError("coverage")
    sys.modules["coverage"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["coverage"])
    return sys.modules["coverage"]


def _finish(measure: Any, files: list[str]) -> None:
    warnings.simplefilter("ignore")
    measure.stop()
    with open(os.path.join(plugin.REPORTS, f"{os.getpid()}.lcov"), "w", encoding="utf-8") as report:
        for file in files:
            try:
                _, statements, _, missing, _ = measure.analysis2(file)
            except Exception:  # not Python that this version can parse: it stays unmeasured
                continue
            missed = set(missing)
            report.write(f"SF:{file}\n")
            for line in statements:
                report.write(f"DA:{line},{int(line not in missed)}\n")
            report.write("end_of_record\n")
