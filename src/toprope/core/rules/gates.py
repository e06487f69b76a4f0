"""Rule: every required gate ran on this state and passed, and no gate's latest run failed."""

import re

from toprope.core.admissibility import awaits_attestation, objection
from toprope.core.advice import VERIFY, Advice, attest_command, command, sentence
from toprope.core.context import RuleContext, Statements
from toprope.core.details import CrossRun, Execution, Start
from toprope.core.policy.model import SETUP
from toprope.core.records import Authority, Kind, Record, Status, is_from_bundle
from toprope.core.rules.depth import Examined, history
from toprope.core.state import RunContext
from toprope.core.verdict import (
    Code,
    Notice,
    NoticeCode,
    Reason,
    Row,
    RowKind,
    counted,
    join_truncated,
)
from toprope.values import dataclass, replace

# Where sources disagree, the first of these counts: a pass elsewhere never hides a failure.
_PRECEDENCE = (
    Status.FAIL,
    Status.DRIFT,
    Status.PASS,
    Status.INADMISSIBLE,
    Status.BLOCKED,
    Status.STALE,
)
_IMPORT_CI = command("import-ci", "--wait")
_LACKS_A_PROGRAM = r"(?i)not found|no such file|no module|cannot find|missing packages|to spawn"
_ONLY_ATTESTED = "attested, never executed"


@dataclass(frozen=True)
class GateStatus:
    status: Status
    record: Record | None = None


def gates_passed(context: RuleContext) -> Statements:
    for name in context.policy.gate_names:
        now = gate_status(context, name)
        required = name in context.policy.required_gates
        has_run = now.status not in (Status.MISSING, Status.STALE)
        only_attested = not has_run and bool(context.current(Kind.ATTESTATION, name))
        if only_attested:
            kind = RowKind.ATTESTATION
            yield Row(name, Status.MISSING, required, kind, "agent", note=_ONLY_ATTESTED)
        else:
            yield _row(context, name, now, required)

        if now.status is Status.PASS:
            yield from _limits_of_pass(context, name)
        elif _fails_because_replaced(context, name, now):
            message = f"{name} does not pass as the base defines it, and the change replaces it"
            yield Notice(NoticeCode.GATE_REPLACED, message)
        elif only_attested and required:
            reason = Reason(Code.ATTESTED_NOT_EXECUTED, name, _ONLY_ATTESTED)
            yield reason.advised(_how_to_run(context, name))
        elif required or _has_failed(context, name, now):
            yield _why_not_passed(context, name, now)


def gate_status(context: RuleContext, name: str, authority: Authority | None = None) -> GateStatus:
    """Return where a gate stands on this state, by the latest run from each source.

    With an `authority`, only its runs are looked at.
    """
    runs = [record for record in _runs(context, name) if authority in (None, record.authority)]
    # Another command under the gate's name does not take the place of its real result.
    definition = context.policy.definition(name)
    as_defined = [record for record in runs if record.definition == definition]
    latest = {}
    for record in sorted(as_defined or runs, key=_recency):
        latest[_source(context, record)] = record
    if latest:
        found = [GateStatus(_status_of(context, record), record) for record in latest.values()]
        return min(found, key=lambda one: _weight(context, one))

    for record in reversed(context.all(Kind.EXECUTION, name)):
        if not context.speaks_of_state(record):
            return GateStatus(Status.STALE, record)
    return GateStatus(Status.MISSING)


def has_passed(context: RuleContext, name: str) -> bool:
    return gate_status(context, name).status is Status.PASS


def crossrun_of(context: RuleContext, execution: Record) -> CrossRun | None:
    """Return the cross-run that goes with an execution, if it was made against this base."""
    records = context.current(Kind.CROSSRUN, execution.name)
    own = [record for record in records if record.detail.get("execution") == execution.id]
    for record in reversed(own):
        if record.target.base == context.state.base:
            return record.read(CrossRun)
    if not own or not context.state.is_base:
        return None

    # The change has become the base, so only what concerns the run itself is left.
    run = own[-1].read(CrossRun)
    reasons = run.reasons
    if not run.hidden:
        reasons = tuple(reason for reason in reasons if reason.code is Code.NO_TESTS_RAN)
    return CrossRun(execution.id, run.hidden, run.ambient, searched_all=True, reasons=reasons)


