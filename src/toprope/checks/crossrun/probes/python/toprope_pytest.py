"""Reports each of pytest's tests, and in a corner runs only those that are wanted."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import toprope_probe as probe

F = TypeVar("F")

IN_CORNER = probe.ORDERS["in_corner"]
_WORST_FIRST = ("cut off", "failed", "expected to fail", "skipped", "passed")
_RAN_TO_THE_END = (0, 1, 5)


def attach(config_module: Any) -> None:
    """Register the plugin with every configuration. Naming it in the environment would break nested runs."""
    make = config_module.get_config

    def get_config(*args: Any, **keywords: Any) -> Any:
        config = make(*args, **keywords)
        if os.environ.get(probe.INSIDE) == "runner" and "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(Selector(), "toprope")
        elif probe.is_outermost():
            arguments = [str(word) for word in config.invocation_params.args]
            config.pluginmanager.register(Recorder(config, arguments), "toprope")
        return config

    config_module.get_config = get_config


def hook(**options: bool) -> Callable[[F], F]:
    def mark(function: F) -> F:
        vars(function)["pytest_impl"] = options
        return function

    return mark


def _parts(node_id: str) -> tuple[str, str, str]:
    """The path, the name and the parameters in a node id."""
    path, _, rest = node_id.partition("::")
    name, bracket, row = rest.partition("[")
    return path, name.partition("@")[0], re.sub(r"\]@[^\]]*$", "]", bracket + row)  # xdist appends "@group"


def _file_of(node: Any) -> str:
    return probe.in_repository(getattr(node, "path", None) or node.fspath) or ""


def _leads_to_wanted(path: str) -> bool:
    """Whether a file or folder is to be looked into. Before pytest 8, a package's `__init__.py` stands for it."""
    if not path or path.endswith("__init__.py") or probe.is_wanted(path):
        return True
    return any(file.startswith(path + "/") for file in probe.ORDERS["selection"])


class Selector:
    """The part that runs where the tests run: in xdist's workers too."""

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        is_file = any(kind.__name__ == "File" for kind in type(collector).__mro__)
        is_folder = any(kind.__name__ == "Directory" for kind in type(collector).__mro__)
        if (is_file or is_folder) and not _leads_to_wanted(_file_of(collector)):
            collector.collect = list
        report = (yield).get_result()
        report.toprope = {"file": _file_of(collector)}

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if probe.ORDERS["selection"] is not None:
            items[:] = [item for item in items if probe.is_wanted(_file_of(item), _parts(item.nodeid)[1])]

    @hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if "PYTEST_XDIST_WORKER" in os.environ:
            os.environ[probe.INSIDE] = "test"

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo or call.when == "setup":
            report.toprope = {"file": _file_of(item)}
        if call.excinfo and not report.passed:
            report.toprope.update(probe.failure(call.excinfo.value, call.excinfo.tb, report.toprope["file"]))


class Recorder(Selector):
    def __init__(self, config: Any, arguments: list[str]) -> None:
        self._config = config
        self._events = probe.Events("pytest", [sys.executable, *_launcher(), *arguments])
        self._open: dict[str, dict[str, str]] = {}
        self._finished: set[str] = set()
        self._expected = 0
        self._any_broken = False

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        if IN_CORNER and getattr(early_config.known_args_namespace, "cov_source", None):
            early_config.known_args_namespace.cov_source = []
        error = (yield).excinfo
        if error and type(error[1]).__name__ == "ConftestImportFailure":
            said = str(error[1])
            self._events.result(id="conftest.py", seen="failed", message=said, missing=probe.missing_name(said))
            self._events.end()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        if IN_CORNER:
            option = config.option
            option.maxfail, option.continue_on_collection_errors = 0, True
            option.cov_source, option.stepwise, option.lf, option.tbstyle = [], False, False, "line"
            if probe.ORDERS["selection"] is not None and getattr(option, "numprocesses", None):
                option.numprocesses, option.dist = 0, "no"  # starting workers takes longer than a few tests
            there = [arg for arg in config.args if os.path.exists(_parts(str(arg))[0])]
            if not option.pyargs:
                config.args[:] = there
                option.collectonly = option.collectonly or not there
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            said = re.findall(r"(?m)^E +(.*)", str(report.longrepr)) or [str(report.longrepr)]
            message = "\n".join(said[-3:])[: probe.LONGEST_MESSAGE]
            file = getattr(report, "toprope", {}).get("file", "")
            file = file.rpartition("/")[0] if file.endswith("__init__.py") and "::" not in report.nodeid else file
            missing = probe.missing_name(message)
            self._any_broken = self._any_broken or report.failed
            self._events.result(id=report.nodeid, seen=report.outcome, file=file, message=message, missing=missing)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup" or report.nodeid not in self._open:
            self._open[report.nodeid] = {"seen": "passed", "file": ""}
        test, seen = self._open[report.nodeid], _seen(report)
        about = getattr(report, "toprope", {})
        test["file"] = test["file"] or about.get("file", "")
        if _WORST_FIRST.index(seen) < _WORST_FIRST.index(test["seen"]):
            test.update(about, seen=seen)
        if report.when not in ("setup", "call"):
            path, name, row = _parts(report.nodeid)
            test = self._open.pop(report.nodeid)
            test["file"] = test["file"] or path
            self._finished.add(report.nodeid)
            self._events.result(id=report.nodeid, name=name or path, row=row, **test)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> Generator[None, Any, None]:
        yield
        problem = ""
        if exitstatus not in _RAN_TO_THE_END or session.shouldfail or session.shouldstop:
            problem = f"pytest stopped early (exit status {int(exitstatus)})"
        elif len(self._finished) < self._expected and not (IN_CORNER and session.config.option.collectonly):
            problem = f"pytest collected {self._expected} tests and ran {len(self._finished)}"
        self._events.end(problem, self._plugins())

    def pytest_collection_finish(self, session: Any) -> None:
        self._expected = len({item.nodeid for item in session.items})

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._expected = len(set(ids))

    def _plugins(self) -> list[str]:
        """The repository's files that pytest runs as plugins, other than an installed plugin that is the product."""
        manager = self._config.pluginmanager
        installed = [id(plugin) for plugin, _ in manager.list_plugin_distinfo()]
        modules = [each for each in manager.get_plugins() if type(each) is type(sys) and id(each) not in installed]
        files = [each.__file__ for each in modules if each.__file__ and not each.__name__.startswith("_pytest")]
        return [file for file in map(probe.in_repository, files) if file]


def _launcher() -> list[str]:
    """`python -m pytest` puts the working folder on sys.path, and the `pytest` program does not."""
    is_program = os.path.basename(sys.argv[0]) in ("pytest", "py.test")
    return [os.path.abspath(sys.argv[0])] if is_program else ["-m", "pytest"]


def _seen(report: Any) -> str:
    if report.failed:
        said = str(report.longrepr) if isinstance(report.longrepr, str) else ""
        message = getattr(report, "toprope", {}).get("message", "")
        if report.when not in ("setup", "call", "teardown") or message.startswith("Failed: Timeout"):
            return "cut off"
        unexpected_pass = said.startswith(("[XPASS(strict)]", "Unexpected success")) or "Unexpected success" in message
        return "passed" if unexpected_pass else "failed"
    if report.skipped and not hasattr(report, "context"):  # a skipped subtest does not skip its test
        return "expected to fail" if hasattr(report, "wasxfail") else "skipped"
    return "passed"
