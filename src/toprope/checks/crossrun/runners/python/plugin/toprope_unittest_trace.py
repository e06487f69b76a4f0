"""Tells the tracer where each of unittest's tests runs."""

from __future__ import annotations

import atexit
import unittest
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from toprope_state import state_of_test_cases
from toprope_trace import Tracer


class Tracing:
    """One run of a suite. A fixture of a class or module is a need of each test in its file."""

    def __init__(
        self, tracer: Tracer, suite: Any, place_of: Callable[[Any], tuple[str, str]]
    ) -> None:
        """`place_of` returns a test's file, and the key that its result has."""
        self._tracer = tracer
        self._place_of = place_of
        self._needs_of_files: dict[str, set[str]] = defaultdict(set)
        self._needs_of_tests: list[tuple[str, set[str]]] = []
        self._last = ("", "")
        self._last_class: type | None = None
        tracer.announce()
        atexit.register(tracer.finish)
        if hasattr(suite, "subsuites"):
            tracer.shared.add("Aruns its tests in other processes")

    def carries(self, test: Any) -> bool:
        file, unit = self._place_of(test)
        if not hasattr(test, "_dt_test"):
            self._tracer.test_modules.add(file)
        return self._tracer.carries(unit)

    def follow(self, result: Any) -> None:
        start, stop = result.startTest, result.stopTest
        tracer = self._tracer

        def start_test(test: Any) -> Any:
            self._last = self._place_of(test)
            self._end_gap()
            if type(test) is not self._last_class:
                self._last_class = type(test)
                tracer.end_fixture()
            tracer.begin_test()
            return start(test)

        def stop_test(test: Any) -> Any:
            stopped = stop(test)
            if tracer.in_test:  # Python 3.12.1 does not start a test that it skips
                self._end_test(test)
            return stopped

        result.startTest, result.stopTest = start_test, stop_test
        self._follow_teardowns(result)
        tracer.begin_tests()
        tracer.enter(set())

    def end(self, result: Any) -> None:
        self._end_gap()
        self._tracer.end_tests()
        for file, needs in self._needs_of_tests:
            needs |= self._needs_of_files[file]
        result.testsRun += len(self._tracer.carried)  # or the run fails for having no tests

    def _follow_teardowns(self, own_result: Any) -> None:
        """Have a fixture's teardown go with the test before it, and not with the one after."""
        suite: Any = unittest.TestSuite
        end_class, end_module = suite._tearDownPreviousClass, suite._handleModuleTearDown

        def tear_down_class(suite: Any, test: Any, result: Any) -> None:
            end_class(suite, test, result)
            if result is own_result and type(test) is not result._previousTestClass:
                self._end_teardown()

        def tear_down_module(suite: Any, result: Any) -> None:
            end_module(suite, result)
            if result is own_result:
                self._end_teardown()

        suite._tearDownPreviousClass = tear_down_class
        suite._handleModuleTearDown = tear_down_module

    def _end_teardown(self) -> None:
        file, unit = self._last
        if file:
            self._end_gap()
            self._tracer.end_fixture()
            self._tracer.begin_test()
            self._tracer.end_test(unit, ())
            self._tracer.enter(set())

    def _end_test(self, test: Any) -> None:
        file, unit = self._last
        needs = {f"W{state_of_test_cases(kind.__module__)}" for kind in type(test).__mro__}
        needs.add(f"W{file}")
        if hasattr(test, "_dt_test"):
            needs.add("W?")
        self._needs_of_tests.append((file, self._tracer.end_test(unit, needs)))
        self._tracer.enter(set())

    def _end_gap(self) -> None:
        needs = self._tracer.needs
        self._tracer.leave()
        self._needs_of_files[self._last[0]] |= needs
