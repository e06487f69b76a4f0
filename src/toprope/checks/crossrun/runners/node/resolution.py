"""What decides which file an import finds, and how a module is compiled.

Resolvers and compilers work in native code and behind caches, so this is read from the module.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from toprope.checks.crossrun.incremental.observation import Need, Unseen
from toprope.checks.crossrun.runners.text import text_at

_CODE = r"\.([cm]?[jt]sx?|vue|svelte|astro)$"
_LOADERS = (
    r"\b(?:import|require|(?:import|require)(?:Actual|Mock)|(?:require|import\.meta)\.resolve"
    r"|(?:vi|jest)\s*\.\s*\w*[mM]ock(?:Module|FromModule)?)"
)
_SPECIFIER = rf"""(?:\bfrom|{_LOADERS})\s*(?:<[^\n]*?>)?\(?\s*["'`]([^"'`\n]+)["'`]"""
_FINDS_ANY_FILE = (
    rf"""{_LOADERS}\((?!\s*(?:["'][^"'\n]*["']\s*[,)]|import\())"""  # a computed name
    r"|\b(?:import\.meta\.glob|require\.context)"
    r"""|[mM]ock\(\s*["'][@#~$][^/"']*["']"""  # an alias that says nothing of the file's name
)
_READ_IN_NATIVE_CODE = ("node:sqlite", "node:wasi")
_SETTINGS = ("package.json", "tsconfig.json", "jsconfig.json")
_OTHER_SETTINGS = r'"(?:extends|path)"\s*:\s*(\[[^\]]*\]|"[^"]*")'


def names_of(module: str) -> set[str]:
    """Return the names of the files that might be found for a module, wherever they are."""
    path = re.sub(r"(?<=.)/index(\.\w+)?$", "", module.partition("?")[0].rstrip("/"))
    name = posixpath.basename(path).lstrip("#~")
    if name in ("", ".", ".."):
        return {"index"}
    return {name, posixpath.splitext(name)[0]}


class Resolution:
    def __init__(self, root: str, variants: Sequence[str]) -> None:
        self._root = Path(root)
        self._variants = variants
        self._settings_for = cache(lambda folder: list(self._settings_above(folder)))

    def needs_of(self, path: str) -> Iterator[str]:
        """Yield what else a loaded file needs. `path` is from the root."""
        names = set()
        if path.endswith(".json") and posixpath.basename(path) not in _SETTINGS:
            names = names_of(path)
        elif re.search(_CODE, path):
            names = names_of(path)
            folder = posixpath.dirname(path)
            yield from (f"{Need.FILE}{each}" for each in self._settings_for(folder))
            text = text_at(self._root / path)
            if re.search(_FINDS_ANY_FILE, text):
                yield f"{Need.UNSEEN}{Unseen.NEW_FILES}"
            for module in re.findall(_SPECIFIER, text):
                if module in _READ_IN_NATIVE_CODE:
                    yield f"{Need.UNSEEN}{Unseen.SOURCE}"
                elif module.startswith("."):
                    names |= names_of(posixpath.normpath(posixpath.join(folder, module)))
                else:
                    names |= names_of(module)
        for name in names:
            yield f"{Need.MODULE}{name}"
            yield from (f"{Need.MODULE}{name}.{variant}" for variant in self._variants)

    def _settings_above(self, folder: str) -> Iterator[str]:
        if folder:
            yield from self._settings_for(posixpath.dirname(folder))
        files = [self._root / folder / name for name in _SETTINGS]
        for file in files:  # which grows
            yield str(file).removeprefix(f"{self._root}/")
            if file.name != "package.json":
                files += [other for other in _named_by(file) if other not in files]


def _named_by(tsconfig: Path) -> Iterator[Path]:
    """Yield the files that a tsconfig extends or refers to, also in a package of the workspace."""
    for value in re.findall(_OTHER_SETTINGS, text_at(tsconfig)):
        for name in re.findall(r'"([^"]+)"', value):
            homes = [tsconfig.parent, *(folder / "node_modules" for folder in tsconfig.parents)]
            for home in homes:
                for ending in ("", ".json", "/tsconfig.json"):
                    if os.path.isfile(f"{home}/{name}{ending}"):
                        yield Path(os.path.realpath(f"{home}/{name}{ending}"))
