"""Reports each test that unittest's text runner runs, and selects a corner's tests."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import toprope_failures as failures
import toprope_hold as hold
import toprope_plugin as plugin
from toprope_imports import import_own

_OUTCOMES = {
    "addSuccess": "passed",
    "addUnexpectedSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "expected to fail",
}


def attach(unittest: Any) -> None:
    if not hasattr(unittest, "TextTestRunner"):
        return
    recorder = Recorder()
    run = unittest.TextTestRunner.run
    discover = unittest.TestLoader.discover

    def discover_recorded(*args: Any, **keywords: Any) -> Any:
        recorder.begin()  # importing a test module can end the process
        return discover(*args, **keywords)

    def run_recorded(runner: Any, suite: Any) -> Any:
        if recorder.begin():
            return recorder.run(run, runner, suite)
        return run(runner, suite)

    unittest.TextTestRunner.run = run_recorded
    unittest.TestLoader.discover = discover_recorded


class Recorder:
    def __init__(self) -> None:
        self._events: plugin.Events | None = None
        self._running = False
        self._tracing: Any = None
        self._tests: list[Any] = []
        self._ordinals: dict[int, int] = {}
        self._reported: set[tuple[str, int]] = set()
        self._partly_skipped: list[Any] = []

    def begin(self) -> bool:
        """Start a file of events if one is due. Return True if a run now is to be recorded."""
        if not self._events and plugin.is_outermost():
            argv = getattr(sys, "orig_argv", None) or ["", *sys.argv]  # new in Python 3.10
            self._events = plugin.Events("unittest", [sys.executable, *argv[1:]])
        return bool(self._events) and not self._running

    def run(self, run: Any, runner: Any, suite: Any) -> Any:
        assert self._events
        if plugin.GOES_ON:
            runner.failfast = False
        if plugin.CONFIG["in_corner"]:
            hold.wait()
            _keep(suite, _is_wanted)
        self._ordinals = _ordinals(list(_each_test(suite)))
        if plugin.tracer():
            trace = import_own("toprope_unittest_trace")
            self._tracing = trace.Tracing(plugin.tracer(), suite, self._file_and_key)
            _keep(suite, lambda test: not self._tracing.carries(test))
        self._tests = list(_each_test(suite))
        self._reported = set()
        self._partly_skipped = []
        self._running = True
        make_result = runner._makeResult
        runner._makeResult = lambda: self._listening(make_result())
        result = run(runner, suite)
        if self._tracing:
            self._tracing.end(result)
        for test in self._partly_skipped:
            if self._identity(test) not in self._reported:
                self._record(test, "passed", None)
        missed = set(map(self._identity, self._tests)) - self._reported
        problem = ""
        if missed:
            problem = f"unittest stopped before {len(missed)} of its tests"
        self._events.end(problem)
        self._events = None
        self._running = False
        return result

    def _listening(self, result: Any) -> Any:
        """Return a TestResult whose methods also report each outcome."""

        def listener(method: Any, name: str) -> Any:
            def listen(test: Any, *rest: Any) -> Any:
                error = None
                if rest and isinstance(rest[-1], tuple):
                    error = rest[-1]
                if name != "addSubTest" or error:
                    self._record(test, _OUTCOMES[name], error)
                return method(test, *rest)

            return listen

        for name in _OUTCOMES:
            setattr(result, name, listener(getattr(result, name), name))
        if self._tracing:
            self._tracing.follow(result)
        return result

    def _record(self, test: Any, outcome: str, error: Any) -> None:
        assert self._events
        if hasattr(test, "test_case"):  # a skipped subtest does not skip its test
            self._partly_skipped.append(test.test_case)
            return
        for each in self._affected_tests(test):
            identity = self._identity(each)
            self._reported.add(identity)
            file, name = _place(each)
            fields = {"id": file, "outcome": outcome, "file": file, "name": name}
            ordinal = 1
            if name:
                fields["id"], ordinal = identity
            if error and name:
                fields.update(failures.describe(error[1], error[2], file))
            elif error:  # the loader's error holds the whole traceback of the import
                message = str(error[1]).strip().splitlines()[-1]
                fields.update(message=message, missing=failures.missing_name(message))
            self._events.result(ordinal, False, **fields)

    def _affected_tests(self, test: Any) -> list[Any]:
        """Return the tests that an outcome is about: for a class's or module's fixture, all."""
        fixture = re.fullmatch(r"\w+ \((.*)\)", test.id())
        if not fixture or id(test) in self._ordinals:
            return [test]
        tests = []
        for each in self._tests:
            kind = type(each)
            if fixture[1] in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                tests.append(each)
        return tests or [test]

    def _identity(self, test: Any) -> tuple[str, int]:
        return test.id(), self._ordinals.get(id(test), 1)

    def _file_and_key(self, test: Any) -> tuple[str, str]:
        file, name = _place(test)
        _, ordinal = self._identity(test)
        return file, f"{file}::{name}" if ordinal == 1 else f"{file}::{name} #{ordinal}"


def _ordinals(tests: list[Any]) -> dict[int, int]:
    """Return each test object's number among the different tests of the same class and name.

    A class that is found twice, because another module imports it, gives the same tests again.
    An object with attributes of its own, such as a parameter, is a test of its own.
    """
    usual = vars(sys.modules["unittest"].TestCase()).keys()
    namesakes: dict[tuple[str, ...], list[int]] = {}
    ordinals = {}
    for test in tests:
        kind = type(test)
        identity = id(test)
        if vars(test).keys() <= usual:
            identity = id(kind)
        name = getattr(test, "_testMethodName", "")
        if hasattr(test, "_dt_test"):  # a doctest
            name = test.id()
        known = namesakes.setdefault((kind.__module__, kind.__name__, name), [])
        if identity not in known:
            known.append(identity)
        ordinals[id(test)] = known.index(identity) + 1
    return ordinals


def _place(test: Any) -> tuple[str, str]:
    """Return a test's file and name. A module that could not be imported has no name."""
    if type(test).__module__ == "unittest.loader":
        return _file_of_module(test._testMethodName), ""
    if hasattr(test, "_dt_test"):
        return plugin.in_repository(test._dt_test.filename) or "", test.id()
    module = sys.modules.get(type(test).__module__)
    name = f"{type(test).__name__}::{getattr(test, '_testMethodName', test.id())}"
    return plugin.in_repository(getattr(module, "__file__", None)) or "", name


def _file_of_module(module: str) -> str:
    tail = module.replace(".", os.sep)
    candidates = []
    for folder in sys.path:
        candidates += [os.path.join(folder, tail + ".py"), os.path.join(folder, tail)]
    for folder, _, _ in os.walk("."):
        if "site-packages" not in folder:
            candidates.append(os.path.join(folder, tail + ".py"))
    for path in filter(os.path.exists, candidates):
        file = plugin.in_repository(path)
        if file:
            return file
    return ""


def _each_test(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "__iter__"):
        for part in suite:
            yield from _each_test(part)
    elif suite is not None:
        yield suite


def _keep(suite: Any, is_wanted: Callable[[Any], bool]) -> bool:
    """Take the unwanted tests out of a suite. Return False if it is itself such a test."""
    if hasattr(suite, "_tests"):
        suite._tests = [part for part in suite._tests if _keep(part, is_wanted)]
    return hasattr(suite, "__iter__") or is_wanted(suite)


def _is_wanted(test: Any) -> bool:
    file, name = _place(test)
    return not name or plugin.is_wanted(file, name)
