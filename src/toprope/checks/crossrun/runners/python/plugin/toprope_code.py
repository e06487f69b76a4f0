"""Turns the code that ran into needs, and notes the names that each piece of it mentions."""

from __future__ import annotations

import os
import re
from types import CodeType

import toprope_origins as origins

_IS_A_FUNCTION = 1  # CO_OPTIMIZED
_DOTTED_NAME = re.compile(r"[\w.:*]{1,200}")
# The text of a module is read through a cache, so only its first reader would be seen.
_READS_SOURCE = frozenset(["getsource", "getsourcelines", "findsource", "linecache"])
_realpath = os.path.realpath  # tests replace it


class Code:
    def __init__(self) -> None:
        self.words: dict[str, set[str]] = {}  # by need
        self.modules: set[str] = set()  # the paths of those whose own code was seen to run
        self._paths: dict[str, str] = {}
        self._needs: dict[tuple[str, int, str], tuple[str, ...]] = {}

    def path_of(self, filename: str) -> str:
        """Return a file's path as a need names it; empty if it is not the project's code."""
        path = self._paths.get(filename)
        if path is None:
            path = ""
            if origins.origin_of(filename) == origins.PROJECT:
                path = origins.from_root(_realpath(filename))
            self._paths[filename] = path
        return path

    def needs_of(self, ran: list[CodeType], is_import: bool) -> set[str]:
        needs: set[str] = set()
        for code in ran:
            path = self.path_of(code.co_filename)
            if not path:
                continue
            key = (path, code.co_firstlineno, code.co_name)
            if key not in self._needs:
                self._needs[key] = self._first_seen(path, code)
            needs.update(self._needs[key])
            if code.co_name == "<module>" and not is_import:  # as under runpy, or a reload
                needs.add(f"F{_realpath(code.co_filename)}")
        return needs

    def _first_seen(self, path: str, code: CodeType) -> tuple[str, ...]:
        line = code.co_firstlineno
        if code.co_name == "<module>":
            self.modules.add(path)
            line = 0
        need = f"C{path}:{line}"
        words = _words_of(code)
        self.words.setdefault(need, set()).update(words)
        if line and words & _READS_SOURCE:
            return need, "Usource"
        return (need,)


def _words_of(code: CodeType) -> set[str]:
    texts = [code.co_name, *code.co_names]
    words: set[str] = set()
    waiting = list(code.co_consts)
    while waiting:
        constant = waiting.pop()
        if isinstance(constant, str):
            texts.append(constant)
        elif isinstance(constant, (tuple, frozenset)):
            waiting += constant
        elif isinstance(constant, CodeType) and code.co_flags & _IS_A_FUNCTION:
            words |= _words_of(constant)
    for text in filter(_DOTTED_NAME.fullmatch, texts):
        words.update(text.replace(":", ".").split("."))
    return words
