"""Reports each of pytest's tests, and in a corner runs only those that are wanted."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import toprope_failures as failures
import toprope_hold as hold
import toprope_plugin as plugin
from toprope_imports import import_own

F = TypeVar("F")

IN_CORNER = plugin.CONFIG["in_corner"]
_WORST_FIRST = ("cut off", "failed", "expected to fail", "skipped", "passed")
_UNEXPECTED_PASS = ("[XPASS(strict)]", "Unexpected success")
NO_TESTS = 5
_RAN_TO_THE_END = (0, 1, NO_TESTS)
_WILL_RUN_AGAIN = ("rerun", "retried")  # the outcomes of pytest-rerunfailures and pytest-retry


def attach(config_module: Any) -> None:
    """Register with each configuration. Being named in the environment would break nested runs."""
    make = config_module.get_config

    def get_config(*args: Any, **keywords: Any) -> Any:
        config = make(*args, **keywords)
        if os.environ.get(plugin.INSIDE) == "runner" and "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(Selector(), "toprope")
        elif plugin.is_outermost():
            arguments = [str(word) for word in config.invocation_params.args]
            config.pluginmanager.register(Recorder(config, arguments), "toprope")
        else:
            return config
        if plugin.tracer():
            tracing = import_own("toprope_pytest_trace").Tracing(plugin.tracer())
            config.pluginmanager.register(tracing, "toprope-trace")
        return config

    config_module.get_config = get_config


def hook(**options: bool) -> Callable[[F], F]:
    """Mark a hook as `pytest.hookimpl` does, which cannot be imported yet."""

    def mark(function: F) -> F:
        vars(function)["pytest_impl"] = options
        return function

    return mark


def _is_a(node: Any, kind: str) -> bool:
    return any(each.__name__ == kind for each in type(node).__mro__)


def _place_of(item: Any) -> dict[str, Any]:
    """Return a test's file, name and params. Any part of its node id may hold `::`."""
    groups: list[str] = []
    for node in item.listchain()[:-1]:
        if _is_a(node, "FSCollector") or _is_a(node, "Session"):
            groups = []
        elif node.name != "()":  # before pytest 7, a class's instance
            groups.append(node.name)
    title, bracket, params = item.name.partition("[")
    file = _file_of(item) or item.nodeid.partition("::")[0]
    return {"file": file, "name": "::".join([*groups, title]) or file, "params": bracket + params}


def _guessed_place(node_id: str) -> dict[str, Any]:
    """Guess a test's place from its node id, which is all that xdist gives after a crash."""
    path, _, rest = node_id.partition("::")
    name, bracket, params = rest.partition("[")
    params = re.sub(r"\]@[^\]]*$", "]", bracket + params)  # xdist appends "@group"
    return {"file": path, "name": name.partition("@")[0] or path, "params": params}


def _file_of(node: Any) -> str:
    return plugin.in_repository(getattr(node, "path", None) or node.fspath) or ""


def _leads_to_wanted(path: str) -> bool:
    """Return True if a file or folder is to be looked into."""
    # Before pytest 8, a package's `__init__.py` stands for the package.
    if not path or path.endswith("__init__.py") or plugin.is_wanted(path):
        return True
    return any(file.startswith(path + "/") for file in plugin.CONFIG["selection"])


def _is_needed(argument: str) -> bool:
    """Return True if a corner keeps an argument. pytest refuses one in which it finds nothing."""
    path = argument.partition("::")[0]
    return os.path.exists(path) and _leads_to_wanted(plugin.in_repository(path) or "")


def _may_be_left_out(collector: Any) -> bool:
    if _is_a(collector, "Directory"):
        # pytest must find its way to each argument, and --pyargs keeps them all.
        if collector.session.isinitpath(collector.path, with_parents=True):
            return False
    elif not _is_a(collector, "File"):
        return False
    return not _leads_to_wanted(_file_of(collector))


