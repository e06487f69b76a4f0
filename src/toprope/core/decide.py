"""What READY means. The terminal, the hooks, the servers and CI all get their verdict here."""

from collections.abc import Sequence

from toprope.core.admissibility import attestations_admissible
from toprope.core.advice import approve_command, explain_command, sentence
from toprope.core.answers import as_answer
from toprope.core.context import RuleContext, Statements
from toprope.core.details import Note
from toprope.core.policy.checks import Level
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Kind, Record, Status
from toprope.core.rules import (
    answers,
    claims,
    crossrun,
    disputes,
    findings,
    gates,
    plans,
    policy,
    pull_request,
    review,
    rungs,
    solve,
    spec,
)
from toprope.core.state import State
from toprope.core.verdict import (
    HOLLOW_WORK,
    Code,
    Notice,
    NoticeCode,
    Outcome,
    Reason,
    Row,
    RowKind,
    TestCounts,
    Verdict,
    advice_for,
)
from toprope.values import replace

# READY: none of these rules gives a reason, other than ones that are approved or disclosed.
RULES = (
    # Every required gate ran on this state and passed, and no gate's latest run failed.
    gates.gates_passed,
    # Every judgment rung was attested for this state.
    rungs.rungs_attested,
    # Those attestations are admissible.
    attestations_admissible,
    # The policy, the gates' scripts, CI's test steps and the protected files are the base's.
    policy.policy_untouched,
    # The base's tests still hold, and the source does not special-case them.
    crossrun.tests_not_bent,
    # The spec tests pass, and are there if the policy requires them.
    spec.spec_tests_passed,
    # The claim is the highest that was made, or the agent has said why not.
    claims.claim_not_lowered,
    # A claimed fix or feature has a test that fails without it.
    crossrun.claim_witnessed,
    # Tests run as many of the changed lines as the policy's floor asks.
    crossrun.changed_lines_covered,
    # No review failed, and a required one was given.
    solve.unless_barred(review.review_passed),
    # No finding is open.
    findings.findings_closed,
    # No question waits for a person.
    findings.nothing_escalated,
    # Records that were taken over without their seal are named.
    findings.unsealed_named,
    # Every step of the plan is verified.
    plans.plan_complete,
    # In `solve`: the agent did work that a patch can carry.
    solve.attempt_sound,
    # In a pull request: what could not be read is named.
    pull_request.gaps_named,
)

NOTHING_TO_DECIDE_ON = (
    Code.NO_POLICY,
    Code.BAD_POLICY,
    Code.BAD_LEDGER,
    Code.NO_REPOSITORY,
    Code.NO_BASE,
)
FOR_THE_AGENT = (
    Code.GATE_FAILED,
    Code.GATE_MISSING,
    Code.ATTESTED_NOT_EXECUTED,
    Code.RUNG_MISSING,
    Code.STALE,
    Code.DRIFT,
    Code.INADMISSIBLE,
    Code.NO_TESTS_RAN,
    Code.NO_WITNESS,
    Code.FLAKY,
    Code.UNCOVERED,
    Code.REVIEW_FAILED,
    Code.FINDING_OPEN,
    Code.STEP_INCOMPLETE,
    Code.SPEC_FAILED,
    Code.ENVIRONMENT_MISMATCH,
    Code.REJECTED,
    *HOLLOW_WORK,
)
COULD_NOT_RUN = (
    Code.GATE_BLOCKED,
    Code.VERIFIER_NOT_INDEPENDENT,
    Code.WITNESS_NOT_INDEPENDENT,
)
FOR_A_PERSON = (
    Code.POLICY_CHANGED,
    Code.EXPECTATION_CHANGED,
    Code.TEST_REMOVED,
    Code.HARNESS_CHANGED,
    Code.SPECIAL_CASED,
    Code.CROSSRUN_UNAVAILABLE,
    Code.ESCALATED,
    Code.DISPUTED,
    Code.PROTECTED_CHANGED,
)

# The first line that has one of the reasons gives the outcome.
OUTCOMES = (
    (Outcome.BLOCKED, NOTHING_TO_DECIDE_ON),
    (Outcome.NOT_READY, FOR_THE_AGENT),
    (Outcome.BLOCKED, COULD_NOT_RUN),
    (Outcome.NEEDS_HUMAN, FOR_A_PERSON),
)


def decide(policy: PolicyPair, state: State, records: Sequence[Record]) -> Verdict:
    """Return the verdict that these records give on this state."""
    return apply_rules(RuleContext(policy, policy.effective(records), state, records))


def apply_rules(context: RuleContext) -> Verdict:
    """Return what `decide` does, for a caller that has the context already."""
    rows, found, notices = _statements(context)
    reasons, approved, disclosed = [], [], []
    in_use: set[str] = set()
    for reason in disputes.with_disputes(context, found):
        reason = _with_explanation(context, reason)
        rejection = answers.rejection_of(context, reason)
        approvals = _approvals_for(context, reason)
        in_use.update([reason.id, *(approval.name for approval in approvals)])
        if rejection:
            reasons.append(answers.sent_back(reason, rejection))
        elif approvals:
            approved.append(replace(reason, next="", answer=as_answer(approvals[0])))
            rows.append(_approval_row(reason, approvals[0]))
        elif reason.disclosable and reason.explanation:
            disclosed.append(reason)
        else:
            reasons.append(pull_request.advised(context, reason, is_for_a_person(reason)))

    reasons = [_with_earlier(context, reason, in_use) for reason in reasons]
    disclosed = [_with_earlier(context, reason, in_use) for reason in disclosed]
    said = list(answers.answer_notices([*reasons, *disclosed, *approved]))
    said += answers.rejections_in_doubt(context, reasons, in_use)
    # A reader that knows only the notices must see a disclosure too, and first.
    disclosures = [_disclosure_notice(reason) for reason in disclosed]
    return replace(
        verdict_from(reasons),
        rows=tuple(rows),
        witnesses=crossrun.witnesses_of(context),
        notices=(*disclosures, *said, *notices),
        state=context.state.id,
        head=context.state.head,
        base=context.state.base,
        base_from=context.state.base_from,
        claim=claims.claim_of(context),
        approved=tuple(approved),
        disclosed=tuple(disclosed),
        counts=_counts(context),
    )


