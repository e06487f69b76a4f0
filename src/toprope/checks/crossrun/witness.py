"""Witnesses: tests that fail on the base's source and pass, confirmed alone, on the change."""

import re
from functools import cached_property

from toprope.checks.crossrun.baseline import Baseline
from toprope.checks.crossrun.corners import Corners, Place
from toprope.checks.crossrun.counterparts import definition_of, source_calls
from toprope.checks.crossrun.implied import for_witness
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.outline import Definition
from toprope.checks.crossrun.results import Report, Result, Seen, Selection, selecting, whole_files
from toprope.evidence.records import Claim
from toprope.evidence.verdict import Code, Notice, Reason, counted, some
from toprope.values import replace

_READS = {"read", "read_text", "readlines", "readFileSync", "readFile", "read_to_string", "ReadFile"}
_ASKS = {"hasattr", "getattr", "dir", "vars", "callable", "find_spec", "import_module", "signature", "hasOwn", "keys"}


class Witnesses:
    def __init__(self, corners: Corners, baseline: Baseline) -> None:
        self._corners, self._baseline, self._gate, self._sorting = corners, baseline, corners.gate, corners.sorting
        self._tried: set[str] = set()
        self.found: list[Result] = []  # as they end on the base's source
        self.statements: list[Reason | Notice] = []
        self.searched_all = False
        self.problem = ""  # why a witness may have gone unseen

    def seek(self, demand: Claim | None, full: bool) -> None:
        """Among new and edited tests first. The rest of the suite is run on the base only where a claim needs it."""
        if not self._sorting.source:
            self.searched_all = True
            return
        selection = None if full else for_witness(self._sorting, self._gate)
        self._try(selection)
        self.searched_all = selection is None
        has_enough = any(demand is not Claim.FIX or not test.missing for test in self.found)
        is_wanted = demand and self._sorting.needs_witness and not (has_enough or self.problem)
        if is_wanted and not self.searched_all and not self._baseline.is_whole:
            self.problem = self._baseline.observe(None).problem
        if not self.searched_all and self._baseline.is_whole:
            base = self._baseline.remembered
            passing = [test for test in self._gate.tests(Seen.PASSED) if test.key not in self._tried]
            self._try(selecting(test for test in passing if base.seen(test) is Seen.FAILED))
            self.searched_all = True
        self.searched_all = self.searched_all or not self._sorting.needs_witness or bool(self.problem)
        if modules := [path for path in self._sorting.source if self._sorting.change.is_submodule(path)]:
            self.problem = (
                self.problem or f"the base's version of the submodule {some(modules)} cannot be put in a copy"
            )

    def _try(self, selection: Selection | None) -> None:
        beside_gate = self._corners.ran_beside_gate(Place.WITNESS)
        failing = self._failing(selection)
        if beside_gate and failing:  # it may only have met the gate on a port or a lock
            failing = self._failing(selecting(failing))
        self._tried |= {test.key for test in failing}
        self.found += self._confirmed(failing)

    def _failing(self, selection: Selection | None) -> list[Result]:
        report = self._loaded(self._corners.run(Place.WITNESS, selection))
        self.problem = self.problem or _why_unobserved(report, selection)
        asked = [test for test in self._gate.tests(Seen.PASSED) if test.key not in self._tried]
        on_base = [(test.id, report.about(test)) for test in asked if report.loads(test) or _is_among(test, selection)]
        # An example in documentation has its line in its id, which is another in a corner.
        return [self._classified(replace(test, id=now)) for now, test in on_base if test and test.seen is Seen.FAILED]

    def _loaded(self, report: Report) -> Report:
        """One new name in a file's imports fails all its tests. Made to load, the file shows which really do."""
        broken = [each for each in report.having(Seen.FAILED) if not each.name and self._is_introduced(each.missing)]
        change, rewritten = self._sorting.change, {}
        for path in self._sorting.test_files(self._sorting.roles) if broken else ():
            if (text := change.new_text(path)) != (loose := language_of(path).loosen(text)):
                rewritten[path] = loose
        again = self._corners.run(Place.WITNESS, selecting(broken), rewritten) if rewritten else Report()
        if again.problem or not again.results:
            return report
        name = broken[0].missing
        # A name that an import would have bound is missing by its short name now, which the source may not have.
        retried = {k: replace(r, missing=name) if r.missing or not r.name else r for k, r in again.results.items()}
        return replace(report, results={**{k: r for k, r in report.results.items() if r not in broken}, **retried})

    def _classified(self, test: Result) -> Result:
        """A name that the change does not introduce is not merely missing: its absence is the wrong behaviour."""
        written = definition_of(test, self._sorting, old=False) if test.file in self._sorting.roles else None
        if written and (asked := self._asks_for(written)):
            return replace(test, missing=asked)
        is_unloaded = not test.message or self._sorting.runner.builds_all
        return test if is_unloaded or self._is_introduced(test.missing) else replace(test, missing="")

    def _asks_for(self, test: Definition) -> str:
        """What a test only asks about, which shows no behaviour: the source's text, or whether a new name exists."""
        texts = {word.rpartition("/")[2].lstrip('"') for word in test.literals}
        files = {path.rpartition("/")[2] for path in self._sorting.code}
        if "getsource" in test.calls or (texts & files and test.calls & _READS):
            return "the text of the source"
        only_asks = test.calls & _ASKS and not source_calls(test) - _ASKS
        return min(({text.rpartition(".")[2] for text in texts} & self._new_words) if only_asks else (), default="")

    def _is_introduced(self, missing: str) -> bool:
        return bool(missing) and not self._new_words.isdisjoint(
            re.findall(r"\w+", missing)[-2 if "/" in missing else -1 :]
        )

    @cached_property
    def _new_words(self) -> set[str]:
        change, source = self._sorting.change, self._sorting.source
        lines = [line for path in source for line in change.added_lines(path).values()]
        return set(re.findall(r"\w+", " ".join([*lines, *(path for path in source if path not in change.tree)])))

    def _confirmed(self, failing: list[Result]) -> list[Result]:
        """Those that pass alone on the change, in the very copy in which they failed on the base."""

        def still_failing(tests: list[Result], report: Report) -> list[Result]:
            return [test for test in tests if report.seen(test) is not Seen.PASSED]

        def in_copy(selection: Selection) -> Report:
            return self._corners.run(Place.CHANGE, selection, like=Place.WITNESS)

        first = in_copy(selecting(failing))
        once = still_failing(failing, first)
        twice = still_failing(once, in_copy(selecting(once)))
        with_their_files = still_failing(twice, in_copy(whole_files(twice)))
        in_work_tree = self._corners.run_in_work_tree(whole_files(with_their_files)) if with_their_files else Report()
        for_good = [test for test in with_their_files if in_work_tree.seen(test) is Seen.FAILED]
        if len(for_good) < len(with_their_files):
            self.problem = self.problem or f"{with_their_files[0].id} does not pass in a copy of the work tree"
        if dependent := [test.id for test in twice if test not in with_their_files]:
            message = f"no witness, because it passes only together with other tests: {some(dependent)}"
            self.statements.append(Notice("order-dependent", message, tuple(dependent)))
        flaky = [test for test in once if test not in twice or test in for_good]
        self._state_flaky(flaky, "passed in the gate and failed when run again on the same code")
        retried = [test for test in failing if _was_retried(test, self._gate, first)]
        only_retried = [test for test in retried if test not in flaky]
        self._state_flaky(only_retried, "passed only on the runner's retry")
        unconfirmed = {*once, *retried}
        return [test for test in failing if test not in unconfirmed]

    def _state_flaky(self, tests: list[Result], what: str) -> None:
        if not tests:
            return
        message = f"{counted(len(tests), 'test')} {what}"
        fix = "make it pass every time, then: toprope verify --again"
        ids = tuple(test.id for test in tests)
        self.statements.append(Reason(Code.FLAKY, tests[0].file, message, fix, tests=ids))


def _why_unobserved(report: Report, selection: Selection | None) -> str:
    """Why a run on the base's source may have missed a witness; empty if it cannot have."""
    if report.problem:
        return report.problem
    if report.having(Seen.CUT_OFF):
        return "a test crashed or timed out"
    if selection is None and not report.results:
        return "the runner found no tests on the base's source"
    return ""


def _was_retried(test: Result, *reports: Report) -> bool:
    for report in reports:
        own = report.about(test)
        if own and own.retried:
            return True
    return False


def _is_among(test: Result, selection: Selection | None) -> bool:
    return selection is None or (
        test.file in selection and (not selection[test.file] or test.name in selection[test.file])
    )
