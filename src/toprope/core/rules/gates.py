"""Every required gate was executed on this state and passed, and no gate's latest run failed."""

from collections.abc import Iterator

from toprope.core.admissibility import UNATTESTED, objection
from toprope.core.context import RuleContext, Statements
from toprope.core.details import CrossRun, Execution, Start
from toprope.core.records import Authority, Kind, Record, Status
from toprope.core.rules.depth import Examined, history
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Reason, Row, RowKind, counted, join_truncated
from toprope.values import dataclass

FROM_BUNDLE = "bundle "  # how the source of a result from another machine starts

# Where sources disagree, the first of these rules: a failure anywhere is never hidden by a pass elsewhere.
_PRECEDENCE = (Status.FAIL, Status.DRIFT, Status.PASS, Status.INADMISSIBLE, Status.BLOCKED)
_PUSH = "commit and push, then: toprope import-ci --wait"


@dataclass(frozen=True)
class GateStatus:
    status: Status
    record: Record | None = None


def gate_status(context: RuleContext, name: str, authority: Authority | None = None) -> GateStatus:
    """Where a gate stands on this state: by the latest run from each source, of any authority or the one named."""
    runs = [record for record in _runs(context, name) if authority in (None, record.authority)]
    # Another command under the gate's name neither passes it nor takes the place of its real result.
    runs = [
        record for record in runs if record.definition == context.policy.definition(name)
    ] or runs
    latest = {_source(context, record): record for record in sorted(runs, key=_recency)}
    found = [
        GateStatus(
            Status.INADMISSIBLE if objection(context, record) else record.status or Status.BLOCKED,
            record,
        )
        for record in latest.values()
    ]
    if found:
        return min(found, key=lambda one: _weight(context, one))
    earlier = [
        record
        for record in context.all(Kind.EXECUTION, name)
        if not context.speaks_of_state(record)
    ]
    return GateStatus(Status.STALE, earlier[-1]) if earlier else GateStatus(Status.MISSING)


def crossrun_of(context: RuleContext, execution: Record) -> CrossRun | None:
    """The cross-run that goes with an execution. One against another base says nothing of the change."""
    own = [
        r
        for r in context.current(Kind.CROSSRUN, execution.name)
        if r.detail.get("execution") == execution.id
    ]
    for record in reversed(own):
        if record.target.base == context.state.base:
            return record.read(CrossRun)
    if (
        own and context.state.is_base
    ):  # the change has become the base, so only what concerns the run itself is left
        run = own[-1].read(CrossRun)
        reasons = tuple(
            reason for reason in run.reasons if run.hidden or reason.code is Code.NO_TESTS_RAN
        )
        return CrossRun(execution.id, run.hidden, run.ambient, searched_all=True, reasons=reasons)
    return None


def crossrun_history(context: RuleContext, name: str) -> list[Examined]:
    """The gate's cross-runs that speak of this state and base, in the order in which they ran."""
    return sorted(history(context, name), key=lambda one: _recency(one.execution))


def is_replaced(context: RuleContext, name: str) -> bool:
    """Whether a policy that awaits approval defines this gate differently, or not at all."""
    return context.policies.proposed.definition(name) != context.policy.definition(name)


def gates_passed(context: RuleContext) -> Statements:
    for name in context.policy.gate_names:
        now = gate_status(context, name)
        required = name in context.policy.required_gates
        attested = (
            context.current(Kind.ATTESTATION, name)
            if now.status in (Status.MISSING, Status.STALE)
            else []
        )
        if attested:
            yield Row(
                name,
                Status.MISSING,
                required,
                RowKind.ATTESTATION,
                "agent",
                note="attested, never executed",
            )
        else:
            yield _row(context, name, now, required)
        if now.status is Status.PASS:
            yield from _earlier_failures(context, name)
            if name not in context.policy.gates.local:
                yield Notice("ci-only", f"{name} runs only in CI, so it has no cross-run")
        elif _fails_because_replaced(context, name, now):
            yield Notice(
                "gate-replaced",
                f"{name} does not pass as the base defines it, and the change replaces it",
            )
        elif attested and required:
            yield Reason(
                Code.ATTESTED_NOT_EXECUTED, name, "attested, never executed", _supply(context, name)
            )
        elif (
            required
            or now.status in (Status.FAIL, Status.DRIFT)
            or _has_unanswered_failure(context, name)
        ):
            yield _reason(context, name, now)


def _has_unanswered_failure(context: RuleContext, name: str) -> bool:
    """Whether the gate failed on this state, and has not passed since. A BLOCKED run answers nothing."""
    failed = {}
    for record in sorted(_runs(context, name), key=_recency):
        if record.status in (Status.PASS, Status.FAIL) and not objection(context, record):
            failed[_source(context, record)] = record.status is Status.FAIL
    return any(failed.values())


def _runs(context: RuleContext, name: str) -> list[Record]:
    """The gate's runs on this state, less those under the one of the exam's two policies that does not rule."""
    other = {
        context.policies.inherited.definition(name),
        context.policies.proposed.definition(name),
    } - {context.policy.definition(name)}
    return [
        record for record in context.current(Kind.EXECUTION, name) if record.definition not in other
    ]


def _source(context: RuleContext, record: Record) -> tuple[object, ...]:
    """A later result takes the place of an earlier one only if it is from the same source."""
    if record.authority is not Authority.CI:
        return record.authority, record.source
    ci = record.detail.get("ci", {})
    never_counts = ci.get("saved") and context.state.run_context is not RunContext.LOCAL
    return (
        record.authority,
        bool(never_counts),
        *map(ci.get, ("repository", "job", "event", "branch")),
    )