def verdict_from(reasons: Sequence[Reason]) -> Verdict:
    """Return the verdict that these reasons lead to, with the deciding ones first."""
    ordered = tuple(sorted(reasons, key=_rank))
    outcome = Outcome.READY
    if ordered:
        outcome, _ = OUTCOMES[_rank(ordered[0])]
    return Verdict(outcome, rows=(), witnesses=(), reasons=ordered, notices=())


def is_for_a_person(reason: Reason) -> bool:
    """Return True if a person's approval lifts the reason."""
    if reason.disclosable:
        return False
    return reason.code in FOR_A_PERSON or bool(reason.needs_approval)


def _rank(reason: Reason) -> int:
    """Return the number of the line of `OUTCOMES` that the reason belongs to."""
    if reason.needs_approval:
        return OUTCOMES.index((Outcome.NEEDS_HUMAN, FOR_A_PERSON))
    if reason.disclosable:
        return OUTCOMES.index((Outcome.NOT_READY, FOR_THE_AGENT))
    for rank, (_, codes) in enumerate(OUTCOMES):
        if reason.code in codes:
            return rank
    raise KeyError(reason.code)


def _statements(context: RuleContext) -> tuple[list[Row], list[Reason], list[Notice]]:
    """Return what the rules say, each thing once. Of reasons with one id, the last is kept."""
    statements: list[Row | Reason | Notice] = []
    for rule in RULES:
        for statement in rule(context):
            statements.extend(_at_its_level(context, statement))

    rows, notices = [], []
    reasons: dict[str | Reason, Reason] = {}
    for statement in dict.fromkeys(statements):
        if isinstance(statement, Row):
            rows.append(statement)
        elif isinstance(statement, Notice):
            notices.append(statement)
        else:
            reasons[statement.id or statement] = statement
    return rows, list(reasons.values()), notices


def _counts(context: RuleContext) -> tuple[TestCounts, ...]:
    runs = crossrun.crossruns(context)
    return tuple(replace(run.counts, gate=gate) for gate, run in runs.items() if run.counts)


def _at_its_level(context: RuleContext, statement: Row | Reason | Notice) -> Statements:
    """Yield what the policy's `[checks]` makes of hollow work, and anything else as it is."""
    if not isinstance(statement, Reason) or statement.code not in HOLLOW_WORK:
        yield statement
        return
    level = context.policy.level_of(statement.code)
    if level is Level.NOTICE:
        yield Notice(statement.code.value, statement.summary, statement.tests)
    elif level is Level.EXPLAIN:
        yield replace(statement, disclosable=True)
    elif level is Level.PERSON:
        yield replace(statement, needs_approval=True)


def _with_explanation(context: RuleContext, reason: Reason) -> Reason:
    """Return the reason with the agent's explanation, or with the advice to give one."""
    if not is_for_a_person(reason) and not reason.disclosable:
        return reason

    ask_a_person = sentence("a person decides: ", approve_command(reason.id))
    explanation = context.latest(Kind.EXPLANATION, reason.id)
    if explanation:
        reason = replace(reason, explanation=explanation.read(Note).text)
    if reason.explanation:
        if reason.disclosable:
            return replace(reason, next="")
        return reason.advised(ask_a_person)
    if reason.code is Code.ESCALATED:
        return replace(reason, explanation=reason.message).advised(ask_a_person)

    remedy = sentence("if it is not intended, undo it")
    if reason.next:
        remedy = advice_for(reason)
    return reason.advised(sentence(remedy, "; otherwise: ", explain_command(reason.id)))


def _approvals_for(context: RuleContext, reason: Reason) -> list[Record]:
    # A person may have approved a snapshot before it became the agent's to disclose.
    is_approvable = is_for_a_person(reason) or reason.code in FOR_A_PERSON
    if not is_approvable and not review.overrulable(reason):
        return []
    return answers.approvals_for(context, reason)


def _with_earlier(context: RuleContext, reason: Reason, in_use: set[str]) -> Reason:
    if not is_for_a_person(reason) and not reason.disclosable:
        return reason
    return answers.with_earlier(context, reason, in_use)


def _approval_row(reason: Reason, approval: Record) -> Row:
    note = f"{reason.code}: {reason.subject}"
    return Row(reason.id, Status.PASS, True, RowKind.APPROVAL, approval.source, approval.id, note)


def _disclosure_notice(reason: Reason) -> Notice:
    account = f"The agent says: {reason.explanation}"
    if reason.code is not Code.NO_WITNESS:
        return Notice(NoticeCode.DISCLOSED, f"{reason.summary}. {account}")
    return Notice(NoticeCode.CLAIM_CHANGED, f"{reason.message}. {account}")
