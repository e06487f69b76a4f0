"""The change did not bend its tests, and a test proves what it claims."""

from toprope.core.context import RuleContext, Statements
from toprope.core.coverage import joined_coverage
from toprope.core.details import Coverage, CrossRun, Execution
from toprope.core.policy.model import WitnessDemand
from toprope.core.records import Authority, Claim, Status
from toprope.core.rules.claims import claim_of as claim_of
from toprope.core.rules.depth import with_deeper
from toprope.core.rules.gates import crossrun_history, crossrun_of, gate_status
from toprope.core.verdict import Code, Notice, Reason, counted, join_truncated


def crossruns(case: RuleContext) -> dict[str, CrossRun]:
    """The cross-runs that count, by gate."""
    found = {}
    for name in case.policy.gates.local:
        local = gate_status(case, name, Authority.LOCAL)
        if (
            local.record
            and local.status in (Status.PASS, Status.FAIL)
            and (run := crossrun_of(case, local.record))
        ):
            found[name] = with_deeper(run, crossrun_history(case, name))
    return found


def witnesses_of(case: RuleContext) -> tuple[str, ...]:
    """The tests that fail on the base and pass on the change. For a fix, a missing name is no failure."""
    runs = crossruns(case).values()
    by_name = (
        [] if claim_of(case) is Claim.FIX else [test for run in runs for test in run.name_witnesses]
    )
    return tuple(dict.fromkeys([test for run in runs for test in run.witnesses] + by_name))


def lacks_witness(case: RuleContext) -> bool:
    """Whether the claim or the policy demands a witness, and there is none."""
    is_demanded = claim_of(case) in (Claim.FIX, Claim.FEATURE)
    if case.policy.crossrun.witness is WitnessDemand.ALWAYS and not case.state.is_base:
        runs = [run for run in crossruns(case).values() if run.corners]
        # Without a cross-run of tests, nothing says that the source is unchanged.
        is_demanded = is_demanded or not runs or any(run.source_changed for run in runs)
    return is_demanded and not witnesses_of(case)


def tests_not_bent(case: RuleContext) -> Statements:
    runs, without = crossruns(case), []
    for name, gate in case.policy.gates.local.items():
        now = gate_status(case, name)
        if name in runs:
            yield from runs[name].reasons
            yield from runs[name].notices
            continue
        # A later run that was blocked or cut off does not take back what an earlier one found.
        yield from with_deeper(CrossRun(""), crossrun_history(case, name)).reasons
        if (
            now.status is Status.PASS
            and now.record
            and now.record.read(Execution).runner
            and gate.crossrun
        ):
            if gate_status(case, name, Authority.LOCAL).status is Status.BLOCKED:
                yield Notice(
                    "no-crossrun", f"no cross-run was made for {name}, which cannot run here"
                )
            elif now.record.authority is Authority.LOCAL or not case.state.is_base:
                message = "passed, but has no cross-run against this base"
                yield Reason(Code.GATE_MISSING, name, message, "toprope verify")
        elif now.status is Status.PASS:
            without.append(name)
    if without:
        off = all(not case.policy.gates.local[name].crossrun for name in without)
        why = "the policy switches it off" if off else "no test runner was recognised"
        yield Notice(
            "no-crossrun", f"no cross-run was made for {join_truncated(without, 8)}: {why}"
        )


def claim_witnessed(case: RuleContext) -> Statements:
    claim, runs = claim_of(case), [run for run in crossruns(case).values() if run.corners]
    local = [name for name in case.policy.gates.local if name in case.policy.required_gates]
    reasons = [reason for run in crossruns(case).values() for reason in run.reasons]
    silent = any(reason.code in (Code.NO_TESTS_RAN, Code.FLAKY) for reason in reasons)
    if silent or any(gate_status(case, name).status is not Status.PASS for name in local):
        return  # there is other work first
    if lacks_witness(case):
        yield _no_witness(case, claim, runs)
    elif claim is None and not witnesses_of(case) and any(run.source_changed for run in runs):
        yield Notice("no-witness", _why_no_witness(runs))


