"""What a gate's trace tells the cross-run, which then need not run the whole suite again."""

from collections.abc import Collection, Mapping
from posixpath import dirname

from toprope.checks.crossrun.incremental.modules import changes_in_module, needs_inside
from toprope.checks.crossrun.incremental.observation import Need
from toprope.checks.crossrun.incremental.selection import needing, with_readers, with_writers
from toprope.checks.crossrun.incremental.trace import EVERY_NEED, Trace
from toprope.checks.crossrun.results import TestResult


class TracedReach:
    """A `Reach` for the tests of one trace."""

    def __init__(self, trace: Trace, tests: Collection[TestResult]) -> None:
        self._trace = trace
        self._tests = tests

    def affected_by(self, old_texts: Mapping[str, str]) -> list[TestResult] | None:
        needs = self._out_of_sight()
        for path, text in old_texts.items():
            for mask in self._differences(path, text):
                needs |= mask
        if needs & self._trace.shared:
            return None
        return self._tests_of(with_readers(self._trace, needing(self._trace, needs)))

    def running(self, old_texts: Mapping[str, str]) -> list[TestResult] | None:
        trace = self._trace
        units = needing(trace, self._out_of_sight())
        for path, text in old_texts.items():
            masks = [mask for mask in self._differences(path, text) if mask != EVERY_NEED]
            inside = needs_inside(trace, {path}) | self._on_file(path)
            own = {unit for mask in masks for unit in needing(trace, mask & inside)}
            # Any test that uses the file runs what it does as it loads.
            own.update(sorted(needing(trace, inside))[:1])
            if not own and (path in trace.modules or inside & trace.shared):
                return None
            units |= own
        return self._tests_of(units)

    def _differences(self, path: str, old_text: str) -> list[int]:
        """Return a mask of needs for each way in which a file differs from its old text."""
        trace = self._trace
        masks = [self._on_file(path)]
        if path in trace.modules:
            masks += [each.needs for each in changes_in_module(trace, path, old_text.encode())]
        elif not path.endswith(".py"):
            masks.append(trace.mask_of(need for need in trace.needs if need[0] == Need.UNSEEN))
        return masks

    def _on_file(self, path: str) -> int:
        listing = f"{Need.LISTING}{dirname(path) or '.'}"
        return self._trace.mask_of([f"{Need.FILE}{path}", f"{Need.EXISTS}{path}", listing])

    def _out_of_sight(self) -> int:
        return self._trace.mask_of(need for need in self._trace.needs if need[0] == Need.ANYTHING)

    def _tests_of(self, units: set[str]) -> list[TestResult]:
        left_out = self._trace.units.keys() - with_writers(self._trace, units)
        return [test for test in self._tests if left_out.isdisjoint((test.key, test.file))]
