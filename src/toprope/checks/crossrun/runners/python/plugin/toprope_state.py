"""Notices what a test leaves behind in the project's modules and classes, such as a filled cache.

It watches every container that they lead to, by the identity of what it holds. That runs none of
the project's code, and comparing all containers at once takes one call into the garbage collector.
"""

from __future__ import annotations

import builtins
import gc
import operator
import re
import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import _lru_cache_wrapper, partial
from typing import Any

_MOST_REFERENCES = 300_000
_MOST_FOREIGN_STEPS = 2  # how far to follow a library's objects
_UNCHANGING = (tuple, frozenset, types.MethodType, property, staticmethod, classmethod, partial)
_CONTAINERS = (dict, list, set, types.CellType, types.SimpleNamespace, _lru_cache_wrapper)
# Their objects change in every test, or lead to the whole process.
_NOT_WATCHED = re.compile(
    r"builtins|sys|os|logging|warnings|typing|threading|asyncio|_?io|_abc|re|weakref"
    r"|_frozen_importlib.*|importlib|_?pytest|pluggy|hypothesis"
)
_OWN_KEYS = (
    "__builtins__",
    "__warningregistry__",
    "__spec__",
    "__loader__",
    "__slotnames__",
    "tearDown_exceptions",
)
_address = object.__hash__  # id() would raise an audit event for each object
_referents, _same = gc.get_referents, operator.is_


class _Container:
    def __init__(self, value: Any, is_namespace: bool, steps: int) -> None:
        self.value = value
        self.steps = steps  # through a library's objects, since the last of the project's
        self.referents = _referents(value)
        self.names: dict[str, Any] | None = dict(value) if is_namespace else None
        self.holders: dict[int, set[str]] = {}  # by address, with the names it has there
        self.held: set[int] = set()