def _recency(record: Record) -> tuple[int, int, bool, str]:
    """Results from elsewhere can be brought in out of order. Between equals, the ledger's order rules."""
    if record.authority is not Authority.CI:
        return 0, 0, False, record.at if record.source.startswith(FROM_BUNDLE) else ""
    ci = record.detail.get("ci", {})
    failed_by_api = record.status is Status.FAIL and not ci.get(
        "saved"
    )  # no file overrules GitHub on the same attempt
    return ci.get("run_id", 0), ci.get("run_attempt", 0), failed_by_api, ""


def _weight(context: RuleContext, one: GateStatus) -> tuple[int, bool, bool]:
    """Of equal results, the one with a cross-run says most, and then one that was not made in CI."""
    assert one.record
    return (
        _PRECEDENCE.index(one.status),
        not crossrun_of(context, one.record),
        one.record.authority is Authority.CI,
    )


def _row(context: RuleContext, name: str, now: GateStatus, required: bool) -> Row:
    if not (record := now.record):
        return Row(name, now.status, required)
    kind = RowKind.CI_EXECUTION if record.authority is Authority.CI else RowKind.EXECUTION
    return Row(
        name, now.status, required, kind, record.source, record.id, context.carried_over(record)
    )


def _earlier_failures(context: RuleContext, name: str) -> Iterator[Notice]:
    if failures := [record for record in _runs(context, name) if record.status is Status.FAIL]:
        message = (
            f"{name} failed {counted(len(failures), 'time')} on this same state before it passed"
        )
        yield Notice("earlier-failure", f"{message} (toprope log {failures[-1].id})")


def _fails_because_replaced(context: RuleContext, name: str, now: GateStatus) -> bool:
    """Then it is part of the person's decision on the policy. A test that ran and failed is always the agent's."""
    if (
        now.status not in (Status.FAIL, Status.BLOCKED)
        or not now.record
        or not is_replaced(context, name)
    ):
        return False
    if now.record.read(Execution).failed_tests:
        return False
    proposed = context.policies.proposed
    runs = [
        record
        for record in context.current(Kind.EXECUTION, name)
        if record.definition == proposed.definition(name)
    ]
    return name not in proposed.gates.local or (bool(runs) and runs[-1].status is Status.PASS)


def _supply(context: RuleContext, name: str) -> str:
    if name in context.policy.gates.local:
        return "toprope verify"
    if name in context.policy.ci_steps:
        return _PUSH
    return f"define {name} in the policy, under [gates.local] or [ci_steps]"


def _reason(context: RuleContext, name: str, now: GateStatus) -> Reason:
    supply = _supply(context, name)
    if not (record := now.record):
        return Reason(Code.GATE_MISSING, name, "has not run on this state", supply)
    if now.status is Status.STALE:
        moved = "HEAD moved" if record.target.content == context.state.content else "files changed"
        return Reason(Code.STALE, name, f"{moved} since it last ran", supply)
    if now.status is Status.INADMISSIBLE:
        fault, attest = (
            objection(context, record),
            f'toprope attest --rung {name} --note "what you saw"',
        )
        fix = f"look at its artifacts, then: {attest}" if fault.endswith(UNATTESTED) else supply
        return Reason(
            Code.INADMISSIBLE,
            name,
            f"the result from {record.source} breaks the rule of {fault}",
            fix,
        )
    run = record.read(Execution)
    if now.status is Status.DRIFT:
        declare = f'if the gate writes them, declare them: [gates.local.{name}] outputs = ["{run.moved[0]}"]'
        message = f"the tree moved while it ran, so it establishes nothing: {join_truncated(run.moved, 8)}"
        return Reason(Code.DRIFT, name, message, f"toprope verify ({declare})")
    if now.status is Status.BLOCKED:
        by_ci = (
            ", or let CI supply it: toprope import-ci" if name in context.policy.ci_steps else ""
        )
        fix = f"make it able to run, then: toprope verify{by_ci}"
        if record.authority is Authority.CI and name not in context.policy.gates.local:
            fix = "have the step run to its end in CI, then: toprope import-ci --wait"
        return Reason(
            Code.GATE_BLOCKED,
            name,
            f"could not run: {run.problem}",
            fix,
            excerpt=run.excerpt,
            log=record.log,
        )
    return _failure(context, record, run)


def _failure(context: RuleContext, record: Record, run: Execution) -> Reason:
    message = (
        f"failed in {record.source}" if run.exit_code is None else f"failed (exit {run.exit_code})"
    )
    if run.failed_tests:
        message = f"{counted(len(run.failed_tests), 'test')} failed"
    crossrun, starts = crossrun_of(context, record), context.all(Kind.START)
    if crossrun and crossrun.failed_on_base:
        old = crossrun.failed_on_base
        preexisting = set(run.failed_tests) <= set(old)
        message += (
            ", as on the base"
            if preexisting
            else f"; of these, the base already failed {join_truncated(old)}"
        )
    else:
        preexisting = (
            not run.failed_tests and bool(starts) and record.name in starts[-1].read(Start).failing
        )
        message += "; it already failed when the work started" if preexisting else ""
    return Reason(
        Code.GATE_FAILED,
        record.name,
        message,
        f"fix it, {_PUSH}" if record.authority is Authority.CI else "fix it, then: toprope verify",
        tests=run.failed_tests,
        excerpt=run.excerpt,
        log=record.log,
        preexisting=preexisting or None,
    )
