"""Finding witnesses: tests that fail on the base's source and pass, alone, on the change."""

from collections.abc import Callable

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import remembered
from toprope.checks.crossrun.change.selection import for_witness
from toprope.checks.crossrun.judge.on_base import run_on_base
from toprope.checks.crossrun.judge.witness_kinds import classified, is_new_name
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest, judge
from toprope.checks.crossrun.results import (
    Report,
    Selection,
    TestOutcome,
    TestResult,
    ids_of,
    is_selected,
    selecting,
    whole_files,
)
from toprope.core.advice import VERIFY_AGAIN
from toprope.core.records import Claim
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, counted, join_truncated
from toprope.values import dataclass, field, replace

# Given the witnesses, it returns the hollow tests and its findings. It may ask for runs.
Sift = Callable[[Matrix, list[TestResult]], tuple[list[TestResult], list[Reason | Notice]]]


@dataclass(frozen=True)
class WitnessJudgment:
    witnesses: list[TestResult] = field(default_factory=list)  # as they end on the base's source
    findings: list[Reason | Notice] = field(default_factory=list)
    searched_all: bool = True  # no further search could find one
    problem: str = ""  # why one may have gone unseen
    explanations: list[str] = field(default_factory=list)  # for the debug log


@judge
def judge_witnesses(
    matrix: Matrix,
    roles: FileRoles,
    demand: Claim | None,
    full: bool,
    sift: Sift | None = None,
) -> WitnessJudgment:
    """Seek witnesses among new and edited tests, and among the others if `demand` needs it."""
    if not roles.source:
        return WitnessJudgment()
    return _WitnessJudge(matrix, roles).judgment(demand, full, sift)


def written_witnesses(matrix: Matrix, roles: FileRoles) -> list[TestResult]:
    """Return the witnesses among the new and edited tests. Call it in a `judge`."""
    return _WitnessJudge(matrix, roles).among(for_witness(roles, matrix.gate).tests)


