"""Tells the tracer where each of pytest's tests and shared fixtures runs, and carries tests."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import toprope_plugin as plugin
import toprope_trace
from toprope_pytest import NO_TESTS, hook
from toprope_state import state_of_test_cases


class Tracing:
    """Runs in the main process, and in each of xdist's workers."""

    def __init__(self, tracer: toprope_trace.Tracer) -> None:
        self._tracer = tracer
        self._fixtures: dict[str, set[str]] = {}  # the needs of those that outlive a test, by name
        tracer.announce()

    @hook(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        option = session.config.option
        measures = getattr(option, "cov_source", None) and not getattr(option, "no_cov", False)
        if measures and _has_floor(session.config):
            self._tracer.indivisible = "it enforces a coverage floor"
            self._tracer.shared.add("Usource")
        finders = session.config.pluginmanager.hook.pytest_collect_file.get_hookimpls()
        modules = [each.function.__module__ for each in finders]
        if getattr(option, "doctestglob", None) or not all(map(_is_built_in, modules)):
            self._tracer.shared.add("Unew prose")

    @hook(trylast=True)
    def pytest_itemcollected(self, item: Any) -> None:
        if _is_a_function(item):
            self._tracer.test_modules.add(_file_of(item))

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: Any, items: list[Any]
    ) -> Generator[None, Any, None]:
        yield
        kept, carried = [], []
        for item in items:
            if self._tracer.carries(_unit_of(item)):
                carried.append(item)
            else:
                kept.append(item)
        if carried:
            config.hook.pytest_deselected(items=carried)
            items[:] = kept

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._tracer.begin_tests()
        self._tracer.begin_test()
        item.toprope_fixtures = list(getattr(item, "fixturenames", ()))
        yield
        needs = {f"W{_file_of(item)}"}
        if not _is_a_function(item):
            needs.add("W?")
        for kind in getattr(getattr(item, "cls", None), "__mro__", ()):
            needs.add(f"W{state_of_test_cases(kind.__module__)}")
        for name in self._fixtures.keys() & item.toprope_fixtures:
            needs |= self._fixtures[name]
        self._tracer.end_test(_unit_of(item), needs)

    @hook(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        request = getattr(item, "_request", None)
        if request and hasattr(item, "toprope_fixtures"):
            item.toprope_fixtures += request.fixturenames  # with those asked for as it ran

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        name = fixturedef.argname
        outer = self._tracer.needs
        needs = self._fixtures.setdefault(name, {f"W{name}"})
        self._tracer.enter(needs)
        outcome = yield
        self._tracer.leave()
        self._tracer.end_fixture()
        outer |= needs  # a fixture that asked for this one as it ran needs the same
        if not outcome.excinfo:
            self._tracer.watch_value(name, outcome.get_result())

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function":
            self._tracer.watch_value(fixturedef.argname, None)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> Generator[None, Any, None]:
        if exitstatus == NO_TESTS and plugin.CONFIG["carried"]:
            session.exitstatus = 0
        self._tracer.end_tests()
        yield
        self._tracer.finish()


def _is_a_function(item: Any) -> bool:
    return hasattr(type(item), "function")


def _has_floor(config: Any) -> bool:
    """Return True if pytest-cov has a floor. It takes that of coverage's settings as its option."""
    options = getattr(config.pluginmanager.get_plugin("_cov"), "options", config.option)
    return bool(config.option.cov_fail_under or options.cov_fail_under)


def _is_built_in(module: str) -> bool:
    return module.startswith("_pytest.")


def _file_of(item: Any) -> str:
    return str(getattr(item, "toprope_place", {}).get("file", ""))


def _unit_of(item: Any) -> str:
    """Return the key that the test's result has."""
    place = getattr(item, "toprope_place", None)
    if not place:  # a plugin made it after the collection
        return f"?{item.nodeid}"
    unit = f"{place['file']}::{place['name']}{place['params']}"
    return unit if place["ordinal"] == 1 else f"{unit} #{place['ordinal']}"
