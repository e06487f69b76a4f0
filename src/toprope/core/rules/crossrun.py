"""Rules on the cross-runs: the base's tests still hold, and tests show what the change claims."""

from toprope.core.advice import VERIFY, command, sentence
from toprope.core.context import RuleContext, Statements
from toprope.core.coverage import joined_coverage
from toprope.core.details import Coverage, CrossRun, Execution
from toprope.core.policy.model import WitnessDemand
from toprope.core.records import Authority, Claim, Status
from toprope.core.rules.claims import claim_of
from toprope.core.rules.depth import with_deeper
from toprope.core.rules.gates import crossrun_history, crossrun_of, gate_status, has_passed
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, counted, join_truncated
from toprope.values import replace

_NEED_A_WITNESS = (Claim.FIX, Claim.FEATURE)
_ONLY_HOLLOW_TESTS = "the new tests do not depend on what the changed code does"


def crossruns(context: RuleContext) -> dict[str, CrossRun]:
    """Return the cross-runs that count, by gate."""
    found = {}
    for name in context.policy.gates.local:
        local = gate_status(context, name, Authority.LOCAL)
        if not local.record or local.status not in (Status.PASS, Status.FAIL):
            continue
        run = crossrun_of(context, local.record)
        if run:
            found[name] = with_deeper(run, crossrun_history(context, name))
    return found


def tests_not_bent(context: RuleContext) -> Statements:
    runs = crossruns(context)
    exempt = []  # gates that passed and need no cross-run
    for name, gate in context.policy.gates.local.items():
        if name in runs:
            yield from _for_the_claim(context, runs[name])
            yield from runs[name].notices
        else:
            # A later run that was blocked or cut off does not take back what an earlier one found.
            earlier = with_deeper(CrossRun(""), crossrun_history(context, name))
            yield from _for_the_claim(context, earlier)

        now = gate_status(context, name)
        if now.status is not Status.PASS or not now.record:
            continue
        if not gate.crossrun or not now.record.read(Execution).runner:
            exempt.append(name)  # at most its source was read
        elif name in runs:
            continue
        elif gate_status(context, name, Authority.LOCAL).status is Status.BLOCKED:
            message = f"no cross-run was made for {name}, which cannot run here"
            yield Notice(NoticeCode.NO_CROSSRUN, message)
        elif now.record.authority is Authority.LOCAL or not context.state.is_base:
            message = "passed, but has no cross-run against this base"
            yield Reason(Code.GATE_MISSING, name, message).advised(VERIFY)

    if exempt:
        why = "the policy switches it off"
        if any(context.policy.gates.local[name].crossrun for name in exempt):
            why = "no test runner was recognised"
        message = f"no cross-run was made for {join_truncated(exempt, 8)}: {why}"
        yield Notice(NoticeCode.NO_CROSSRUN, message)


def _for_the_claim(context: RuleContext, run: CrossRun) -> Statements:
    """Yield a run's reasons. A refactor changes no output, so its snapshots are for a person."""
    for reason in run.reasons:
        if reason.code is Code.EXPECTATION_CHANGED and claim_of(context) is Claim.REFACTOR:
            yield replace(reason, disclosable=None)
        else:
            yield reason


def claim_witnessed(context: RuleContext) -> Statements:
    if _has_other_work_first(context):
        return
    runs = _runs_of_tests(context)
    if lacks_witness(context):
        yield _no_witness(context, runs)
    elif claim_of(context) is None and _may_behave_otherwise(runs) and not witnesses_of(context):
        yield Notice(NoticeCode.NO_WITNESS, _why_no_witness(runs))


def witnesses_of(context: RuleContext) -> tuple[str, ...]:
    """Return the tests that fail on the base and pass on the change.

    For a fix, a test that fails only because a name is missing does not count.
    """
    runs = crossruns(context).values()
    tests: list[str] = []
    for run in runs:
        tests += run.witnesses
    if claim_of(context) is not Claim.FIX:
        for run in runs:
            tests += run.name_witnesses
    return tuple(dict.fromkeys(tests))


def lacks_witness(context: RuleContext) -> bool:
    """Return True if the claim or the policy demands a witness, and there is none."""
    return _demands_witness(context) and not witnesses_of(context)


def _demands_witness(context: RuleContext) -> bool:
    if claim_of(context) in _NEED_A_WITNESS:
        return True
    if context.policy.crossrun.witness is not WitnessDemand.ALWAYS or context.state.is_base:
        return False
    runs = _runs_of_tests(context)
    # Without a cross-run of tests, nothing says that the source is unchanged.
    return not runs or _source_changed(runs)


def _runs_of_tests(context: RuleContext) -> list[CrossRun]:
    """Return the cross-runs that count, less those of linters and type checkers."""
    return [run for run in crossruns(context).values() if run.corners]


def _source_changed(runs: list[CrossRun]) -> bool:
    return any(run.source_changed for run in runs)


def _may_behave_otherwise(runs: list[CrossRun]) -> bool:
    return any(run.source_changed and not run.same_code for run in runs)


def _has_other_work_first(context: RuleContext) -> bool:
    for run in crossruns(context).values():
        if any(reason.code in (Code.NO_TESTS_RAN, Code.FLAKY) for reason in run.reasons):
            return True
    return _awaits_required_gate(context)


