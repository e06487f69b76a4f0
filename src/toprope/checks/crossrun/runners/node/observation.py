"""What each file of JavaScript tests needed, from the logs of plugin/trace/.

A log's entries are needs with absolute paths, and those of `Entry`.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path

from toprope.checks.crossrun.incremental.observation import Need, Observation, Seen, Unseen
from toprope.checks.crossrun.runners.node.resolution import Resolution, names_of
from toprope.core.test_paths import looks_like_test


class Entry(StrEnum):
    OWNER = "@"  # the file of tests that the next entries are about; empty for all
    INTERPRETER = "I"  # only a process of the runner tells it
    INDIVISIBLE = "!"
    NAME = "N"  # of a file that is to run
    CARRIED = "C"  # the name of one that is left out
    MILLISECONDS = "D"
    VARIANT = "X"  # such as `web`, where `cart.web.js` wins over `cart.js`
    NOT_FOUND = "Q"  # a module, as it was asked for
    READ_BY_RUNNER = "R"  # perhaps for one file of tests
    STATUS = "S"
    TREE = "T"  # a file, or a folder with all that it holds
    WRITTEN = "W"


# Node.js, its libraries and the runners read these where no plugin sees it.
_VARIABLES = "BABEL_* CI DEBUG FORCE_COLOR JEST_* LANG LC_* NO_COLOR NODE_* TS_* TSX_* TZ"
_VARIABLES += " UPDATE_SNAPSHOT VITE_* VITEST_*"
_INCLUDES_OTHERS = (".css", ".scss", ".sass", ".less", ".styl", ".pcss")
_OF_NO_INTEREST = r"/(proc|sys|dev)(/|$)"
_MOST_FILES_OF_A_TREE = 2000
_PLUGIN_FOLDER = os.path.realpath(Path(__file__).parent / "plugin")


def observation_in(reports: Path, root: Path) -> Observation | None:
    """Join the logs of a runner and its workers; None if the runner found no file of tests."""
    entries = _entries_by_owner(reports)
    common = entries.pop("", set())
    if not entries and not _subjects(common, Entry.INDIVISIBLE):
        return None
    began_ns = (reports / "node-config.json").stat().st_mtime_ns
    needs = _Needs(os.path.realpath(root), _subjects(common, Entry.VARIANT), began_ns)
    units: dict[str, Seen] = {}
    carried = []
    for file, own in entries.items():
        carried += _subjects(own, Entry.CARRIED)
        names = _subjects(own, Entry.NAME)
        if not names:
            common |= own
        for name in names:
            units[name] = _joined(units.get(name), needs.seen(name, file, own))

    of_single_files = set().union(*entries.values())
    for path in _subjects(common, Entry.READ_BY_RUNNER):
        if f"{Need.FILE}{path}" not in of_single_files or path.endswith(_INCLUDES_OTHERS):
            common.add(f"{Need.FILE}{path}")
    shared = needs.of(common) | {f"{Need.VARIABLE}{name}" for name in _VARIABLES.split()}
    runtime = " ".join(_subjects(common, Entry.INTERPRETER))
    indivisible = min(_subjects(common, Entry.INDIVISIBLE), default="")
    return Observation(shared, units, carried, runtime, indivisible)


def _entries_by_owner(reports: Path) -> dict[str, set[str]]:
    """Return what the runner's processes noted. The gate's other programs keep logs too."""
    families: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for log in reports.glob("*.needs"):
        family = families[log.name.partition("-")[0]]
        owner = ""
        for entry in os.fsdecode(log.read_bytes()).split("\0")[:-1]:
            if entry[0] == Entry.OWNER:
                owner = entry[1:]
            else:
                family[owner].add(entry)
    entries: dict[str, set[str]] = defaultdict(set)
    for family in families.values():
        if _subjects(family[""], Entry.INTERPRETER):
            for owner, own in family.items():
                entries[owner and os.path.realpath(owner)] |= own
    return entries


def _subjects(entries: Iterable[str], kind: str) -> list[str]:
    return sorted(entry[1:] for entry in entries if entry[0] == kind)


def _joined(earlier: Seen | None, seen: Seen) -> Seen:
    if not earlier:
        return seen
    needs, writes = {*earlier.needs, *seen.needs}, {*earlier.writes, *seen.writes}
    return Seen(needs, writes, earlier.seconds + seen.seconds)


class _Needs:
    """Makes needs of entries, with paths from the root."""

    def __init__(self, root: str, variants: list[str], began_ns: int) -> None:
        self._began_ns = began_ns
        self._root = root
        self._resolution = Resolution(root, variants)
        self._real_folder = cache(os.path.realpath)
        self._is_made = cache(self._was_made_by_the_run)
        self._of_entry = cache(lambda entry: frozenset(self._following_from(entry)))

    def of(self, entries: Iterable[str]) -> set[str]:
        return set().union(*map(self._of_entry, entries))

    def seen(self, name: str, file: str, entries: set[str]) -> Seen:
        needs = self.of(entries)
        if f"{Need.FILE}{self._from_root(file)}" not in needs:
            needs.add(f"{Need.ANYTHING}ran where it could not be followed")
        if self._from_root(file) != name:
            needs.add(f"{Need.ANYTHING}is compiled before it runs")
        written = _subjects(entries, Entry.WRITTEN)
        own = tuple(f"{path}/" for path in written)
        for path in filter(self._is_made, _subjects(entries, Need.FILE)):
            if not f"{path}/".startswith(own):  # such as a bundle, whose sources nobody saw
                needs.add(f"{Need.ANYTHING}reads what another part of the run makes")
        writes = {self._from_root(each) for path in written for each in self._spellings(path)}
        milliseconds = sum(map(float, _subjects(entries, Entry.MILLISECONDS)))
        return Seen(needs, writes, milliseconds / 1000)

    def _following_from(self, entry: str) -> Iterator[str]:
        kind, subject = entry[0], entry[1:]
        if kind in (Need.VARIABLE, Need.UNSEEN, Need.ANYTHING):
            yield entry
        elif kind == Entry.NOT_FOUND:
            yield from (f"{Need.MODULE}{name}" for name in names_of(subject))
        elif kind == Entry.WRITTEN:
            yield from self.of(
                f"{Need.EXISTS}{path}" for path in (subject, os.path.dirname(subject))
            )
        elif kind in (Need.FILE, Need.EXISTS, Need.LISTING, Entry.STATUS, Entry.TREE):
            for path in self._spellings(subject):
                yield from self._of_path(kind, path)

    def _of_path(self, kind: str, path: str) -> Iterator[str]:
        if kind == Entry.TREE and os.path.isdir(path):
            yield from self._of_tree(path)
        elif kind == Entry.STATUS and os.path.isdir(path):
            yield f"{Need.EXISTS}{self._from_root(path)}"
        elif kind in (Need.EXISTS, Need.LISTING):
            yield f"{kind}{self._from_root(path)}"
        else:
            yield f"{Need.FILE}{self._from_root(path)}"
            if kind == Need.FILE and path.startswith(f"{self._root}/"):
                yield from self._resolution.needs_of(self._from_root(path))

    def _of_tree(self, top: str) -> Iterator[str]:
        count = 0
        for folder, folders, files in os.walk(top, followlinks=True):
            folders[:] = [name for name in folders if name != "node_modules"]
            count += 1 + len(files)
            if count > _MOST_FILES_OF_A_TREE:
                yield f"{Need.UNSEEN}{Unseen.ALL}"
                return
            yield f"{Need.LISTING}{self._from_root(folder)}"
            for name in files:
                yield f"{Need.FILE}{self._from_root(os.path.join(folder, name))}"

    def _spellings(self, path: str) -> set[str]:
        """Return a path and where it leads; nothing if that is installed, or was scratch."""
        folder, name = os.path.split(path)
        real = os.path.join(self._real_folder(folder), name)
        if os.path.islink(real):
            real = os.path.realpath(real)
        if self._is_installed(real) or real.startswith(_PLUGIN_FOLDER):
            return set()
        if re.match(_OF_NO_INTEREST, path) or self._was_scratch(real):
            return set()
        return {path, real}

    def _is_installed(self, path: str) -> bool:
        """Return True for what the gate's record of packages covers, unlike a fixture's."""
        owner, found, _ = f"{path}/".partition("/node_modules/")
        if not found or not owner.startswith(f"{self._root}/"):
            return bool(found)
        owner = self._from_root(owner)
        return not (looks_like_test(f"{owner}/index.js") or "fixture" in owner)

    def _was_made_by_the_run(self, path: str) -> bool:
        if self._is_installed(path) or re.match(_OF_NO_INTEREST, path):
            return False
        if os.path.isfile(path):
            return os.stat(path).st_mtime_ns > self._began_ns
        return self._was_scratch(path)

    def _was_scratch(self, path: str) -> bool:
        temporary = self._real_folder(tempfile.gettempdir())
        if path.startswith(f"{self._root}/") or not path.startswith(f"{temporary}/"):
            return False
        return not os.path.isdir(os.path.dirname(path))

    def _from_root(self, path: str) -> str:
        if path == self._root:
            return "."
        return path.removeprefix(f"{self._root}/")
