"""Tells the tracer where each of unittest's tests runs."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from typing import Any

from toprope_state import state_of_test_cases
from toprope_trace import Tracer


class Tracing:
    """One run of a suite. What runs between two tests, such as setUpClass, is their files' need."""

    def __init__(
        self, tracer: Tracer, suite: Any, place_of: Callable[[Any], tuple[str, str]]
    ) -> None:
        """`place_of` returns a test's file, and the key that its result has."""
        self._tracer = tracer
        self._place_of = place_of
        self._needs_of_files: dict[str, set[str]] = {}
        self._needs_of_tests: list[tuple[str, set[str]]] = []
        self._last_file = ""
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
            self._end_gap(self._place_of(test)[0])
            tracer.begin_test()
            return start(test)

        def stop_test(test: Any) -> Any:
            stopped = stop(test)
            if tracer.in_test:  # Python 3.12.1 does not start a test that it skips
                self._end_test(test)
            return stopped

        result.startTest, result.stopTest = start_test, stop_test
        tracer.begin_tests()
        tracer.enter(set())

    def end(self, result: Any) -> None:
        self._end_gap(self._last_file)
        for file, needs in self._needs_of_tests:
            needs |= self._needs_of_files[file]
        result.testsRun += len(self._tracer.carried)  # or the run fails for having no tests

    def _end_test(self, test: Any) -> None:
        file, unit = self._place_of(test)
        needs = {f"W{state_of_test_cases(kind.__module__)}" for kind in type(test).__mro__}
        needs.add(f"W{file}")
        if hasattr(test, "_dt_test"):
            needs.add("W?")
        self._needs_of_tests.append((file, self._tracer.end_test(unit, needs)))
        self._tracer.enter(set())

    def _end_gap(self, next_file: str) -> None:
        needs = self._tracer.needs
        self._tracer.leave()
        for file in (self._last_file, next_file):
            self._needs_of_files.setdefault(file, set()).update(needs)
        self._last_file = next_file
