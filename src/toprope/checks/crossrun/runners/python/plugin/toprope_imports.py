"""Noticing that a test runner is imported, and making a corner import its own source."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # importing typing would slow every process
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
    # Every run in a copy sets this. The gate need not read the config yet.
    if not os.environ.get("PYTHONDONTWRITEBYTECODE"):
        return
    plugin = import_own("toprope_plugin")
    if plugin.CONFIG["in_copy"]:
        redirect = _Redirect(plugin.ROOT, plugin.WORK_TREE)
        sys.path[:] = [redirect.mapped(folder) or folder for folder in sys.path]
        sys.meta_path.insert(1, redirect)
    if plugin.CONFIG["in_copy"] and plugin.CONFIG["in_corner"]:
        import_own("toprope_reads").start()
        import_own("toprope_hold").start()
    if plugin.CONFIG["cover"]:
        import_own("toprope_cover").start()


def import_own(name: str) -> Any:
    """Import a module of this folder, whatever the project has done to sys.path meanwhile."""
    sys.path.append(_HERE)
    try:
        return __import__(name)
    finally:
        sys.path.pop()


def _found_after(finder: object, name: str, path: Any) -> ModuleSpec | None:
    """Return what the finders after this one find for a module."""
    position = [id(each) for each in sys.meta_path].index(id(finder))
    for other in sys.meta_path[position + 1 :]:
        if hasattr(other, "find_spec"):
            spec = other.find_spec(name, path)
            if spec:
                return spec
    return None


class _Watcher:
    """A finder that attaches a plugin to each runner as it is imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _PLUGINS:
            return None
        spec = _found_after(self, name, path)
        if not spec:
            return None
        loader: Any = spec.loader
        if getattr(loader, "name", None) != name:  # it may serve other modules too
            return spec
        execute = loader.exec_module

        def execute_and_attach(module: Any) -> None:
            execute(module)
            import_own(_PLUGINS[name]).attach(module)

        loader.exec_module = execute_and_attach
        return spec


class _Redirect:
    """A finder that gives a corner its own modules in place of the work tree's.

    Editable installs, absolute paths and installed copies of the project all lead to those.
    """

    def __init__(self, corner: str, work_tree: str) -> None:
        self._corner = corner
        self._work_tree = work_tree

    def mapped(self, path: str) -> str | None:
        """Return the corner's counterpart of a path in the work tree, outside any environment."""
        real = os.path.realpath(path) + os.sep
        if path.startswith(self._corner) or not real.startswith(self._work_tree + os.sep):
            return None
        standard_library = os.path.realpath(sys.base_prefix) + os.sep + "lib"
        if "site-packages" in real or real.startswith(standard_library) or real == _HERE + os.sep:
            return None
        return (self._corner + real[len(self._work_tree) :]).rstrip(os.sep)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path)
        if not spec or not spec.has_location or not spec.origin:
            return spec
        if spec.origin.startswith(self._corner) and "site-packages" not in spec.origin:
            return spec
        home = os.path.dirname(spec.origin)
        if spec.submodule_search_locations is not None:  # the origin is a package's __init__.py
            home = os.path.dirname(home)
        if "site-packages" not in home:
            mapped = self.mapped(home)
            if not mapped:
                return spec
            own = PathFinder.find_spec(name, [mapped]) or self._same_file(name, spec.origin)
            if not own:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return own
        if path is None and home.endswith("site-packages"):
            folders = [os.path.join(self._corner, folder) for folder in ("src", "lib", "")]
            own = PathFinder.find_spec(name, folders)
            if own and own.has_location and self._was_installed_from_here(name, home):
                return own
        return spec

    def _same_file(self, name: str, origin: str) -> ModuleSpec | None:
        """Find a module by its file. An editable install may rename a package's folder."""
        from importlib.util import spec_from_file_location

        own = self.mapped(origin)
        if own and os.path.exists(own):
            return spec_from_file_location(name, own)
        return None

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