def crossrun_history(context: RuleContext, name: str) -> list[Examined]:
    """Return the gate's cross-runs on this state and base, in the order in which they ran."""
    return sorted(history(context, name), key=lambda one: _recency(one.execution))


def is_replaced(context: RuleContext, name: str) -> bool:
    """Return True if a policy that awaits approval defines this gate differently, or not at all."""
    return context.policies.proposed.definition(name) != context.policy.definition(name)


def _runs(context: RuleContext, name: str) -> list[Record]:
    """Return the gate's runs on this state, less those under a policy that is not in force."""
    policies = context.policies
    others = {policies.inherited.definition(name), policies.proposed.definition(name)}
    others.discard(context.policy.definition(name))
    runs = context.current(Kind.EXECUTION, name)
    return [record for record in runs if record.definition not in others]


def _status_of(context: RuleContext, record: Record) -> Status:
    if objection(context, record):
        return Status.INADMISSIBLE
    if _changed_packages(context, record):
        return Status.STALE
    return record.status or Status.BLOCKED


def _changed_packages(context: RuleContext, record: Record) -> list[str]:
    """Return the folders whose packages are no longer those that the gate ran with here."""
    if "packages" not in record.detail or is_from_bundle(record):
        return []
    used = record.read(Execution).packages
    return [packages.folder for packages in used if not context.state.still_has(packages)]


def _source(context: RuleContext, record: Record) -> tuple[object, ...]:
    """Return a key for where a result came from. A later one replaces only one of the same key."""
    if record.authority is not Authority.CI:
        return record.authority, record.source
    ci = record.detail.get("ci", {})
    never_counts = bool(ci.get("saved")) and context.state.run_context is not RunContext.LOCAL
    job = [ci.get(key) for key in ("repository", "job", "event", "branch")]
    return record.authority, never_counts, *job


def _recency(record: Record) -> tuple[int, int, bool, str]:
    """Return a sort key for when a gate ran, as results from elsewhere can come out of order.

    Records with equal keys stay in the ledger's order.
    """
    if record.authority is Authority.CI:
        ci = record.detail.get("ci", {})
        # No saved file overrules what GitHub says of the same attempt.
        failed_by_api = record.status is Status.FAIL and not ci.get("saved")
        return ci.get("run_id", 0), ci.get("run_attempt", 0), failed_by_api, ""
    if is_from_bundle(record):
        return 0, 0, False, record.at
    return 0, 0, False, ""


def _weight(context: RuleContext, one: GateStatus) -> tuple[int, bool, bool]:
    """Return a sort key that puts first the result that counts.

    Of results with one status, that is one with a cross-run, and then one from outside CI.
    """
    assert one.record
    lacks_crossrun = not crossrun_of(context, one.record)
    status = one.status
    if status is Status.STALE and one.record.status is Status.FAIL:
        status = Status.FAIL  # an install does not let a pass elsewhere hide it
    return _PRECEDENCE.index(status), lacks_crossrun, one.record.authority is Authority.CI


def _row(context: RuleContext, name: str, now: GateStatus, required: bool) -> Row:
    record = now.record
    if not record:
        return Row(name, now.status, required)
    kind = RowKind.EXECUTION
    if record.authority is Authority.CI:
        kind = RowKind.CI_EXECUTION
    note = context.carried_over(record)
    if now.status is Status.STALE:
        note = ""
    elif _step_of(record):
        note = f"not run: {_subject(record)} did not pass"
    row = Row(name, now.status, required, kind, record.source, record.id, note)
    if "carrying" in record.detail and now.status in (Status.PASS, Status.FAIL):
        return _with_carried_tests(row, record.read(Execution))
    return row


