"""The change did not bend its tests, and a test proves what it claims."""

from collections.abc import Iterator

from toprope.evidence.case import Case, Statements
from toprope.evidence.details import Coverage, CrossRun, Execution, Start
from toprope.evidence.policy.model import WitnessDemand
from toprope.evidence.records import Authority, Claim, Kind, Status
from toprope.evidence.rules.gates import crossrun_of, standing
from toprope.evidence.verdict import Code, Notice, Reason, counted, some


def crossruns(case: Case) -> dict[str, CrossRun]:
    """The cross-runs that count, by gate."""
    found = {}
    for name in case.policy.gates.local:
        local = standing(case, name, Authority.LOCAL)
        if local.record and local.status in (Status.PASS, Status.FAIL) and (run := crossrun_of(case, local.record)):
            found[name] = run
    return found


def claim_of(case: Case) -> Claim | None:
    """What was claimed for this state, or else when the work started."""
    claims = [record for record in case.all(Kind.CLAIM) if record.target.content == case.state.content]
    return Claim(claims[-1].name) if claims else _started_with(case)


def witnesses_of(case: Case) -> tuple[str, ...]:
    """The tests that fail on the base and pass on the change. For a fix, a missing name is no failure."""
    runs = crossruns(case).values()
    by_name = [] if claim_of(case) is Claim.FIX else [test for run in runs for test in run.name_witnesses]
    return tuple(dict.fromkeys([test for run in runs for test in run.witnesses] + by_name))


def tests_not_bent(case: Case) -> Statements:
    runs, without = crossruns(case), []
    for name, gate in case.policy.gates.local.items():
        now = standing(case, name)
        if name in runs:
            yield from runs[name].reasons
            yield from runs[name].notices
        elif now.status is Status.PASS and now.record:
            cannot_run_here = standing(case, name, Authority.LOCAL).status is Status.BLOCKED
            if gate.crossrun and now.record.read(Execution).runner and not cannot_run_here:
                yield Reason(
                    Code.GATE_MISSING, name, "passed, but has no cross-run against this base", "toprope verify"
                )
            else:
                without.append(name)
    if without:
        why = "no test runner was recognised, it is switched off, or the gate passed elsewhere"
        yield Notice(
            "no-crossrun",
            f"no cross-run was made for {some(without, 8)} ({why})"
            if not runs
            else f"no cross-run was made for {some(without, 8)}",
        )


def claim_witnessed(case: Case) -> Statements:
    claim, runs = claim_of(case), crossruns(case)
    if (started := _started_with(case)) and claim is not started:
        yield Notice("claim-changed", f"the work started as a {started} and is now claimed as a {claim}")
    if witnesses_of(case) or any(
        standing(case, name).status not in _SETTLED
        for name in case.policy.gates.local
        if name in case.policy.required_gates
    ):
        return
    source_changed = any(run.source_changed for run in runs.values())
    always = case.policy.crossrun.witness is WitnessDemand.ALWAYS and source_changed
    if not always and claim not in (Claim.FIX, Claim.FEATURE):
        if source_changed and claim is None:
            yield Notice("no-witness", "no witness: no test fails on the base and passes on this change")
    elif not runs:
        message = f"the {claim} is unproven: no gate has a recognised test runner, so no witness could be sought"
        yield Reason(Code.CROSSRUN_UNAVAILABLE, f"claim: {claim}", message).about(case.state.content, case.state.base)
    elif not any(r.code in (Code.CROSSRUN_UNAVAILABLE, Code.FLAKY) for run in runs.values() for r in run.reasons):
        yield _no_witness(claim, list(runs.values()))


_SETTLED = (Status.PASS,)


def _no_witness(claim: Claim | None, runs: list[CrossRun]) -> Reason:
    subject = f"claim: {claim}" if claim in (Claim.FIX, Claim.FEATURE) else 'witness = "always"'
    add_a_test = "add a test that fails without your change, then: toprope verify"
    if by_name := tuple(test for run in runs for test in run.name_witnesses):
        message = "the new tests fail on the base only because a name is missing there, which shows no bug"
        fix = "add a test that shows the wrong behaviour; or, if this is new behaviour: toprope verify --claim feature"
        return Reason(Code.NO_WITNESS, subject, message, fix, tests=by_name)
    if not any(run.source_changed for run in runs):
        return Reason(Code.NO_WITNESS, subject, "no source differs from the base, so nothing is proven", add_a_test)
    return Reason(Code.NO_WITNESS, subject, "no test fails on the base and passes on this change", add_a_test)


def coverages(case: Case) -> list[Coverage]:
    return list(_joined([run.coverage for run in crossruns(case).values() if run.coverage]))


def changed_lines_covered(case: Case) -> Statements:
    floor = case.policy.crossrun.coverage_floor
    for coverage in coverages(case):
        missed = sum(len(lines.numbers) for lines in coverage.uncovered)
        places = some([f"{lines.path}:{some([str(n) for n in lines.numbers], 6)}" for lines in coverage.uncovered])
        message = f"no test runs {missed} of {counted(coverage.changed, 'changed line')}: {places}"
        if floor is not None and missed and 100 * (1 - missed / coverage.changed) < floor:
            yield Reason(Code.UNCOVERED, f"floor {floor:g}%", message, "test those lines, then: toprope verify")
        elif missed:
            yield Notice("uncovered", message)
        if coverage.unmeasured:
            message = f"coverage is unmeasured for {some(coverage.unmeasured)}: {coverage.problem}"
            if floor:
                yield Reason(Code.UNCOVERED, f"floor {floor:g}%", message, "toprope verify --cover --again")
            else:
                yield Notice("unmeasured", message)


def _joined(measured: list[Coverage]) -> Iterator[Coverage]:
    yield from measured


def _started_with(case: Case) -> Claim | None:
    starts = case.all(Kind.START)
    return starts[-1].read(Start).claim if starts else None
