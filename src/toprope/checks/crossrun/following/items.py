"""What is said of the held corner, once the edits that only follow the source are told apart."""

from functools import partial

from toprope.checks.crossrun.following.snapshots import judge_snapshots
from toprope.checks.crossrun.judge.fates import Fates
from toprope.checks.crossrun.judge.findings import findings_of
from toprope.checks.crossrun.judge.held import HeldJudgment
from toprope.checks.crossrun.judge.weakened import Fate
from toprope.checks.crossrun.matrix import Matrix
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, ids_of
from toprope.checks.crossrun.scheduler import Scheduler
from toprope.core.verdict import Code, Notice, Reason
from toprope.values import replace

_REPEATS_THE_SOURCE = "; each changed line of the snapshots is a changed line of the source"


def held_findings(
    scheduler: Scheduler, gate: Report, held: HeldJudgment
) -> tuple[list[Reason | Notice], list[TestResult]]:
    """Return the findings on the base's tests, and the tests that were only rewired."""
    roles = scheduler.roles
    if not held.weakened:
        return findings_of(held, roles), []
    fates = Fates(roles, gate, held.old.results, held.old.renames)
    bent = []
    for each in held.weakened:
        if each.fails and each.now is Fate.PASSED and each.on_base is TestOutcome.PASSED:
            bent.append(each.test)
    rewired, notices = _rewired(scheduler, gate, held, bent)
    left = [each for each in held.weakened if each.test not in rewired]

    unedited = [test for test in bent if test not in rewired and fates.is_left_alone(test)]
    judge = partial(judge_snapshots, roles=roles, held=held, failing=unedited)
    # In a matrix of their own, or these runs would count as the held corner.
    by_snapshot, _ = scheduler.complete(judge, Matrix(gate))

    versions = {each.test.id: ids_of(fates.passing_versions(each.test)) for each in left}
    findings: list[Reason | Notice] = []
    for finding in findings_of(replace(held, weakened=left), roles):
        if isinstance(finding, Reason):
            finding = _with_versions(finding, versions)
            finding = _for_the_agent(finding, set(ids_of(by_snapshot)))
        findings.append(finding)
    return [*findings, *notices], rewired


def _rewired(
    scheduler: Scheduler, gate: Report, held: HeldJudgment, bent: list[TestResult]
) -> tuple[list[TestResult], list[Notice]]:
    if not bent or not scheduler.roles.code:
        return [], []
    try:
        from toprope.checks.crossrun.following.rewired import judge_rewired  # needs a parser

        judge = partial(judge_rewired, roles=scheduler.roles, held=held, failing=bent)
        found, _ = scheduler.complete(judge, Matrix(gate))
    except ImportError:
        return [], []  # they stay items for a person
    return found


def _with_versions(reason: Reason, versions: dict[str, tuple[str, ...]]) -> Reason:
    ids = [version for test in reason.tests for version in versions.get(test, ())]
    return replace(reason, new_versions=tuple(dict.fromkeys(ids)))


def _for_the_agent(reason: Reason, by_snapshot: set[str]) -> Reason:
    """Return an item as the agent's to disclose, if its tests fail only for such snapshots."""
    if reason.code is not Code.EXPECTATION_CHANGED or not by_snapshot.issuperset(reason.tests):
        return reason
    return replace(reason, message=reason.message + _REPEATS_THE_SOURCE, disclosable=True)