def _with_carried_tests(row: Row, execution: Execution) -> Row:
    assert execution.carrying
    carried = execution.carrying.tests
    ran = (execution.tests_run or 0) - carried
    note = f"{counted(ran, 'test')} ran, {carried} carried"
    if execution.carrying.why_all_ran:
        note = f"all tests ran: {execution.carrying.why_all_ran}"
    return replace(row, note="; ".join(filter(None, [note, row.note])), ran=ran, carried=carried)


def _step_of(record: Record) -> str:
    return str(record.detail.get("step", ""))


def _subject(record: Record) -> str:
    """Return what did not pass. All gates that one step stopped share a reason."""
    if _step_of(record):
        return f"environment.{_step_of(record)}"
    return record.name


def _limits_of_pass(context: RuleContext, name: str) -> Statements:
    failures = [record for record in _runs(context, name) if record.status is Status.FAIL]
    if failures:
        yield earlier_failures_notice(name, failures)
    if name not in context.policy.gates.local:
        yield Notice(NoticeCode.CI_ONLY, f"{name} runs only in CI, so it has no cross-run")


def earlier_failures_notice(name: str, failures: list[Record]) -> Notice:
    message = f"{name} failed {counted(len(failures), 'time')} on this same state before it passed"
    return Notice(NoticeCode.EARLIER_FAILURE, f"{message} (toprope log {failures[-1].id})")


def _has_failed(context: RuleContext, name: str, now: GateStatus) -> bool:
    """Return True if the gate failed on this state and has not passed since.

    A later run that was blocked does not take the failure back.
    """
    if now.status in (Status.FAIL, Status.DRIFT):
        return True
    last_result = {}
    for record in sorted(_runs(context, name), key=_recency):
        if record.status in (Status.PASS, Status.FAIL) and not objection(context, record):
            last_result[_source(context, record)] = record.status
    return Status.FAIL in last_result.values()


def _fails_because_replaced(context: RuleContext, name: str, now: GateStatus) -> bool:
    """Return True if the gate fails as the base defines it, and the change's version does not.

    That is part of the person's decision on the policy. A test that failed is always the agent's.
    """
    if now.status not in (Status.FAIL, Status.BLOCKED) or not now.record:
        return False
    if not is_replaced(context, name) or now.record.read(Execution).failed_tests:
        return False
    proposed = context.policies.proposed
    if name not in proposed.gates.local:
        return True
    for record in reversed(context.current(Kind.EXECUTION, name)):
        if record.definition == proposed.definition(name):
            return record.status is Status.PASS
    return False


def _how_to_run(context: RuleContext, name: str) -> Advice:
    if name in context.policy.gates.local:
        return VERIFY
    if name in context.policy.ci_steps:
        return _IMPORT_CI.after("commit and push")
    return sentence(f"define {name} in the policy, under [gates.local] or [ci_steps]")


def _why_not_passed(context: RuleContext, name: str, now: GateStatus) -> Reason:
    if not now.record:
        reason = Reason(Code.GATE_MISSING, name, "has not run on this state")
        return reason.advised(_how_to_run(context, name))
    if now.status is Status.STALE:
        return _stale(context, now.record)
    if now.status is Status.INADMISSIBLE:
        return _inadmissible(context, now.record)
    if now.status is Status.DRIFT:
        return _drifted(now.record)
    if now.status is Status.BLOCKED:
        return _blocked(context, now.record)
    return _failed(context, now.record)


def _stale(context: RuleContext, record: Record) -> Reason:
    message = "files changed since it last ran"
    if context.speaks_of_state(record):
        folders = join_truncated(_changed_packages(context, record))
        message = f"packages in {folders} were installed, removed or edited since it last ran"
    elif record.target.content == context.state.content:
        message = "HEAD moved since it last ran"
    return Reason(Code.STALE, record.name, message).advised(_how_to_run(context, record.name))


