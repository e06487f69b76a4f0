"""Reports each test that unittest's text runner runs, and in a corner runs only those that are wanted."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import toprope_plugin as plugin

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
    run, discover = unittest.TextTestRunner.run, unittest.TestLoader.discover

    def discover_recorded(*args: Any, **keywords: Any) -> Any:
        recorder.begin()  # importing a test module can end the process
        return discover(*args, **keywords)

    def run_recorded(runner: Any, suite: Any) -> Any:
        return recorder.run(run, runner, suite) if recorder.begin() else run(runner, suite)

    unittest.TextTestRunner.run, unittest.TestLoader.discover = run_recorded, discover_recorded


class Recorder:
    def __init__(self) -> None:
        self._events: plugin.Events | None = None
        self._running = False
        self._tests: list[Any] = []
        self._ordinals: dict[int, int] = {}
        self._reported: set[tuple[str, int]] = set()
        self._partly_skipped: list[Any] = []

    def begin(self) -> bool:
        if not self._events and plugin.is_outermost():
            words = getattr(sys, "orig_argv", None) or ["", *sys.argv]
            self._events = plugin.Events("unittest", [sys.executable, *words[1:]])
        return bool(self._events) and not self._running

    def run(self, run: Any, runner: Any, suite: Any) -> Any:
        assert self._events
        if plugin.CONFIG["in_corner"]:
            runner.failfast = False
            _keep_wanted(suite)
        self._tests = list(_each_test(suite))
        self._ordinals = _ordinals(self._tests)
        self._reported, self._partly_skipped, self._running = set(), [], True
        make_result = runner._makeResult
        runner._makeResult = lambda: self._listening(make_result())
        result = run(runner, suite)
        for test in self._partly_skipped:
            if self._identity(test) not in self._reported:
                self._record(test, "passed", None)
        missed = set(map(self._identity, self._tests)) - self._reported
        self._events.end(f"unittest stopped before {len(missed)} of its tests" if missed else "")
        self._events, self._running = None, False
        return result

    def _listening(self, result: Any) -> Any:
        def listener(method: Any, name: str) -> Any:
            def listen(test: Any, *rest: Any) -> Any:
                error = rest[-1] if rest and isinstance(rest[-1], tuple) else None
                if name != "addSubTest" or error:
                    self._record(test, _OUTCOMES[name], error)
                return method(test, *rest)

            return listen

        for name in _OUTCOMES:
            setattr(result, name, listener(getattr(result, name), name))
        return result

    def _record(self, test: Any, outcome: str, error: Any) -> None:
        assert self._events
        if hasattr(test, "test_case"):  # a skipped subtest does not skip its test
            self._partly_skipped.append(test.test_case)
            return
        for each in self._spoken_for(test):
            self._reported.add(self._identity(each))
            file, name = _place(each)
            about = plugin.failure(error[1], error[2], file) if error else {}
            if error and not name:
                said = str(error[1]).strip().splitlines()[-1]
                about = {"message": said, "missing": plugin.missing_name(said)}
            fields = {"id": each.id() if name else file, "file": file, "name": name, **about}
            ordinal = self._identity(each)[1] if name else 1
            self._events.result(ordinal, False, outcome=outcome, **fields)

    def _spoken_for(self, test: Any) -> list[Any]:
        """The tests that an outcome is about: for a class's or module's fixture, all its tests."""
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


def _ordinals(tests: list[Any]) -> dict[int, int]:
    """For each test object, its number among the different tests of the same class and name.

    A class that is found twice, because another module imports it, gives the same tests again.
    An object with attributes of its own, such as a parameter, is a test of its own.
    """
    usual = vars(sys.modules["unittest"].TestCase()).keys()
    namesakes: dict[tuple[str, ...], list[int]] = {}
    ordinals = {}
    for test in tests:
        kind = type(test)
        is_plain = vars(test).keys() <= usual
        identity = id(kind) if is_plain else id(test)
        name = test.id() if hasattr(test, "_dt_test") else getattr(test, "_testMethodName", "")
        known = namesakes.setdefault((kind.__module__, kind.__name__, name), [])
        if identity not in known:
            known.append(identity)
        ordinals[id(test)] = known.index(identity) + 1
    return ordinals


def _place(test: Any) -> tuple[str, str]:
    """A test's file and name. The loader stands in a test with no name for a module that it cannot import."""
    if type(test).__module__ == "unittest.loader":
        tail = test._testMethodName.replace(".", os.sep)
        paths = [os.path.join(folder, tail + end) for folder in sys.path for end in (".py", "")]
        paths += [
            os.path.join(root, tail + ".py")
            for root, _, _ in os.walk(".")
            if "site-packages" not in root
        ]
        return next(
            (
                plugin.in_repository(p) or ""
                for p in paths
                if os.path.exists(p) and plugin.in_repository(p)
            ),
            "",
        ), ""
    if hasattr(test, "_dt_test"):
        return plugin.in_repository(test._dt_test.filename) or "", test.id()
    module = sys.modules.get(type(test).__module__)
    name = f"{type(test).__name__}::{getattr(test, '_testMethodName', test.id())}"
    return plugin.in_repository(getattr(module, "__file__", None)) or "", name


def _each_test(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "__iter__"):
        for part in suite:
            yield from _each_test(part)
    elif suite is not None:
        yield suite


def _keep_wanted(suite: Any) -> bool:
    if hasattr(suite, "_tests"):
        suite._tests = [part for part in suite._tests if _keep_wanted(part)]
    if hasattr(suite, "__iter__"):
        return True
    file, name = _place(suite)
    return not name or plugin.is_wanted(file, name)