class Selector:
    """Selects tests and annotates their reports. It runs in xdist's workers too."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, ...], int] = {}

    def _place(self, item: Any) -> dict[str, Any]:
        if not hasattr(item, "toprope_place"):
            place = _place_of(item)
            key = tuple(place.values())
            self._counts[key] = self._counts.get(key, 0) + 1
            item.toprope_place = {**place, "ordinal": self._counts[key]}
        return dict(item.toprope_place)

    def pytest_itemcollected(self, item: Any) -> None:
        self._place(item)  # namesakes are numbered before any plugin shuffles them

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        if _may_be_left_out(collector):
            collector.collect = list
        report = (yield).get_result()
        report.toprope = {"file": _file_of(collector)}

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        hold.wait()
        if plugin.CONFIG["selection"] is not None:
            items[:] = filter(self._is_wanted, items)

    def _is_wanted(self, item: Any) -> bool:
        return plugin.is_wanted(_file_of(item), self._place(item)["name"])

    @hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if "PYTEST_XDIST_WORKER" in os.environ:
            os.environ[plugin.INSIDE] = "test"

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo or call.when == "setup":
            report.toprope = self._place(item)
        if call.when == "setup" and getattr(item, "toprope_failed", False):
            report.toprope["retried"] = True  # some plugins never report the try that failed
        if call.excinfo and not report.passed:
            item.toprope_failed = True
            why = failures.describe(call.excinfo.value, call.excinfo.tb, _file_of(item))
            report.toprope.update(why)


class Recorder(Selector):
    """Writes the events. It runs only in the main process."""

    def __init__(self, config: Any, arguments: list[str]) -> None:
        super().__init__()
        self._config = config
        self._events = plugin.Events("pytest", [sys.executable, *_launcher(), *arguments])
        self._open: dict[str, dict[str, Any]] = {}
        self._places: dict[str, dict[str, Any]] = {}
        self._retried: set[str] = set()
        self._finished: set[str] = set()
        self._expected = 0

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        if IN_CORNER and getattr(early_config.known_args_namespace, "cov_source", None):
            early_config.known_args_namespace.cov_source = []
        error = (yield).excinfo
        if error and type(error[1]).__name__ == "ConftestImportFailure":
            message = str(error[1])
            missing = failures.missing_name(message)
            self._events.result(
                id="conftest.py", outcome="failed", message=message, missing=missing
            )
            self._events.end()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        if plugin.GOES_ON:
            config.option.maxfail = 0
        if IN_CORNER:
            _configure_for_corner(config)
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.passed:
            return
        text = str(report.longrepr)
        error_lines = re.findall(r"(?m)^E +(.*)", text) or [text]
        message = "\n".join(error_lines[-3:])[: failures.LONGEST_MESSAGE]
        file = getattr(report, "toprope", {}).get("file", "")
        if file.endswith("__init__.py") and "::" not in report.nodeid:
            file = file.rpartition("/")[0]
        self._events.result(
            id=report.nodeid,
            outcome=report.outcome,
            file=file,
            message=message,
            missing=failures.missing_name(message),
        )

    def pytest_runtest_logreport(self, report: Any) -> None:
        node_id = report.nodeid
        if report.outcome in _WILL_RUN_AGAIN:
            self._retried.add(node_id)
            self._open.pop(node_id, None)
            return
        if report.when == "teardown" and report.passed and node_id not in self._open:
            return  # the end of a try that does not count
        about = dict(getattr(report, "toprope", {}))
        if about.pop("retried", False):
            self._retried.add(node_id)
        for field in ("file", "name", "params", "ordinal"):
            if field in about:
                self._places.setdefault(node_id, {})[field] = about.pop(field)
        test = self._open.setdefault(node_id, {"outcome": "passed"})
        outcome = _outcome(report)
        if _WORST_FIRST.index(outcome) < _WORST_FIRST.index(test["outcome"]):
            test.update(about, outcome=outcome)
        if report.when not in ("setup", "call"):
            self._finish(node_id)

    def _finish(self, node_id: str) -> None:
        test = self._open.pop(node_id)
        place = self._places.get(node_id) or _guessed_place(node_id)
        retried = node_id in self._retried and test["outcome"] == "passed"
        self._finished.add(node_id)
        self._events.result(id=node_id, retried=retried, **place, **test)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> Generator[None, Any, None]:
        yield
        problem = ""
        had_nothing_to_run = IN_CORNER and session.config.option.collectonly
        if exitstatus not in _RAN_TO_THE_END or session.shouldfail or session.shouldstop:
            problem = f"pytest stopped early (exit status {int(exitstatus)})"
        elif len(self._finished) < self._expected and not had_nothing_to_run:
            problem = f"pytest collected {self._expected} tests and ran {len(self._finished)}"
        self._events.end(problem, self._plugins())
        if IN_CORNER and exitstatus == NO_TESTS:
            session.exitstatus = 0  # the wanted tests may be in the command's next run of pytest

    def pytest_collection_finish(self, session: Any) -> None:
        self._expected = len({item.nodeid for item in session.items})

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._expected = len(set(ids))

    def _plugins(self) -> list[str]:
        """Return the repository's files that pytest runs as plugins.

        An installed plugin is left out, since it is the product.
        """
        manager = self._config.pluginmanager
        installed = [id(module) for module, _ in manager.list_plugin_distinfo()]
        files = []
        for module in manager.get_plugins():
            if type(module) is not type(sys) or id(module) in installed:
                continue
            if not module.__file__ or module.__name__.startswith("_pytest"):
                continue
            file = plugin.in_repository(module.__file__)
            if file:
                files.append(file)
        return files


def _configure_for_corner(config: Any) -> None:
    """Have pytest run every wanted test, whatever fails, and do nothing besides."""
    option = config.option
    option.continue_on_collection_errors = True
    option.stepwise = False
    option.lf = False
    option.cov_source = []
    option.tbstyle = "line"
    if plugin.CONFIG["selection"] is not None and getattr(option, "numprocesses", None):
        # Starting workers takes longer than a few tests.
        option.numprocesses = 0
        option.dist = "no"
    if not option.pyargs:
        config.args[:] = [argument for argument in config.args if _is_needed(str(argument))]
        if not config.args:
            option.collectonly = True


def _launcher() -> list[str]:
    """Return how pytest was started. Only `-m pytest` puts the working folder on sys.path."""
    if os.path.basename(sys.argv[0]) in ("pytest", "py.test"):
        return [os.path.abspath(sys.argv[0])]
    return ["-m", "pytest"]


def _outcome(report: Any) -> str:
    if report.failed:
        return _outcome_of_failure(report)
    is_subtest = hasattr(report, "context")
    if not report.skipped or is_subtest:  # a skipped subtest does not skip its test
        return "passed"
    if hasattr(report, "wasxfail"):
        return "expected to fail"
    return "skipped"


def _outcome_of_failure(report: Any) -> str:
    about = getattr(report, "toprope", {})
    message = about.get("message", "")
    has_crashed = report.when not in ("setup", "call", "teardown")
    if has_crashed or message.startswith("Failed: Timeout"):
        return "cut off"
    # A test may fail in the very words that pytest uses, but then from a line of its own.
    if not about.get("expected") and message.startswith("Failed: Unexpected success"):
        return "passed"
    if isinstance(report.longrepr, str) and report.longrepr.startswith(_UNEXPECTED_PASS):
        return "passed"
    return "failed"
