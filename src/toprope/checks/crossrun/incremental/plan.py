"""Which of a gate's tests can be carried over to the present state."""

from collections.abc import Callable

from toprope.checks.crossrun.incremental.changes import changes_since, differing_paths, is_prose
from toprope.checks.crossrun.incremental.selection import needing, with_readers, with_writers
from toprope.checks.crossrun.incremental.trace import Trace
from toprope.core.codec import decode
from toprope.core.details import Packages
from toprope.core.state import State
from toprope.store.snapshot import Snapshot
from toprope.system.debug_log import debug
from toprope.values import dataclass


@dataclass(frozen=True)
class Plan:
    trace: Trace | None = None
    carried: frozenset[str] = frozenset()
    affected: frozenset[str] = frozenset()  # the units that may end otherwise than they did
    why_all_run: str = ""
    is_only_prose: bool = False  # nothing changed but prose that no test needs

    @property
    def seconds(self) -> float:
        """How long the gate is likely to take; 0 if that is not known."""
        trace = self.trace
        if not trace:
            return 0
        if self.is_only_prose and trace.passed_in:
            return 0
        if not self.carried:
            return trace.whole_seconds
        seconds = trace.start_seconds
        for name, unit in trace.units.items():
            if name not in self.carried:
                seconds += unit.seconds
        return min(seconds, trace.whole_seconds)


def plan_for(
    trace: Trace | None, snapshot: Snapshot, state: State, is_harness: Callable[[str], object]
) -> Plan:
    if not trace:
        return Plan(why_all_run="what each needs was not known yet")
    for packages in trace.packages:
        installed = decode(Packages, packages)
        if installed.by_size or not state.still_has(installed):
            return Plan(trace, why_all_run=f"the packages in {installed.folder} changed")

    changed = 0
    for change in changes_since(trace, snapshot, is_harness):
        debug("incremental: %s", change.why)
        if change.needs & trace.shared:
            return Plan(trace, why_all_run=change.why)
        changed |= change.needs
    unproven = {name for name, unit in trace.units.items() if not unit.results}
    affected = with_readers(trace, needing(trace, changed) | unproven)
    paths = differing_paths(trace.entries, snapshot.entries)
    is_only_prose = not affected and all(map(is_prose, paths))
    if trace.indivisible:
        return Plan(trace, why_all_run=trace.indivisible, is_only_prose=is_only_prose)
    carried = trace.units.keys() - with_writers(trace, affected)
    return Plan(trace, frozenset(carried), frozenset(affected), is_only_prose=is_only_prose)