def _inadmissible(context: RuleContext, record: Record) -> Reason:
    message = f"the result from {record.source} breaks the rule of {objection(context, record)}"
    advice = _how_to_run(context, record.name)
    if awaits_attestation(context, record):
        advice = attest_command(record.name, "what you saw").after("look at its artifacts")
    return Reason(Code.INADMISSIBLE, record.name, message).advised(advice)


def _drifted(record: Record) -> Reason:
    paths = record.read(Execution).moved
    message = (
        f"files changed while it ran, so its result does not count: {join_truncated(paths, 8)}"
    )
    outputs = f'[gates.local.{record.name}] outputs = ["{paths[0]}"]'
    advice = VERIFY.noting(f"if the gate writes them, declare them: {outputs}")
    if _step_of(record):
        message = f"files change each time it runs, so no gate ran: {join_truncated(paths, 8)}"
        advice = VERIFY.after("have git ignore what it writes")
    return Reason(Code.DRIFT, _subject(record), message).advised(advice)


def _how_to_unblock(context: RuleContext, record: Record) -> Advice:
    advice = VERIFY.after("make it able to run")
    problem = record.read(Execution).problem
    if _step_of(record) == SETUP or not re.search(_LACKS_A_PROGRAM, problem):
        return advice
    setup = context.policy.steps.get(SETUP)
    if setup:
        return VERIFY.after(f"install the project's packages ({setup})")
    advice = VERIFY.after("install what it needs")
    return advice.noting("[environment] setup in the policy does that in each new worktree")


def _blocked(context: RuleContext, record: Record) -> Reason:
    advice = _how_to_unblock(context, record)
    if record.authority is Authority.CI and record.name not in context.policy.gates.local:
        advice = _IMPORT_CI.after("have the step run to its end in CI")
    elif record.name in context.policy.ci_steps:
        advice = sentence(advice, ", or let CI supply it: ", command("import-ci"))
    run = record.read(Execution)
    message = f"could not run: {run.problem}"
    subject = _subject(record)
    reason = Reason(Code.GATE_BLOCKED, subject, message, excerpt=run.excerpt, log=record.log)
    return reason.advised(advice)


def _failed(context: RuleContext, record: Record) -> Reason:
    run = record.read(Execution)
    if run.failed_tests:
        message = f"{counted(len(run.failed_tests), 'test')} failed"
    elif run.exit_code is None:
        message = f"failed in {record.source}"
    else:
        message = f"failed (exit {run.exit_code})"

    preexisting = None
    crossrun = crossrun_of(context, record)
    if run.step:
        message += ", so no gate ran"
    elif crossrun and crossrun.failed_on_base:
        old_failures = crossrun.failed_on_base
        if set(run.failed_tests) <= set(old_failures):
            preexisting = True
            message += ", as on the base"
        else:
            message += f"; of these, the base already failed {join_truncated(old_failures)}"
    elif not run.failed_tests and _failed_at_start(context, record.name):
        preexisting = True
        message += "; it already failed when the work started"
    if crossrun and crossrun.base_doubt:
        message += unknown_on_base(crossrun.base_doubt)

    advice = VERIFY.after("fix it")
    if run.carrying and run.carrying.tests:
        advice = advice.noting("if it fails only for want of a carried test, add --again")
    if record.authority is Authority.CI:
        advice = _IMPORT_CI.after("fix it, commit and push")
    reason = Reason(
        Code.GATE_FAILED,
        _subject(record),
        message,
        tests=run.failed_tests,
        excerpt=run.excerpt,
        log=record.log,
        preexisting=preexisting,
    )
    return reason.advised(advice)


def unknown_on_base(doubt: str) -> str:
    """Return the end of a failure's message, where the base cannot be said to fail too."""
    return f"; it is not known whether the base fails too, because {doubt}"


def _failed_at_start(context: RuleContext, name: str) -> bool:
    start = context.latest(Kind.START)
    return start is not None and name in start.read(Start).failing