class Watcher:
    """Any of its methods raises OverflowError once there is too much to watch."""

    def __init__(self, is_own_module: Callable[[object], bool]) -> None:
        self._is_own_module = is_own_module
        self._containers: dict[int, _Container] = {}
        self._restless: set[int] = set()  # those that have changed before are compared one by one
        self._calm: list[Any] | None = None  # the others
        self._calm_referents: list[Any] = []
        self._references = 0
        self._boxes: dict[ContextVar[Any], list[Any]] = {}  # each stands for its variable's value
        self._roots: dict[str, Any] = {}
        self._restless.add(_address(self._roots))
        self._add_root(self._roots, 0)
        self._add_root(vars(builtins), _MOST_FOREIGN_STEPS + 1)

    def watch_module(self, module: object) -> None:
        self._add_root(vars(module), 0)

    def watch_value(self, name: str, value: object) -> None:
        """Watch what a fixture shares between tests, or with None stop that."""
        self._roots[name] = value
        self._refresh(self._containers[_address(self._roots)])

    def changed_names(self) -> set[str]:
        """Return the names that lead to what has changed since the last call."""
        for variable, box in self._boxes.items():
            box[0] = variable.get(None)
        if self._calm is None:
            self._gather_calm()
        if not _are_same(_referents(*self._calm or ()), self._calm_referents):
            self._restless |= {at for at, each in self._containers.items() if _differs(each)}
            self._calm = None
        changed = [self._containers[at] for at in self._restless]
        changed = list(filter(_differs, changed))
        names: set[str] = set()
        for container in changed:
            names |= self._names_of_change(container)
        for container in changed:
            if _address(container.value) in self._containers:
                self._refresh(container)
        return names

    def _gather_calm(self) -> None:
        calm = [each for at, each in self._containers.items() if at not in self._restless]
        self._calm = [each.value for each in calm]
        self._calm_referents = [one for each in calm for one in each.referents]

    def _add_root(self, namespace: dict[str, Any], steps: int) -> None:
        """Watch a namespace for good, and all that it leads to."""
        if _address(namespace) not in self._containers:
            self._link(self._begin(namespace, True, steps))
        self._containers[_address(namespace)].holders[0] = set()

    def _begin(self, value: Any, is_namespace: bool, steps: int) -> _Container:
        container = self._containers[_address(value)] = _Container(value, is_namespace, steps)
        self._references += len(container.referents) + 1
        if self._references > _MOST_REFERENCES:
            raise OverflowError
        if self._calm is not None:
            self._calm.append(value)
            self._calm_referents += container.referents
        return container

    def _link(self, first: _Container) -> None:
        waiting = [first]
        while waiting:
            holder = waiting.pop()
            for name, value in _contents(holder):
                for inner, is_namespace, steps in self._containers_in(value, holder.steps):
                    container = self._containers.get(_address(inner))
                    if not container:
                        container = self._begin(inner, is_namespace, steps)
                        waiting.append(container)
                    container.holders.setdefault(_address(holder.value), set()).add(name)
                    holder.held.add(_address(inner))

    def _refresh(self, container: _Container) -> None:
        """Take in what a container holds now, and let go of what it held."""
        self._references -= len(container.referents)
        container.referents = _referents(container.value)
        self._references += len(container.referents)
        if container.names is not None:
            container.names = dict(container.value)
        before, container.held = container.held, set()
        self._link(container)
        dropped = [(_address(container.value), at) for at in before - container.held]
        while dropped:
            holder, at = dropped.pop()
            inner = self._containers.get(at)
            if inner and inner.holders.pop(holder, None) is not None and not inner.holders:
                del self._containers[at]
                self._references -= len(inner.referents) + 1
                self._restless.discard(at)
                self._calm = None
                dropped += [(at, each) for each in inner.held]

    def _containers_in(self, value: Any, steps: int) -> Iterator[tuple[Any, bool, int]]:
        """Yield the containers that stand for a value, whether each has names, and its steps."""
        kind = type(value)
        if kind in (str, int, float, bytes, bool) or value is None:
            return
        if issubclass(kind, type):
            if self._is_own_module(vars(value).get("__module__")):
                yield _referents(vars(value))[0], True, 0
        elif issubclass(kind, types.ModuleType):
            name = vars(value).get("__name__") if kind is types.ModuleType else "sys"
            if name not in ("sys", "builtins", "warnings") and not self._is_own_module(name):
                yield vars(value), True, _MOST_FOREIGN_STEPS + 1  # only what is set in it
        elif kind in (types.FunctionType, _lru_cache_wrapper):
            yield from self._containers_of_function(value)
        elif issubclass(kind, _UNCHANGING):
            for inner in _referents(value):
                yield from self._containers_in(inner, steps)
        else:
            yield from self._containers_of_object(value, steps)

    def _containers_of_object(self, value: Any, steps: int) -> Iterator[tuple[Any, bool, int]]:
        kind = type(value)
        if kind is ContextVar:
            yield self._boxes.setdefault(value, [value.get(None)]), False, steps
        elif issubclass(kind, _CONTAINERS):
            yield value, False, steps
        elif self._is_own_module(kind.__module__):
            yield value, False, 0
        elif steps < _MOST_FOREIGN_STEPS and not _NOT_WATCHED.fullmatch(_package_of(kind)):
            yield value, False, steps + 1

    def _containers_of_function(self, function: Any) -> Iterator[tuple[Any, bool, int]]:
        if not self._is_own_module(function.__module__):
            return
        if type(function) is _lru_cache_wrapper:
            yield function, False, 0
            return
        parts = (function.__dict__, function.__closure__, function.__defaults__)
        yield from self._containers_in((*parts, function.__kwdefaults__), 0)

    def _names_of_change(self, changed: _Container) -> set[str]:
        keys = [""]
        if changed.names is not None:
            old, new = changed.names, changed.value
            keys = [key for key in {*old, *new} if old.get(key, old) is not new.get(key, old)]
            # Importing a module binds it in its package.
            keys = [key for key in keys if type(new.get(key)) is not types.ModuleType]
            keys = [str(key) for key in keys if key not in _OWN_KEYS]
        elif _was_only_hit(changed):
            return set()

        names: set[str] = set()
        waiting = [(changed, key) for key in keys]
        visited = set()
        while waiting:
            container, name = waiting.pop()
            if name and not name.startswith("__"):
                names.add(_name_in(container, name))
            elif container not in visited:
                visited.add(container)
                for at, known_as in container.holders.items():
                    if at in self._containers:
                        waiting += [(self._containers[at], each) for each in known_as]
        return names


def state_of_test_cases(module: object) -> str:
    """Return the name for what is set in any of a module's classes of tests."""
    return f"{module}.TestCase"


def _name_in(namespace: _Container, name: str) -> str:
    """Return a name, made particular if it is in a class of tests, since those all use the same."""
    names = namespace.value
    if "_class_cleanups" in names:  # unittest gives each TestCase that
        return state_of_test_cases(names.get("__module__"))
    return name


def _contents(container: _Container) -> list[tuple[str, Any]]:
    if container.steps > _MOST_FOREIGN_STEPS:
        return []
    if container.names is None:
        return [("", value) for value in container.referents]
    return [(str(key), value) for key, value in container.names.items() if key not in _OWN_KEYS]


def _package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _are_same(some: list[Any], others: list[Any]) -> bool:
    return len(some) == len(others) and all(map(_same, some, others))


def _differs(container: _Container) -> bool:
    return not _are_same(_referents(container.value), container.referents)


def _was_only_hit(container: _Container) -> bool:
    """Return True for an LRU cache that holds the same in another order."""
    if type(container.value) is not _lru_cache_wrapper:
        return False
    now = _referents(container.value)
    return sorted(map(_address, now)) == sorted(map(_address, container.referents))
