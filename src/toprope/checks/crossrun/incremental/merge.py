"""Making a gate's new trace from what a run showed, and from the old trace of what it carried."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from toprope.checks.crossrun.incremental.fingerprints import Fingerprints
from toprope.checks.crossrun.incremental.observation import (
    Loading,
    Need,
    Observation,
    function_need,
)
from toprope.checks.crossrun.incremental.outline import Outline, outline_of
from toprope.checks.crossrun.incremental.trace import Module, Trace, Unit
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult
from toprope.core.codec import encode
from toprope.store.snapshot import Snapshot
from toprope.system.output import masker

_CARRIED_OUTCOMES = (TestOutcome.PASSED, TestOutcome.SKIPPED, TestOutcome.EXPECTED_FAILURE)


def merged(
    old: Trace | None,
    seen: Observation,
    report: Report,
    snapshot: Snapshot,
    shared: Iterable[str] = (),
) -> Trace:
    """Return the trace of `snapshot`. `report` has the tests that ran, and `shared` more needs.

    A shared need stays until all tests run again, since the test that showed it may be carried.
    """
    trace = old.copy() if old and seen.carried else Trace()
    trace.units = {name: trace.units[name] for name in seen.carried}
    trace.runtime = seen.runtime
    trace.indivisible = seen.indivisible
    outlines = _update_modules(trace, old, seen, snapshot)

    @cache
    def as_stored(need: str) -> str:
        if need[0] != Need.LINE:
            return need
        path, _, line = need[1:].rpartition(":")
        outline = outlines.get(path)
        return function_need(path, outline.function_at(int(line)) if outline else "")

    for need, words in seen.words.items():
        trace.words.setdefault(as_stored(need), set()).update(words)
    unread = [f"{Need.FILE}{path}" for path in trace.modules if path not in outlines]
    trace.shared |= trace.mask_of(map(as_stored, [*seen.shared, *shared, *unread]))

    results = _results_by_unit(report, seen.units)
    mask = masker()
    for name, unit in seen.units.items():
        if mask(name) == name:  # a secret is never stored, so its test always runs
            needs = trace.mask_of(map(as_stored, unit.needs))
            trace.units[name] = Unit(needs, tuple(unit.writes), unit.seconds, results.get(name, ()))

    now = Fingerprints(snapshot)
    trace.fingerprints = {}
    for need in trace.needs_in(trace.shared | trace.needs_of(trace.units)):
        if fingerprint := now.of(need):
            trace.fingerprints[need] = fingerprint
    trace.entries = snapshot.entries
    return trace


def _update_modules(
    trace: Trace, old: Trace | None, seen: Observation, snapshot: Snapshot
) -> dict[str, Outline]:
    """Bring the trace's modules up to date, and return the outline of each that has one."""
    loadings = {path: module.loading for path, module in trace.modules.items()}
    loadings |= {path: loading.value for path, loading in seen.modules.items()}
    outlines = {}
    for path, loading in loadings.items():
        known = old and old.modules.get(path)
        entry = snapshot.entries.get(path, "")
        outline = None
        if old and known and (known.loading, old.entries.get(path)) == (loading, entry):
            outline = Outline(*known.outline) if known.outline else None
        elif entry.startswith("100"):
            source = snapshot.read(path) or b""
            if _is_blob(source, entry):  # or it was edited since the gate ended
                outline = outline_of(source, loading == Loading.TESTS)
        trace.modules[path] = Module(loading, None)
        if outline:
            outlines[path] = outline
            fields = (outline.statements, outline.bodies, outline.spans)
            trace.modules[path] = Module(loading, fields)
    return outlines


def _is_blob(data: bytes, entry: str) -> bool:
    blob = b"blob %d\0%s" % (len(data), data)
    return entry.endswith((hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest()))


def _results_by_unit(
    report: Report, units: Collection[str]
) -> dict[str, tuple[dict[str, str], ...]]:
    """Return the encoded results of each unit that may be carried."""
    grouped: dict[str, list[TestResult]] = defaultdict(list)
    for key, result in report.results.items():
        grouped[key if key in units else result.file].append(result)
    mask = masker()
    found = {}
    for name, results in grouped.items():
        ended_well = all(each.outcome in _CARRIED_OUTCOMES and not each.retried for each in results)
        if ended_well and all(mask(each.key) == each.key for each in results):
            found[name] = tuple(map(encode, results))
    return found
