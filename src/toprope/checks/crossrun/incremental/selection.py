"""Which tests must run, given those whose own needs changed.

Tests of one process share state, such as a cache that the first of them fills. So those that read
what a changed test leaves behind run too, and those that leave behind what any of them reads.
"""

from collections.abc import Collection

from toprope.checks.crossrun.incremental.trace import Trace


def needing(trace: Trace, needs: int) -> set[str]:
    return {name for name, unit in trace.units.items() if unit.needs & needs}


def with_readers(trace: Trace, changed: Collection[str]) -> set[str]:
    """Return the changed units, and those that may end otherwise because of them."""
    affected = set(changed)
    latest = affected
    while latest:
        written = {word for name in latest for word in trace.units[name].writes}
        latest = needing(trace, trace.mentioning(written)) - affected
        affected |= latest
    return affected


def with_writers(trace: Trace, chosen: Collection[str]) -> set[str]:
    """Return the chosen units, and those that prepare what they find in a run of all."""
    readers_needs = {}
    for name, unit in trace.units.items():
        if unit.writes:
            readers_needs[name] = trace.mentioning(unit.writes)
    found = set(chosen)
    latest = found
    while latest:
        needs = trace.needs_of(latest)
        latest = {name for name, mask in readers_needs.items() if mask & needs} - found
        found |= latest
    return found
