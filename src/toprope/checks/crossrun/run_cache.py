"""Keeping the corners' results by what they depended on, so that a later turn repeats few runs.

A result depends on the request, the command, its environment, the installed packages and every file
of the corner, the ignored ones too. Where the runner tells what it read, the Python modules and the
prose that it left alone do not count. The base's commit is no part of it.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cache, cached_property, partial

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.matrix import Corner, RunRequest
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.runners.reads import Reads
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.setting import Setting
from toprope.core.codec import canonical, decode, digest
from toprope.core.details import Packages
from toprope.store.folder import CACHES, Store
from toprope.store.packages import are_unchanged
from toprope.system.output import masker
from toprope.system.process import STARTED_BY
from toprope.values import dataclass, replace
from toprope.version import __version__

_PROSE = (".md", ".rst", ".adoc")
_FOUND_WITHOUT_AN_IMPORT = ("conftest.py", "__init__.py")
_INCIDENTAL_VARIABLES = (STARTED_BY, "PWD", "OLDPWD", "SHLVL", "_")


@dataclass(frozen=True)
class _Entry:
    results: tuple[TestResult, ...]
    reads: Reads | None
    files: str  # a digest of those that it depended on
    packages: tuple[Packages, ...]


class RunCache:
    def __init__(self, store: Store, executor: Executor, roles: FileRoles, afresh: bool) -> None:
        self._store = store
        self._executor = executor
        self._roles = roles
        self._afresh = afresh
        self._new: dict[str, _Entry] = {}
        self._are_unchanged = cache(partial(are_unchanged, executor.change.root, store))

    def recall(self, request: RunRequest, setting: Setting) -> tuple[Report, RunRequest | None]:
        """Return the results that are known, and the request for the rest if any is left."""
        if self._afresh:
            return Report(), request
        files = _Files(self._executor, self._roles, setting)
        whole = self._load(request, setting, files)
        if whole:
            return Report.of(whole.results), None
        results: list[TestResult] = []
        unknown = dict(request.selection or {})
        for file, part in _parts(request).items():
            entry = self._load(part, setting, files)
            if entry:
                results += entry.results
                del unknown[file]
        if not results:
            return Report(), request
        if not unknown:
            return Report.of(results), None
        return Report.of(results), replace(request, selection=unknown)

    def note(
        self, request: RunRequest, setting: Setting, report: Report, reads: Reads | None
    ) -> None:
        """Take note of a run that was made, for `save`."""
        if report.problem or report.having(TestOutcome.CUT_OFF):
            return
        if request.corner is Corner.BASELINE and report.having(TestOutcome.FAILED):
            return  # no control shows that a server was not simply down
        files = _Files(self._executor, self._roles, setting)
        results = list(report.results.values())
        parts = _parts(request)
        kept = [(request, results)]
        if reads and parts and all(result.file in parts for result in results):
            kept = []
            for file, part in parts.items():
                kept.append((part, [result for result in results if result.file == file]))
        for part, own in kept:
            entry = _Entry(tuple(own), reads, files.digest(part, reads), self._executor.stamps)
            self._new[self._name(part, setting)] = entry

    def save(self) -> None:
        mask = masker()
        for name, entry in self._new.items():
            texts = [text for result in entry.results for text in (result.key, result.missing)]
            if all(mask(text) == text for text in texts):
                self._store.remember(name, canonical(entry).encode())

    def _load(self, request: RunRequest, setting: Setting, files: "_Files") -> _Entry | None:
        kept = self._store.recall(self._name(request, setting))
        if not kept:
            return None
        entry = decode(_Entry, json.loads(kept))
        if entry.files != files.digest(request, entry.reads):
            return None
        if not all(map(self._are_unchanged, entry.packages)):
            return None
        return entry

    def _name(self, request: RunRequest, setting: Setting) -> str:
        env = {
            name: text for name, text in setting.env.items() if name not in _INCIDENTAL_VARIABLES
        }
        selection = json.dumps(request.selection, default=sorted, sort_keys=True)
        run = [request.corner, request.control_for, request.attempt, bool(request.rewritten)]
        tools = [
            __version__,
            self._roles.runner.name,
            setting.commands,
            self._executor.step_commands,
        ]
        return f"{CACHES}/runs/{digest([tools, env, run, selection])[-24:]}.json"


def _parts(request: RunRequest) -> dict[str, RunRequest]:
    """Return a request for each file, if the tests are not run for the company that they keep."""
    if not request.selection or Corner.WITNESS not in (request.corner, request.control_for):
        return {}
    if request.attempt > 1:
        return {}
    selection = request.selection
    return {file: replace(request, selection={file: names}) for file, names in selection.items()}


class _Files:
    """The files of one corner, each with a text that changes when it does."""

    def __init__(self, executor: Executor, roles: FileRoles, setting: Setting) -> None:
        self._executor = executor
        self._roles = roles
        self._setting = setting

    def digest(self, request: RunRequest, reads: Reads | None) -> str:
        if not reads:
            return _digest_of(self._all | {".git": self._executor.change.snapshot.head})
        counted = {path: self._all.get(path, "") for path in reads.files}
        for folder in reads.folders:
            counted[f"{folder}/"] = " ".join(sorted(self._listings.get(folder, ())))
        selected = tuple(f"{place}/".lstrip("/") for place in request.selection or ())
        for path in self._spared:
            if f"{path}/".startswith(selected):
                counted[path] = self._all[path]
            elif request.selection is None or path.endswith(_PROSE):
                counted.setdefault(path, "present")
        return _digest_of(counted) + self._digest_of_the_rest

    @cached_property
    def _all(self) -> dict[str, str]:
        change = self._executor.change
        files = {path: str(time) for path, time in self._executor.product_times.items()}
        return self._setting.laid_over({**files, **change.entries})

    @cached_property
    def _spared(self) -> set[str]:
        """The files that count only if they were read. Native code may read others unseen."""
        spared = set()
        for path in self._all:
            if path.endswith(".py"):
                may_be_spared = not path.endswith(_FOUND_WITHOUT_AN_IMPORT)
            else:
                may_be_spared = path.endswith(_PROSE) and self._roles.role(path) is Role.SOURCE
            if may_be_spared and not self._roles.is_data(path):
                spared.add(path)
        return spared

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        """The names in each folder that lead to those files."""
        listings: dict[str, set[str]] = {}
        for path in self._spared:
            while path:
                path, _, name = path.rpartition("/")
                listings.setdefault(path, set()).add(name)
        return listings

    @cached_property
    def _digest_of_the_rest(self) -> str:
        return _digest_of({path: self._all[path] for path in self._all.keys() - self._spared})


def _digest_of(files: Mapping[str, str]) -> str:
    listing = "\0".join([f"{files[path]} {path}" for path in sorted(files)])
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
