"""Noticing that a test runner is imported, and making a corner import its own source."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The plugin to attach once each of these has been imported.
_PLUGINS = {
    "_pytest.config": "toprope_pytest",
    "unittest": "toprope_unittest",
    "django.test.runner": "toprope_django",
}
_HERE = os.path.dirname(__file__)


def install() -> None:
    sys.meta_path.insert(0, _Watcher())
    if os.environ.get(
        "PYTHONDONTWRITEBYTECODE"
    ):  # every corner sets it, and a gate need not read its orders yet
        plugin = _own("toprope_plugin")
        if plugin.CONFIG["in_copy"]:
            redirect = _Redirect(plugin.ROOT, plugin.WORK_TREE)
            sys.path[:] = [redirect.mapped(folder) or folder for folder in sys.path]
            sys.meta_path.insert(1, redirect)
        if plugin.CONFIG["cover"]:
            _own("toprope_cover").start()


def _own(name: str) -> Any:
    """A module of the plugin, whatever the project has done to sys.path meanwhile."""
    sys.path.append(_HERE)
    try:
        return __import__(name)
    finally:
        sys.path.pop()


def _found_after(finder: object, name: str, path: Any) -> ModuleSpec | None:
    for other in sys.meta_path[[id(each) for each in sys.meta_path].index(id(finder)) + 1 :]:
        spec = other.find_spec(name, path) if hasattr(other, "find_spec") else None
        if spec:
            return spec
    return None


class _Watcher:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path) if name in _PLUGINS else None
        loader: Any = spec and spec.loader
        if (
            loader and getattr(loader, "name", None) == name
        ):  # a loader that serves this module alone
            execute = loader.exec_module

            def execute_and_attach(module: Any) -> None:
                execute(module)
                _own(_PLUGINS[name]).attach(module)

            loader.exec_module = execute_and_attach
        return spec


class _Redirect:
    """Editable installs, absolute paths and installed copies of the project all lead to the work tree's code."""

    def __init__(self, corner: str, work_tree: str) -> None:
        self._corner, self._work_tree = corner, work_tree

    def mapped(self, path: str) -> str | None:
        """The corner's counterpart of a path in the work tree, other than an environment's."""
        real = os.path.realpath(path) + os.sep
        borrowed = "site-packages" in real or real.startswith(
            os.path.realpath(sys.base_prefix) + os.sep + "lib"
        )
        if (
            borrowed
            or path.startswith(self._corner)
            or not real.startswith(self._work_tree + os.sep)
        ):
            return None
        return (
            None
            if real == _HERE + os.sep
            else (self._corner + real[len(self._work_tree) :]).rstrip(os.sep)
        )

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path)
        if not spec or not spec.has_location or not spec.origin:
            return spec
        if spec.origin.startswith(self._corner) and "site-packages" not in spec.origin:
            return spec
        home = os.path.dirname(spec.origin)
        home = os.path.dirname(home) if spec.submodule_search_locations is not None else home
        mapped = self.mapped(home) if "site-packages" not in home else None
        if mapped:
            own = self._find_in(name, [mapped]) or self._same_file(name, spec.origin)
            if not own:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return own
        if path is None and home.endswith("site-packages"):
            own = self._find_in(
                name, [os.path.join(self._corner, folder) for folder in ("src", "lib", "")]
            )
            if own and own.has_location and self._was_installed_from_here(name, home):
                return own
        return spec

    def _find_in(self, name: str, folders: list[str]) -> ModuleSpec | None:
        return PathFinder.find_spec(name, folders)

    def _same_file(self, name: str, origin: str) -> ModuleSpec | None:
        """An editable install may give a package another name than its folder's."""
        from importlib.util import spec_from_file_location

        own = self.mapped(origin)
        return spec_from_file_location(name, own) if own and os.path.exists(own) else None

    def _was_installed_from_here(self, name: str, site: str) -> bool:
        import json
        from urllib.parse import unquote

        for entry in os.listdir(site):
            try:
                with open(os.path.join(site, entry, "direct_url.json")) as about:
                    url = unquote(json.load(about)["url"])
                with open(os.path.join(site, entry, "RECORD")) as record:
                    has_it = any(line.startswith((f"{name}/", f"{name}.py,")) for line in record)
            except (OSError, ValueError, KeyError):
                continue
            if has_it and (url + "/").startswith(f"file://{self._work_tree}/"):
                return True
        return False