def _awaits_required_gate(context: RuleContext) -> bool:
    policy = context.policy
    required = [name for name in policy.gates.local if name in policy.required_gates]
    return not all(has_passed(context, name) for name in required)


def _why_unobserved(runs: list[CrossRun]) -> str:
    """Return why a witness may have gone unseen; empty if none can have."""
    if not runs:
        return "no witness could be observed: no gate that ran here has a recognised test runner"
    for run in runs:
        if run.witness_problem:
            return f"no witness could be observed: {run.witness_problem}"
    return ""


def _has_hollow_tests(runs: list[CrossRun]) -> bool:
    return any(reason.code is Code.HOLLOW_TEST for run in runs for reason in run.reasons)


def _why_no_witness(runs: list[CrossRun]) -> str:
    unobserved = _why_unobserved(runs)
    if unobserved:
        return unobserved
    if _has_hollow_tests(runs):
        return f"no witness: {_ONLY_HOLLOW_TESTS}"
    if all(run.searched_all for run in runs):
        return "no witness: no test fails on the base and passes on this change"
    return "no witness: no new or edited test fails on the base and passes on this change"


def _no_witness(context: RuleContext, runs: list[CrossRun]) -> Reason:
    claim = claim_of(context)
    subject = 'witness = "always"'
    if claim in _NEED_A_WITNESS:
        subject = f"claim: {claim}"
    add_a_test = VERIFY.after("add a test that fails without your change")

    if context.state.is_base or (runs and not _source_changed(runs)):
        message = "no source differs from the base, so nothing is proven"
        return Reason(Code.NO_WITNESS, subject, message).advised(add_a_test)

    unobserved = _why_unobserved(runs)
    if unobserved:
        reason = Reason(Code.CROSSRUN_UNAVAILABLE, subject, unobserved)
        return reason.about(context.state.content, context.state.base)

    by_name: tuple[str, ...] = ()
    for run in runs:
        by_name += run.name_witnesses
    if by_name:
        message = (
            "the new tests fail on the base only because a name is missing there, "
            "which shows no bug"
        )
        advice = sentence(
            "add a test that shows the wrong behaviour; or, if this is new behaviour: ",
            command("verify", "--claim", "feature"),
        )
        return Reason(Code.NO_WITNESS, subject, message, tests=by_name).advised(advice)

    if not all(run.searched_all for run in runs):
        message = "no witness was sought among the unchanged tests yet"
        return Reason(Code.NO_WITNESS, subject, message).advised(VERIFY)

    message = "no test fails on the base and passes on this change"
    if _has_hollow_tests(runs):
        message = _ONLY_HOLLOW_TESTS
    return Reason(Code.NO_WITNESS, subject, message).advised(add_a_test)


def changed_lines_covered(context: RuleContext) -> Statements:
    floor = context.policy.crossrun.coverage_floor
    measured = coverages(context)
    if floor and not measured and not context.state.is_base:
        yield from _nothing_measured(context, floor)
    for coverage in measured:
        yield from _measured_lines(coverage, floor)
        if coverage.unmeasured:
            yield _unmeasured_files(coverage, floor)


def coverages(context: RuleContext) -> list[Coverage]:
    """Return what all gates together measured, as one entry; no entry if none measured."""
    measured = [run.coverage for run in crossruns(context).values() if run.coverage]
    if not measured:
        return []
    return [joined_coverage(measured)]


def _measured_lines(coverage: Coverage, floor: float | None) -> Statements:
    missed = sum(len(lines.numbers) for lines in coverage.uncovered)
    if not missed:
        if coverage.changed:
            message = f"tests run every changed line that was measured ({coverage.changed})"
            yield Notice(NoticeCode.COVERED, message)
        return

    places = []
    for lines in coverage.uncovered:
        numbers = [str(number) for number in lines.numbers]
        places.append(f"{lines.path}:{join_truncated(numbers, 6)}")
    changed = counted(coverage.changed, "changed line")
    message = f"no test runs {missed} of {changed}: {join_truncated(places)}"
    if floor and 100 * (coverage.changed - missed) < floor * coverage.changed:
        yield _below_floor(floor, message).advised(VERIFY.after("test those lines"))
    else:
        yield Notice(NoticeCode.UNCOVERED, message)


def _unmeasured_files(coverage: Coverage, floor: float | None) -> Reason | Notice:
    paths = join_truncated(coverage.unmeasured)
    message = f"coverage is unmeasured for {paths}: {coverage.problem}"
    if floor:
        return _below_floor(floor, message).advised(command("verify", "--cover", "--again"))
    return Notice(NoticeCode.UNMEASURED, message)


def _nothing_measured(context: RuleContext, floor: float) -> Statements:
    if _awaits_required_gate(context):
        return  # that gate may yet measure it
    message = "coverage is unmeasured: no gate measured it"
    work = 'name a report in a gate that runs tests (coverage = "PATH")'
    waiting = [name for name in context.policy.gates.local if not has_passed(context, name)]
    if waiting:
        message += f", and {join_truncated(waiting)} did not pass"
        work = f"have {join_truncated(waiting)} pass, or {work}"
    yield _below_floor(floor, message).advised(VERIFY.after(work))


def _below_floor(floor: float, message: str) -> Reason:
    return Reason(Code.UNCOVERED, f"floor {floor:g}%", message)