class _WitnessJudge:
    """One pass over the matrix. It is begun anew whenever a run had to be added."""

    def __init__(self, matrix: Matrix, roles: FileRoles) -> None:
        self._matrix = matrix
        self._roles = roles
        self._untried = matrix.gate.tests(TestOutcome.PASSED)
        self._witnesses: list[TestResult] = []
        self._findings: list[Reason | Notice] = []
        self._problem = ""
        self._explanations: list[str] = []

    def judgment(self, demand: Claim | None, full: bool, sift: Sift | None) -> WitnessJudgment:
        selected = for_witness(self._roles, self._matrix.gate, full)
        self._explanations += [f"witness selects {reason}" for reason in selected.reasons]
        self._try(selected.tests)
        if sift and not self._problem:
            self._drop_hollow(sift)
        searched_all = selected.tests is None or self._try_unchanged_tests(demand)
        searched_all = searched_all or not self._roles.needs_witness or bool(self._problem)
        submodules = list(filter(self._roles.change.is_submodule, self._roles.source))
        if submodules:
            names = join_truncated(submodules)
            self._note(f"the base's version of the submodule {names} cannot be put in a copy")
        return WitnessJudgment(
            self._witnesses, self._findings, searched_all, self._problem, self._explanations
        )

    def among(self, selection: Selection | None) -> list[TestResult]:
        self._try(selection)
        return self._witnesses

    def _drop_hollow(self, sift: Sift) -> None:
        hollow, findings = sift(self._matrix, self._witnesses)
        self._findings += findings
        keys = {test.key for test in hollow}
        self._witnesses = [test for test in self._witnesses if test.key not in keys]
        for test in hollow:
            self._explanations.append(f"{test.id} is no witness: it passes without the new code")

    def _try_unchanged_tests(self, demand: Claim | None) -> bool:
        """Try the tests that failed on the base, and return True if all of those are known."""
        known = self._matrix.known_baseline
        if not known.whole and self._still_needs_one(demand):
            purpose = "did an unchanged test fail on the base?"
            affected = self._affected_by_source()
            if affected is not None:
                report = run_on_base(self._matrix, affected, purpose)
                self._note(report.problem)
                self._try(selecting(test for test in self._untried if report.failed(test)))
                return True
            report = run_on_base(self._matrix, None, purpose)
            self._note(report.problem)
            known = known.after_whole_run(report)
        if known.whole:
            base = known.report
            self._try(selecting(test for test in self._untried if base.failed(test)))
        return known.whole

    def _affected_by_source(self) -> list[TestResult] | None:
        """Return the base's tests that the change to the source can affect, if that is known."""
        reach = self._matrix.gate.reach
        change = self._roles.change
        if not reach:
            return None
        tests = reach.affected_by({path: change.old_text(path) for path in self._roles.source})
        return tests and [test for test in tests if test.file in change.tree]

    def _still_needs_one(self, demand: Claim | None) -> bool:
        if not demand or not self._roles.needs_witness or self._problem:
            return False
        if demand is Claim.FIX:
            return all(test.missing for test in self._witnesses)
        return not self._witnesses

    def _try(self, selection: Selection | None) -> None:
        request = RunRequest(Corner.WITNESS, selection, "do these tests fail without the change?")
        failing = self._failing(request)
        if failing and self._matrix.run(request).beside_gate:
            purpose = "did they only meet the gate on a port or a lock?"
            failing = self._failing(
                RunRequest(Corner.WITNESS, selecting(failing), purpose, attempt=2)
            )
        tried = {test.key for test in failing}
        self._untried = [test for test in self._untried if test.key not in tried]
        self._confirm(failing)

    def _failing(self, request: RunRequest) -> list[TestResult]:
        """Return the tests that pass the gate and fail in this run, with their ids in the gate."""
        report = self._made_to_load(self._matrix.report(request), request.attempt)
        self._note(_why_unobserved(report, request.selection))
        failing = []
        for test in self._untried:
            if not report.loads(test) and not is_selected(test, request.selection):
                continue
            on_base = report.about(test)
            if on_base and on_base.outcome is TestOutcome.FAILED:
                # An example in documentation has its line in its id, which differs in a corner.
                failing.append(classified(replace(on_base, id=test.id), self._roles))
        return failing

    def _made_to_load(self, report: Report, attempt: int) -> Report:
        """Return the report, with a result for each test of the files that import a new name."""
        unloaded = [each for each in report.having(TestOutcome.FAILED) if not each.name]
        broken = [each for each in unloaded if is_new_name(each.missing, self._roles)]
        if not broken or not _with_optional_imports(self._roles):
            return report
        purpose = "which tests fail once their files are made to load?"
        rewritten = _with_optional_imports(self._roles)
        request = RunRequest(Corner.WITNESS, selecting(broken), purpose, rewritten, attempt=attempt)
        again = self._matrix.report(request)
        if again.problem or not again.results:
            return report
        results = {key: each for key, each in report.results.items() if each not in broken}
        for key, result in again.results.items():
            # It now misses the short name that the import would have bound. The source may lack it.
            if result.missing or not result.name:
                result = replace(result, missing=broken[0].missing)
            results[key] = result
        return replace(report, results=results)

    def _confirm(self, failing: list[TestResult]) -> None:
        """Keep those that pass alone on the change, in the copy where they failed on the base."""
        alone = self._control(selecting(failing), 1, "do they pass alone on the change?")
        unconfirmed = [test for test in failing if not alone.passed(test)]
        flaky = self._flaky_among(unconfirmed)
        self._state_flaky(flaky, "passed in the gate and failed when run again on the same code")
        retried = [test for test in failing if _was_retried(test, self._matrix.gate, alone)]
        only_retried = [test for test in retried if test not in flaky]
        self._state_flaky(only_retried, "passed only on the runner's retry")
        rejected = {*unconfirmed, *retried}
        for test in failing:
            if test in rejected:
                self._explanations.append(f"{test.id} is no witness: it does not pass alone")
            else:
                how = f"for want of {test.missing}" if test.missing else "at run time"
                self._explanations.append(f"{test.id} is a witness: it fails on the base {how}")
                self._witnesses.append(test)

    def _flaky_among(self, unconfirmed: list[TestResult]) -> list[TestResult]:
        """Return the tests whose failure neither other tests nor the copy can account for."""
        second = self._control(selecting(unconfirmed), 2, "do they fail alone a second time?")
        never_alone = [test for test in unconfirmed if not second.passed(test)]
        in_files = self._control(whole_files(never_alone), 3, "do they pass with their files?")
        never_in_copy = [test for test in never_alone if not in_files.passed(test)]
        purpose = "do they still pass in the work tree?"
        in_tree = self._matrix.report(RunRequest(Corner.GATE, whole_files(never_in_copy), purpose))
        if not all(map(in_tree.failed, never_in_copy)):
            cause = in_files.why_not_passed(never_in_copy[0])
            self._note(f"{never_in_copy[0].id} does not pass in a copy of the work tree ({cause})")
        dependent = ids_of(filter(in_files.passed, never_alone))
        if dependent:
            names = join_truncated(dependent)
            message = f"no witness, because it passes only together with other tests: {names}"
            self._findings.append(Notice(NoticeCode.ORDER_DEPENDENT, message, dependent))
        fail_everywhere = list(filter(in_tree.failed, never_in_copy))
        return [test for test in unconfirmed if second.passed(test) or test in fail_everywhere]

    def _control(self, selection: Selection, attempt: int, purpose: str) -> Report:
        request = RunRequest(
            Corner.CONTROL, selection, purpose, control_for=Corner.WITNESS, attempt=attempt
        )
        return self._matrix.report(request)

    def _state_flaky(self, tests: list[TestResult], fact: str) -> None:
        if tests:
            message = f"{counted(len(tests), 'test')} {fact}"
            reason = Reason(Code.FLAKY, tests[0].file, message, tests=ids_of(tests))
            self._findings.append(reason.advised(VERIFY_AGAIN.after("make it pass every time")))

    def _note(self, problem: str) -> None:
        self._problem = self._problem or problem


@remembered
def _with_optional_imports(roles: FileRoles) -> dict[str, str]:
    """Return the changed test code, rewritten to load where a name that it imports is absent."""
    files = {}
    for path in roles.test_files(roles.by_path):
        text = roles.change.new_text(path)
        loadable = language_of(path).make_imports_optional(text)
        if loadable != text:
            files[path] = loadable
    return files


def _why_unobserved(report: Report, selection: Selection | None) -> str:
    """Return why a run on the base's source may have missed a witness; empty if it cannot have."""
    if report.problem:
        return report.problem
    if report.having(TestOutcome.CUT_OFF):
        return "a test crashed or timed out"
    if selection is None and not report.results:
        return "the runner found no tests on the base's source"
    return ""


def _was_retried(test: TestResult, *reports: Report) -> bool:
    results = [report.about(test) for report in reports]
    return any(result and result.retried for result in results)
