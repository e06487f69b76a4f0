"""Witnesses: tests that fail on the base's source and pass, confirmed alone, on the change."""

import re
from functools import cached_property

from toprope.checks.crossrun.baseline_cache import Baseline
from toprope.checks.crossrun.change.selection import for_witness
from toprope.checks.crossrun.judge.matching import definition_of, source_calls
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.outline import Definition
from toprope.checks.crossrun.results import (
    Report,
    Selection,
    TestOutcome,
    TestResult,
    selecting,
    whole_files,
)
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.core.records import Claim
from toprope.core.verdict import Code, Notice, Reason, counted, join_truncated
from toprope.values import replace

_READS = {
    "read",
    "read_text",
    "readlines",
    "readFileSync",
    "readFile",
    "read_to_string",
    "ReadFile",
}
_ASKS = {
    "hasattr",
    "getattr",
    "dir",
    "vars",
    "callable",
    "find_spec",
    "import_module",
    "signature",
    "hasOwn",
    "keys",
}


class Witnesses:
    def __init__(self, corners: Scheduler, baseline: Baseline) -> None:
        self._corners, self._baseline, self._gate, self._roles = (
            corners,
            baseline,
            corners.gate,
            corners.roles,
        )
        self._tried: set[str] = set()
        self.found: list[TestResult] = []  # as they end on the base's source
        self.statements: list[Reason | Notice] = []
        self.searched_all = False
        self.problem = ""  # why a witness may have gone unseen

    def seek(self, demand: Claim | None, full: bool) -> None:
        """Among new and edited tests first. The rest of the suite is run on the base only where a claim needs it."""
        if not self._roles.source:
            self.searched_all = True
            return
        selection = None if full else for_witness(self._roles, self._gate)
        self._try(selection)
        self.searched_all = selection is None
        has_enough = any(demand is not Claim.FIX or not test.missing for test in self.found)
        is_wanted = demand and self._roles.needs_witness and not (has_enough or self.problem)
        if is_wanted and not self.searched_all and not self._baseline.is_whole:
            self.problem = self._baseline.observe(None).problem
        if not self.searched_all and self._baseline.is_whole:
            base = self._baseline.remembered
            passing = [
                test for test in self._gate.tests(TestOutcome.PASSED) if test.key not in self._tried
            ]
            self._try(
                selecting(test for test in passing if base.outcome(test) is TestOutcome.FAILED)
            )
            self.searched_all = True
        self.searched_all = self.searched_all or not self._roles.needs_witness or bool(self.problem)
        if modules := [
            path for path in self._roles.source if self._roles.change.is_submodule(path)
        ]:
            self.problem = (
                self.problem
                or f"the base's version of the submodule {join_truncated(modules)} cannot be put in a copy"
            )

    def _try(self, selection: Selection | None) -> None:
        beside_gate = self._corners.ran_beside_gate(Corner.WITNESS)
        failing = self._failing(selection)
        if beside_gate and failing:  # it may only have met the gate on a port or a lock
            failing = self._failing(selecting(failing))
        self._tried |= {test.key for test in failing}
        self.found += self._confirmed(failing)

    def _failing(self, selection: Selection | None) -> list[TestResult]:
        report = self._loaded(self._corners.run(Corner.WITNESS, selection))
        self.problem = self.problem or _why_unobserved(report, selection)
        asked = [
            test for test in self._gate.tests(TestOutcome.PASSED) if test.key not in self._tried
        ]
        on_base = [
            (test.id, report.about(test))
            for test in asked
            if report.loads(test) or _is_among(test, selection)
        ]
        # An example in documentation has its line in its id, which is another in a corner.
        return [
            self._classified(replace(test, id=now))
            for now, test in on_base
            if test and test.outcome is TestOutcome.FAILED
        ]

    def _loaded(self, report: Report) -> Report:
        """One new name in a file's imports fails all its tests. Made to load, the file shows which really do."""
        broken = [
            each
            for each in report.having(TestOutcome.FAILED)
            if not each.name and self._is_introduced(each.missing)
        ]
        change, rewritten = self._roles.change, {}
        for path in self._roles.test_files(self._roles.by_path) if broken else ():
            if (text := change.new_text(path)) != (
                loose := language_of(path).make_imports_optional(text)
            ):
                rewritten[path] = loose
        again = (
            self._corners.run(Corner.WITNESS, selecting(broken), rewritten)
            if rewritten
            else Report()
        )
        if again.problem or not again.results:
            return report
        name = broken[0].missing
        # A name that an import would have bound is missing by its short name now, which the source may not have.
        retried = {
            k: replace(r, missing=name) if r.missing or not r.name else r
            for k, r in again.results.items()
        }
        return replace(
            report,
            results={**{k: r for k, r in report.results.items() if r not in broken}, **retried},
        )

    def _classified(self, test: TestResult) -> TestResult:
        """A name that the change does not introduce is not merely missing: its absence is the wrong behaviour."""
        written = (
            definition_of(test, self._roles, old=False)
            if test.file in self._roles.by_path
            else None
        )
        if written and (asked := self._asks_for(written)):
            return replace(test, missing=asked)
        is_unloaded = not test.message or self._roles.runner.builds_all
        return (
            test if is_unloaded or self._is_introduced(test.missing) else replace(test, missing="")
        )

    def _asks_for(self, test: Definition) -> str:
        """What a test only asks about, which shows no behaviour: the source's text, or whether a new name exists."""
        texts = {word.rpartition("/")[2].lstrip('"') for word in test.literals}
        files = {path.rpartition("/")[2] for path in self._roles.code}
        if "getsource" in test.calls or (texts & files and test.calls & _READS):
            return "the text of the source"
        only_asks = test.calls & _ASKS and not source_calls(test) - _ASKS
        return min(
            ({text.rpartition(".")[2] for text in texts} & self._new_words) if only_asks else (),
            default="",
        )

    def _is_introduced(self, missing: str) -> bool:
        return bool(missing) and not self._new_words.isdisjoint(
            re.findall(r"\w+", missing)[-2 if "/" in missing else -1 :]
        )

    @cached_property
    def _new_words(self) -> set[str]:
        change, source = self._roles.change, self._roles.source
        lines = [line for path in source for line in change.added_lines(path).values()]
        return set(
            re.findall(
                r"\w+", " ".join([*lines, *(path for path in source if path not in change.tree)])
            )
        )

    def _confirmed(self, failing: list[TestResult]) -> list[TestResult]:
        """Those that pass alone on the change, in the very copy in which they failed on the base."""

        def still_failing(tests: list[TestResult], report: Report) -> list[TestResult]:
            return [test for test in tests if report.outcome(test) is not TestOutcome.PASSED]

        def in_copy(selection: Selection) -> Report:
            return self._corners.run(Corner.CONTROL, selection, like=Corner.WITNESS)

        first = in_copy(selecting(failing))
        once = still_failing(failing, first)
        twice = still_failing(once, in_copy(selecting(once)))
        with_their_files = still_failing(twice, in_copy(whole_files(twice)))
        in_work_tree = (
            self._corners.run_in_work_tree(whole_files(with_their_files))
            if with_their_files
            else Report()
        )
        for_good = [
            test for test in with_their_files if in_work_tree.outcome(test) is TestOutcome.FAILED
        ]
        if len(for_good) < len(with_their_files):
            self.problem = (
                self.problem or f"{with_their_files[0].id} does not pass in a copy of the work tree"
            )
        if dependent := [test.id for test in twice if test not in with_their_files]:
            message = f"no witness, because it passes only together with other tests: {join_truncated(dependent)}"
            self.statements.append(Notice("order-dependent", message, tuple(dependent)))
        flaky = [test for test in once if test not in twice or test in for_good]
        self._state_flaky(flaky, "passed in the gate and failed when run again on the same code")
        retried = [test for test in failing if _was_retried(test, self._gate, first)]
        only_retried = [test for test in retried if test not in flaky]
        self._state_flaky(only_retried, "passed only on the runner's retry")
        unconfirmed = {*once, *retried}
        return [test for test in failing if test not in unconfirmed]

    def _state_flaky(self, tests: list[TestResult], what: str) -> None:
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
    if report.having(TestOutcome.CUT_OFF):
        return "a test crashed or timed out"
    if selection is None and not report.results:
        return "the runner found no tests on the base's source"
    return ""


def _was_retried(test: TestResult, *reports: Report) -> bool:
    for report in reports:
        own = report.about(test)
        if own and own.retried:
            return True
    return False


def _is_among(test: TestResult, selection: Selection | None) -> bool:
    return selection is None or (
        test.file in selection and (not selection[test.file] or test.name in selection[test.file])
    )
