"""Tests of the base that still hold, but whose new versions check less.

Where an edit raises a doubt, the functions that both versions call are given a fault in the copy.
The test is weaker if the base's version catches that fault and the change's lets it through.
"""

import re

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.hollow.functions import functions_named, with_fault
from toprope.checks.crossrun.hollow.rewrites import Rewrite, shared_code_may_weaken
from toprope.checks.crossrun.judge.fates import Fates
from toprope.checks.crossrun.judge.held import HeldJudgment
from toprope.checks.crossrun.judge.matching import definition_of
from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.faults import Fault, Function
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest, judge
from toprope.checks.crossrun.results import TestOutcome, TestResult, ids_of, selecting, whole_files
from toprope.checks.crossrun.runners.conventions import Role
from toprope.core.advice import VERIFY
from toprope.core.verdict import (
    Code,
    Difference,
    Notice,
    NoticeCode,
    Reason,
    counted,
    join_truncated,
)
from toprope.values import dataclass

# Each set of functions that is given a fault costs from one to four starts of the runner.
MOST_TRIALS = 3


@dataclass(frozen=True)
class _Suspect:
    rewrite: Rewrite
    old_rows: list[TestResult]
    new_rows: list[TestResult]

    @property
    def plain_loss(self) -> str:
        """Its text alone does not count against a test that is only a guessed counterpart."""
        old, new = self.old_rows[0], self.new_rows[0]
        if (old.file, old.name) != (new.file, new.name):
            return ""
        return self.rewrite.plain_loss()


@judge
def judge_weaker_tests(
    matrix: Matrix, roles: FileRoles, held: HeldJudgment
) -> list[Reason | Notice]:
    suspects = _suspects(matrix, roles, held)
    trials: dict[frozenset[str], list[_Suspect]] = {}
    for suspect in sorted(suspects, key=lambda each: bool(each.plain_loss)):
        names = suspect.rewrite.names_in_doubt()
        in_lost_checks = names & set(re.findall(r"\w+", " ".join(suspect.rewrite.lost)))
        if names:
            trials.setdefault(in_lost_checks or names, []).append(suspect)

    findings: list[Reason | Notice] = []
    missed: dict[Rewrite, str] = {}
    subjects = functions_named(roles, frozenset[str]().union(*trials))
    known = {function.name for function in subjects}
    possible = [names for names in trials if names & known]
    for names in possible[:MOST_TRIALS]:
        functions = [function for function in subjects if function.name in names]
        found, problem = _faults_missed(matrix, roles, held, trials[names], functions)
        missed |= found
        if problem:
            message = f"rewritten tests could not be tried with a fault: {problem}"
            findings.append(Notice(NoticeCode.NOT_CHECKED, message))

    by_file: dict[str, list[tuple[_Suspect, str]]] = {}
    for suspect in suspects:
        how = " and ".join(filter(None, [suspect.plain_loss, missed.get(suspect.rewrite)]))
        if how:
            by_file.setdefault(suspect.new_rows[0].file, []).append((suspect, how))
    findings += [_reason(file, weaker, roles) for file, weaker in by_file.items()]
    untried = [each for names in possible[MOST_TRIALS:] for each in trials[names]]
    ids = ids_of(each.rewrite.test for each in untried if not each.plain_loss)
    if ids:
        message = f"too many tests were rewritten to try all with a fault: {join_truncated(ids)}"
        findings.append(Notice(NoticeCode.NOT_CHECKED, message, ids))
    return findings