def _why_no_witness(runs: list[CrossRun]) -> str:
    for run in runs:
        if run.witness_problem:
            return f"no witness could be observed: {run.witness_problem}"
    tests = "test" if all(run.searched_all for run in runs) else "new or edited test"
    return f"no witness: no {tests} fails on the base and passes on this change"


def _no_witness(case: RuleContext, claim: Claim | None, runs: list[CrossRun]) -> Reason:
    subject = f"claim: {claim}" if claim in (Claim.FIX, Claim.FEATURE) else 'witness = "always"'
    add_a_test = "add a test that fails without your change, then: toprope verify"
    problems = [run.witness_problem for run in runs if run.witness_problem]
    if case.state.is_base or (runs and not any(run.source_changed for run in runs)):
        return Reason(
            Code.NO_WITNESS,
            subject,
            "no source differs from the base, so nothing is proven",
            add_a_test,
        )
    if problems or not runs:
        why = problems[0] if problems else "no gate that ran here has a recognised test runner"
        reason = Reason(Code.CROSSRUN_UNAVAILABLE, subject, f"no witness could be observed: {why}")
        return reason.about(case.state.content, case.state.base)
    if by_name := tuple(test for run in runs for test in run.name_witnesses):
        message = "the new tests fail on the base only because a name is missing there, which shows no bug"
        fix = "add a test that shows the wrong behaviour; or, if this is new behaviour: toprope verify --claim feature"
        return Reason(Code.NO_WITNESS, subject, message, fix, tests=by_name)
    if not all(run.searched_all for run in runs):
        return Reason(
            Code.NO_WITNESS,
            subject,
            "no witness was sought among the unchanged tests yet",
            "toprope verify",
        )
    return Reason(
        Code.NO_WITNESS, subject, "no test fails on the base and passes on this change", add_a_test
    )


def coverages(case: RuleContext) -> list[Coverage]:
    """What all gates together measured, if any did."""
    measured = [run.coverage for run in crossruns(case).values() if run.coverage]
    return [joined_coverage(measured)] if measured else []


def changed_lines_covered(case: RuleContext) -> Statements:
    floor, measured = case.policy.crossrun.coverage_floor, coverages(case)
    if floor and not measured and not case.state.is_base:
        yield from _unmeasured(case, f"floor {floor:g}%")
    for coverage in measured:
        missed = sum(len(lines.numbers) for lines in coverage.uncovered)
        places = join_truncated(
            [
                f"{lines.path}:{join_truncated([str(n) for n in lines.numbers], 6)}"
                for lines in coverage.uncovered
            ]
        )
        message = f"no test runs {missed} of {counted(coverage.changed, 'changed line')}: {places}"
        if (
            floor is not None
            and missed
            and 100 * (coverage.changed - missed) < floor * coverage.changed
        ):
            yield Reason(
                Code.UNCOVERED,
                f"floor {floor:g}%",
                message,
                "test those lines, then: toprope verify",
            )
        elif missed:
            yield Notice("uncovered", message)
        elif coverage.changed:
            yield Notice(
                "covered", f"tests run every changed line that was measured ({coverage.changed})"
            )
        if coverage.unmeasured:
            message = f"coverage is unmeasured for {join_truncated(coverage.unmeasured)}: {coverage.problem}"
            if floor:
                yield Reason(
                    Code.UNCOVERED, f"floor {floor:g}%", message, "toprope verify --cover --again"
                )
            else:
                yield Notice("unmeasured", message)


def _unmeasured(case: RuleContext, subject: str) -> Statements:
    """No gate measured coverage. Only a required gate that has yet to pass puts that question off."""
    waiting = [
        name
        for name in case.policy.gates.local
        if gate_status(case, name).status is not Status.PASS
    ]
    if any(name in case.policy.required_gates for name in waiting):
        return
    message = "coverage is unmeasured: no gate measured it"
    fix = 'name a report in a gate that runs tests (coverage = "PATH"), then: toprope verify'
    if waiting:
        message += f", and {join_truncated(waiting)} did not pass"
        fix = f"have {join_truncated(waiting)} pass, or {fix}"
    yield Reason(Code.UNCOVERED, subject, message, fix)
