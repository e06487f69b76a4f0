"""The trace of a gate: what each test needed when it last ran, kept from one turn to the next.

Every result in it holds for the files that it names as `entries`. Sets of needs are bit masks over
`Trace.needs`, since a suite has thousands of tests and each needs hundreds of functions.
"""

import marshal
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from toprope.checks.crossrun.incremental.observation import ANY_WORD, EVERYONES_STATE, Need
from toprope.core.codec import digest
from toprope.store.folder import CACHES, Store
from toprope.version import __version__

# Raise this when needs are observed or stored differently, so that no older trace is recalled.
_FORMAT = 1
_NAMED_BY_SUBJECT = (Need.WORD, Need.FILE, Need.EXISTS, Need.LISTING, Need.VARIABLE)
EVERY_NEED = -1


class Unit(NamedTuple):
    """A test, or a file of tests where the runner can leave out no less."""

    needs: int
    writes: tuple[str, ...]
    seconds: float
    results: tuple[dict[str, Any], ...]  # encoded; none if it has to run again


class Module(NamedTuple):
    loading: str  # a `Loading`
    outline: tuple[Any, ...] | None  # the fields of its `Outline`


class Trace:
    def __init__(self) -> None:
        self.entries: dict[str, str] = {}  # as in `Snapshot`
        self.needs: list[str] = []
        self.fingerprints: dict[str, str] = {}
        self.words: dict[str, set[str]] = {}  # that each function mentions, by its need
        self.shared = 0
        self.units: dict[str, Unit] = {}
        self.modules: dict[str, Module] = {}
        self.runtime = ""
        self.indivisible = ""
        self.installed: set[str] = set()  # the packages' files that the tests have loaded
        self.packages: list[dict[str, Any]] = []  # encoded
        self.whole_seconds = 0.0  # how long it took to run every test
        self.start_seconds = 0.0  # how long the last run took besides its tests
        self.passed_in = ""  # the id of the gate's latest execution, if it passed

    def mask_of(self, needs: Iterable[str]) -> int:
        """Return the mask of these needs, and number those that are new."""
        bits = self._bits
        mask = 0
        for need in needs:
            if need not in bits:
                bits[need] = 1 << len(self.needs)
                self.needs.append(need)
            mask |= bits[need]
        return mask

    def needs_in(self, mask: int) -> Iterator[str]:
        for need, bit in zip(self.needs, reversed(f"{mask:b}"), strict=False):
            if bit == "1":
                yield need

    def needs_of(self, units: Iterable[str]) -> int:
        mask = 0
        for unit in units:
            mask |= self.units[unit].needs
        return mask

    def mentioning(self, words: Iterable[str]) -> int:
        """Return the needs through which a test may get at something by one of these names."""
        mask = 0
        for word in words:
            if word == EVERYONES_STATE:
                return EVERY_NEED
            mask |= self._masks_by_word.get(word, 0) | self._bits.get(ANY_WORD, 0)
        return mask

    def copy(self) -> "Trace":
        return _decoded(self._encoded())

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {need: 1 << number for number, need in enumerate(self.needs)}

    @cached_property
    def _masks_by_word(self) -> dict[str, int]:
        masks: dict[str, int] = {}
        for need, bit in self._bits.items():
            words = self.words.get(need, set())
            if need.startswith(_NAMED_BY_SUBJECT):
                words = {need[1:]}
            for word in words:
                masks[word] = masks.get(word, 0) | bit
        return masks

    def _encoded(self) -> bytes:
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        fields["units"] = {name: tuple(unit) for name, unit in self.units.items()}
        fields["modules"] = {path: tuple(module) for path, module in self.modules.items()}
        return marshal.dumps(fields)


def _decoded(data: bytes) -> Trace:
    trace = Trace()
    vars(trace).update(marshal.loads(data))
    trace.units = {name: Unit(*fields) for name, fields in trace.units.items()}
    trace.modules = {path: Module(*fields) for path, fields in trace.modules.items()}
    return trace


class TraceFile:
    """Where the store keeps one gate's trace. It is sealed, so an edited one is not recalled."""

    def __init__(self, store: Store, gate: str, definition: str) -> None:
        self._store = store
        about = digest([_FORMAT, __version__, str(store.folder), gate, definition])
        self._name = f"{CACHES}/traces/{about[-16:]}"

    def load(self) -> Trace | None:
        kept = self._store.recall(self._name)
        if not kept:
            return None
        return _decoded(zlib.decompress(kept))

    def save(self, trace: Trace) -> None:
        self.forget()  # if the new one cannot be written, no older one may stand
        self._store.remember(self._name, zlib.compress(trace._encoded(), 1))

    def forget(self) -> None:
        (self._store.folder / self._name).unlink(missing_ok=True)
