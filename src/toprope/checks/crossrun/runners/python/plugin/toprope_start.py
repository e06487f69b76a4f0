"""Starts the plugins, where the project's coverage does not see them."""

from __future__ import annotations

import os
import sys
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader

TYPE_CHECKING = False  # importing typing would slow every process
if TYPE_CHECKING:
    from types import CodeType

_HERE = os.path.dirname(__file__)


class _UnmeasuredLoader(SourceFileLoader):
    """Loads a plugin under a file name in angle brackets, which coverage.py passes over."""

    def get_code(self, fullname: str) -> CodeType | None:
        code = super().get_code(fullname)
        return code and _renamed(code, f"<{fullname}>")


def _renamed(code: CodeType, name: str) -> CodeType:
    constants = []
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            constant = _renamed(constant, name)
        constants.append(constant)
    return code.replace(co_filename=name, co_consts=tuple(constants))


def _run_the_hidden_one() -> None:
    """Run the sitecustomize that Python would have found without this one."""
    others = []
    for folder in sys.path:
        if not os.path.exists(os.path.join(folder, "toprope_plugin.py")):
            others.append(folder)
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


sys.path_importer_cache[_HERE] = FileFinder(_HERE, (_UnmeasuredLoader, [".py"]))
_reports = os.environ.get("TOPROPE_REPORTS", os.devnull)
if os.path.exists(os.path.join(_reports, "python-config.json")):
    import toprope_imports

    toprope_imports.install()
if os.path.exists(os.path.join(_reports, "python-notes-loads")):
    import toprope_loads

    toprope_loads.start(_reports)
    if "TOPROPE_TRACE" in os.environ:
        import toprope_trace

        toprope_trace.start()
_run_the_hidden_one()
