"""Records what each test of an incremental gate needs, for ../observation.py.

What runs outside the tests, or while a module is imported, is shared by all of them.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from operator import methodcaller
from types import CodeType, FrameType, ModuleType
from typing import Any

import toprope_calls
import toprope_plugin as plugin
from toprope_code import Code
from toprope_files import Files
from toprope_state import Watcher, state_of_test_cases
from toprope_unseen import Unseen, needs_of_extensions

# Set for the processes that may be a runner or its workers, and taken away for those of the tests.
WANTED = "TOPROPE_TRACE"
_READ_BY_THE_INTERPRETER = ("PYTHON*", "PYTEST_*", "LC_*", "LANG", "TZ", "LD_*", "DYLD_*")
_BLIND = "Aturns the tracing off"
_RUNNERS_VARIABLES = (b"PYTEST_CURRENT_TEST", b"TOPROPE_", b"COV_CORE_")
_monotonic, _getcwd = time.perf_counter, os.getcwd  # tests replace these

tracer: Tracer | None = None


def start() -> None:
    global tracer
    tracer = Tracer()


class Tracer:
    def __init__(self) -> None:
        self.shared: set[str] = {f"V{name}" for name in _READ_BY_THE_INTERPRETER}
        self.needs = self.shared  # of what runs now
        self.writes: set[str] = set()  # of the test that runs now
        self.in_test = False
        self.indivisible = ""
        self.test_modules: set[str] = set()
        self.carried: list[str] = []
        self._units: dict[str, dict[str, Any]] = {}
        self._suspended: list[set[str]] = []
        self._pid = os.getpid()
        self._thread = threading.get_ident()
        self._began = 0.0
        self._has_ended = False
        self._calls: toprope_calls.Monitor | toprope_calls.Profiler | None = None
        self._code = Code()
        self._files = Files(self)
        self._unseen = Unseen(self)
        self._watcher: Watcher | None = None
        self._watched: set[str] = set()  # or found to be a library's
        self._surroundings: dict[object, object] = {}
        self._imported_by_statement: set[str] = set()
        self._sought: list[str] = []
        self._import_depth = 0
        self._module_count = 0
        self._listen({**self._files.handlers, **self._unseen.handlers, "exec": self._on_exec})
        self._follow_imports()

    def announce(self) -> None:
        """Say that this process is a runner, so that its trace is missed if it is never written."""
        with open(self._file, "w"):
            pass

    def carries(self, unit: str) -> bool:
        """Return True if a test is to be left out, and note that it was."""
        if isinstance(plugin.CONFIG["carried"], list):  # made into a set at its first use
            plugin.CONFIG["carried"] = set(plugin.CONFIG["carried"])
        if self.indivisible or unit not in plugin.CONFIG["carried"]:
            return False
        self.carried.append(unit)
        return True

    def enter(self, needs: set[str]) -> None:
        """Put what is needed from now on into `needs`, until `leave`."""
        self._take_calls()
        self._suspended.append(self.needs)
        self.needs = needs

    def leave(self) -> None:
        self._take_calls()
        self.needs = self._suspended.pop()

    def end_fixture(self) -> None:
        """Pass over what a fixture has set in classes of tests. It does so for any test of them."""
        of_test_cases = state_of_test_cases("")
        self.writes.update(name for name in self._left_behind() if not name.endswith(of_test_cases))

    def begin_test(self) -> None:
        self.enter(self._unseen.at_edge_of_test())
        self.in_test = True
        self._began = _monotonic()

    def end_test(self, unit: str, more: Iterable[str]) -> set[str]:
        """Return the test's needs, which may still be added to."""
        needs = self.needs
        self.leave()
        needs |= self._unseen.at_edge_of_test()
        needs.update(more)
        self.in_test = False
        seen = self._units.setdefault(unit, {"needs": set(), "writes": set(), "seconds": 0.0})
        seen["needs"] |= needs
        seen["writes"] |= self.writes | self._left_behind()
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            self._sought += list(sys.modules.keys() - self._watched)
        if self._watch_new_modules():
            # A thread imported one, or the test loaded it by hand: what it ran then is unknown.
            self.shared.update(need for need in needs if need[0] not in "AW")
        seen["seconds"] += max(_monotonic() - self._began, 0)
        self.writes = set()
        kept: set[str] = seen["needs"]
        return kept

    def begin_tests(self) -> None:
        """Begin to watch the state that the tests share."""
        if self._watcher:
            return
        os.environ.pop(WANTED, None)
        if not self._calls:
            self._calls = toprope_calls.start()
        self._watcher = Watcher(self._is_own_module)
        self._sought += list(sys.modules)
        self._watch_new_modules()
        self._left_behind()

    def end_tests(self) -> None:
        """Stop following calls. What runs from here on does so whichever tests are carried."""
        self._take_calls()
        if self._calls:
            self._calls.stop()
        self._has_ended = True

    def watch_value(self, name: str, value: object) -> None:
        self._ask_watcher(lambda watcher: watcher.watch_value(name, value))

    def finish(self) -> None:
        if os.getpid() != self._pid:
            return
        loadings = self._loadings()
        numbers: dict[str, int] = {}
        kept: dict[str, list[int]] = {}

        def numbered(needs: set[str]) -> list[int]:
            for need in needs - kept.keys():
                lasting = self._files.lasting(need)
                kept[need] = [numbers.setdefault(each, len(numbers)) for each in lasting]
            return [number for need in needs for number in kept[need]]

        units = {}
        for name, seen in self._units.items():
            writes = sorted(filter(None, map(self._files.lasting_write, seen["writes"])))
            units[name] = [numbered(seen["needs"]), writes, seen["seconds"]]
        trace = {
            "shared": numbered(self.shared),
            "needs": list(numbers),
            "units": units,
            "carried": self.carried,
            "runtime": f"{sys.prefix} {sys.version} {sys.flags}",
            "indivisible": self.indivisible,
            "words": {need: list(words) for need, words in self._code.words.items()},
            "modules": loadings,
        }
        with open(self._file, "w") as file:
            file.write(json.dumps(trace))

    @property
    def _file(self) -> str:
        return os.path.join(plugin.REPORTS, f"python-{self._pid}.trace")

    def _take_calls(self) -> None:
        if not self._calls or self._has_ended:
            return
        ran, is_whole = self._calls.take()
        self.needs |= self._code.needs_of(ran, is_import=self.needs is self.shared)
        if not is_whole or threading.get_ident() != self._thread:
            self.needs.add(_BLIND)

    def _listen(self, handlers: dict[str, Callable[..., None]]) -> None:
        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:  # this line runs for every event, even for id()
                try:  # noqa: SIM105
                    handlers[event](sys._getframe(1), *arguments)
                except Exception:  # a bad argument is for the function itself to refuse
                    pass

        sys.addaudithook(on_event)

    def _on_exec(self, frame: FrameType, code: object) -> None:
        """Begin to follow calls with the project's first module, so that no linter pays for it."""
        if not self._calls and isinstance(code, CodeType) and self._code.path_of(code.co_filename):
            self._calls = toprope_calls.start()

    def _follow_imports(self) -> None:
        """Hear where each import begins and ends. Wrapping it would add a frame to its stack."""
        lock: Any = vars(sys.modules["_frozen_importlib"])["_ModuleLockManager"]
        acquire, release = lock.__enter__, lock.__exit__

        def on_enter(manager: Any) -> Any:
            acquired = acquire(manager)
            self._begin_import(manager._name, sys._getframe(1))
            return acquired

        def on_exit(manager: Any, *error: Any) -> Any:
            self._sought.append(manager._name)
            self._end_import()
            return release(manager, *error)

        lock.__enter__, lock.__exit__ = on_enter, on_exit

    def _begin_import(self, name: str, frame: FrameType) -> None:
        self.shared.add("M" + name.replace(".", "/"))
        while frame.f_back and frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            frame = frame.f_back
        if self._code.path_of(frame.f_code.co_filename):
            self._imported_by_statement.add(name)
        if threading.get_ident() == self._thread:
            self._import_depth += 1
            if self._import_depth == 1 and self._suspended:
                self.enter(self.shared)

    def _end_import(self) -> None:
        if threading.get_ident() == self._thread:
            self._import_depth -= 1
            if self._import_depth or not self._watcher:
                return
            if self._suspended:
                self.leave()
            self.needs.update(self._watch_new_modules())

    def _watch_new_modules(self) -> list[str]:
        """Watch the project's modules that were just imported, and return their files as needs."""
        names, self._sought = self._sought, []
        needs = []
        unseen = (sys.modules.keys() & names) - self._watched
        self._watched |= unseen
        for name in filter(self._is_own_module, unseen):
            self._ask_watcher(methodcaller("watch_module", sys.modules[name]))
            needs.append(f"F{_file_of(sys.modules[name])}")
        return needs

    def _ask_watcher(self, question: Callable[[Watcher], Any]) -> Any:
        if not self._watcher or self.indivisible:
            return None
        try:
            return question(self._watcher)
        except Exception:  # too much, too deep, or an object that cannot be looked into
            self.indivisible = "the state that they share cannot be watched"
            return None

    def _is_own_module(self, name: object) -> bool:
        file = _file_of(sys.modules.get(name)) if isinstance(name, str) else ""
        return bool(file and self._code.path_of(file))

    def _left_behind(self) -> set[str]:
        """Return the names of what has changed since the last call."""
        names: set[str] = self._ask_watcher(Watcher.changed_names) or set()
        now: dict[object, object] = dict(getattr(os.environ, "_data", {}))
        now["?"] = (_getcwd() if os.path.isdir(".") else "", *sys.path)
        for key, _ in now.items() ^ self._surroundings.items():
            if not isinstance(key, bytes):
                names.add("?")
            elif not key.startswith(_RUNNERS_VARIABLES):
                names.update([os.fsdecode(key), "*"])
        self._surroundings = now
        return names

    def _loadings(self) -> dict[str, str]:
        """Return how each of the project's modules was loaded, and add what those need."""
        files = {name: _file_of(module) for name, module in list(sys.modules.items())}
        self.shared.update("M" + name.replace(".", "/") for name in files)
        self.shared |= needs_of_extensions(files.values())
        loadings = dict.fromkeys(self._code.modules, "otherwise")
        for name, file in files.items():
            path = file and self._code.path_of(file)
            if path and path not in loadings:  # its code names another file, or it is native
                self.shared.add(f"F{file}")
            elif path and name in self._imported_by_statement:
                loadings[path] = "statement"
        loadings.update(dict.fromkeys(self.test_modules & loadings.keys(), "tests"))
        return loadings


def _file_of(module: object) -> str:
    if not issubclass(type(module), ModuleType):
        return ""
    # Asking a lazy module for anything in the usual way would load it.
    file = ModuleType.__getattribute__(module, "__dict__").get("__file__")
    return os.path.abspath(file) if isinstance(file, str) else ""