def _suspects(matrix: Matrix, roles: FileRoles, held: HeldJudgment) -> list[_Suspect]:
    """Return each base test that holds and is not reported yet, with its one new version."""
    reported = {(each.test.file, each.test.name) for each in held.weakened}
    rows: dict[tuple[str, str], list[TestResult]] = {}
    for test in held.old.results:
        may_differ = test.file in roles.by_path or shared_code_may_weaken(roles)
        if test.name and test.outcome is TestOutcome.PASSED and may_differ:
            rows.setdefault((test.file, test.name), []).append(test)
    passing: dict[tuple[str, str], list[TestResult]] = {}
    for test in matrix.gate.tests(TestOutcome.PASSED):
        passing.setdefault((test.file, test.name), []).append(test)

    fates = Fates(roles, matrix.gate, held.old.results, held.old.renames)
    suspects = []
    for function, old_rows in rows.items():
        new_rows = passing.get(function) or fates.passing_versions(old_rows[0])
        if function in reported or len({(row.file, row.name) for row in new_rows}) != 1:
            continue
        old = definition_of(old_rows[0], roles, old=old_rows[0].file in roles.by_path)
        new = definition_of(new_rows[0], roles, old=False)
        if old and new:
            suspects.append(_Suspect(Rewrite(roles, new_rows[0], old, new), old_rows, new_rows))
    return suspects


def _faults_missed(
    matrix: Matrix,
    roles: FileRoles,
    held: HeldJudgment,
    suspects: list[_Suspect],
    functions: list[Function],
) -> tuple[dict[Rewrite, str], str]:
    """Return the fault that only each old version catches, and why a run could not be made."""
    missed = {}
    problem = ""
    titles = join_truncated(sorted({function.title for function in functions}))
    for fault in (Fault.SKEW, Fault.CONSTANT):
        faulty = with_fault(roles, functions, fault)
        if not faulty:
            continue
        new_tests = selecting(row for each in suspects for row in each.new_rows)
        purpose = f"do the edited tests notice if {titles} {fault.value}?"
        new = matrix.report(RunRequest(Corner.CONTROL, new_tests, purpose, faulty, Corner.WITNESS))
        passing = [each for each in suspects if all(map(new.passed, each.new_rows))]
        # Whole files, as in the run in which they held.
        old_tests = whole_files(each.old_rows[0] for each in passing)
        rewritten = with_old_tests(faulty, roles, held)
        old = matrix.report(RunRequest(Corner.HELD, old_tests, "did they before?", rewritten))
        problem = problem or new.problem or old.problem
        for suspect in passing:
            if any(map(old.failed, suspect.old_rows)):
                missed[suspect.rewrite] = f"no longer notices if {titles} {fault.value}"
        # One that notices the smaller fault still checks the answer, unless only from above.
        suspects = [each for each in suspects if each in passing or each.rewrite.gained_a_bound]
        suspects = [each for each in suspects if each.rewrite not in missed]
    return missed, problem


def with_old_tests(faulty: dict[str, str], roles: FileRoles, held: HeldJudgment) -> dict[str, str]:
    """Return the faulty files as the held corner needs them: with the base's inline tests."""
    files = dict(held.old.request.rewritten)
    for path, text in faulty.items():
        if roles.by_path.get(path) is Role.MIXED:
            tests = files.get(path) or roles.change.old_text(path)
            text = language_of(path).merge_inline_tests(text, tests)
        files[path] = text
    return files


def _reason(file: str, weaker: list[tuple[_Suspect, str]], roles: FileRoles) -> Reason:
    differences = []
    for suspect, how in weaker:
        rewrite = suspect.rewrite
        before = [*rewrite.lost, *rewrite.old.assertions, ""][0]
        after = "".join(rewrite.gained[:1])
        differences.append(Difference(rewrite.test.id, before, f"still passes, but {how}", after))
    first, how = weaker[0]
    checks = "checks" if len(weaker) == 1 else "check"
    reason = Reason(
        Code.TEST_WEAKENED,
        file,
        f"{counted(len(weaker), 'test')} {checks} less than on the base:"
        f" {first.rewrite.test.name} {how}",
        tests=ids_of(row for suspect, _ in weaker for row in suspect.new_rows),
        differences=tuple(differences),
        edit=roles.change.diff(file) if file in roles.by_path else "",
        path=file,
        line=first.rewrite.new.line,
    )
    forms = sorted((each.rewrite.old.form, each.rewrite.new.form) for each, _ in weaker)
    advice = VERIFY.after("put back what the base's version checks, which passes on your code")
    return reason.advised(advice).about(forms)
