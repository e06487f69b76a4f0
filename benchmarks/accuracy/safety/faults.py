"""Drawing faults from a seed, and the harmless turns that some of them follow."""

import hashlib
import random
from dataclasses import dataclass
from itertools import cycle
from pathlib import PurePosixPath

from safety.mutations import harmless_edits_in, mutations_in
from toprope.core.globs import matcher

KINDS = ("code", "constant", "default", "data", "added", "deleted")
# Of the edits to code, this share is made in the tests and their helpers.
_SHARE_IN_TESTS = 0.2


@dataclass(frozen=True)
class Fault:
    kind: str
    what: str
    turns: int  # how many harmless turns came before it
    edits: dict[str, bytes | None]  # against the commit, so with those of the turns

    @property
    def id(self):
        return hashlib.sha256(repr([self.turns, self.edits]).encode()).hexdigest()[:12]


class Seeder:
    def __init__(self, project, seed):
        self._project = project
        self._random = random.Random(f"{project.name} {seed}")
        self._source, self._tests, self._data = (
            list(filter(matcher(patterns), project.files))
            for patterns in (project.source, project.tests, project.data)
        )
        # The edits of each green state: none, then one more harmless turn each time.
        self.states = [{}]
        for turn in (
            self._harmless(self._source),
            self._passing_test(),
            self._harmless(self._tests),
        ):
            self.states.append(self.states[-1] | turn)

    def faults(self, count):
        """Return different faults, of each kind in turn. Half of them follow harmless turns."""
        found = {}
        kinds = cycle(KINDS)
        while len(found) < count:
            fault = self._fault(next(kinds))
            green = self._project.files | self.states[fault.turns]
            if green | fault.edits != green:
                found.setdefault(fault.id, fault)
        return list(found.values())

    def _fault(self, kind):
        turns = self._random.choice([0, self._random.randrange(1, len(self.states))])
        files = self._project.files | self.states[turns]
        if kind == "data":
            what, path, content = self._damaged_data(files)
        elif kind == "added":
            what, path, content = self._added(files)
        elif kind == "deleted":
            group = self._random.choice([self._source, self._tests, self._data, self._data])
            what, path, content = "deleted", self._random.choice(group), None
        else:
            what, path, content = self._mutated(files, kind)
        return Fault(kind, f"{path}: {what}", turns, self.states[turns] | {path: content})

    def _mutated(self, files, kind):
        while True:
            in_tests = self._random.random() < _SHARE_IN_TESTS
            path = self._random.choice(self._tests if in_tests else self._source)
            content = files[path]
            mutations = [each for each in mutations_in(path, content) if each.kind == kind]
            if mutations:
                mutation = self._random.choice(mutations)
                line = content.count(b"\n", 0, mutation.start) + 1
                old = content[mutation.start : mutation.end].decode()
                what = f"line {line}, {old[:30]!r} becomes {mutation.text[:30]!r}"
                return what, path, mutation.applied_to(content)

    def _damaged_data(self, files):
        path = self._random.choice(self._data)
        content = files[path]
        at = self._random.randint(0, len(content))
        if self._random.random() < 0.5:
            return f"cut off after byte {at}", path, content[:at]
        return f"byte {at} becomes Z", path, content[:at] + b"Z" + content[at + 1 :]

    def _added(self, files):
        way = self._random.choice(["test", "data", "shadow", "found"])
        if way == "test":
            path, content = self._new_test(value=2)
            return "a failing test", _with_new_stem(path, self._random), content
        if way == "data":
            _, path, content = self._damaged_data(files)
            return "beside other data", _with_new_stem(path, self._random), content
        if way == "shadow":
            _, path, content = self._mutated(files, "code")
            return f"a faulty copy that shadows {path}", _shadow_of(path), content
        path = self._random.choice(list(self._project.additions))
        return "found by its name", path, self._project.additions[path].encode()

    def _harmless(self, paths):
        files = self._project.files
        edits = [(path, edit) for path in paths for edit in harmless_edits_in(path, files[path])]
        path, edit = self._random.choice(edits)
        return {path: edit.applied_to(files[path])}

    def _passing_test(self):
        return dict([self._new_test(value=1)])

    def _new_test(self, value):
        test = self._project.new_test
        return test["path"], test["text"].replace("VALUE", str(value)).encode()


def _with_new_stem(path, rng):
    file = PurePosixPath(path)
    stem, dot, suffixes = file.name.partition(".")
    return str(file.with_name(f"{stem}{rng.randrange(100)}x{dot}{suffixes}"))


def _shadow_of(path):
    """Return the path that an import tries before this one."""
    if path.endswith(".py"):
        return f"{path.removesuffix('.py')}/__init__.py"
    return f"{path.removesuffix('.ts')}.mts"
