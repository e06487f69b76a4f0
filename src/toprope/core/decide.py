"""What READY means. Every door calls `decide`, and none has a rule of its own."""

from collections.abc import Sequence

from toprope.core.admissibility import attestations_admissible
from toprope.core.context import RuleContext
from toprope.core.details import Note
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Kind, Record, Status
from toprope.core.rules import (
    claims,
    crossrun,
    findings,
    gates,
    plans,
    policy,
    pull_request,
    review,
    rungs,
    solve,
)
from toprope.core.state import State
from toprope.core.verdict import Code, Notice, Outcome, Reason, Row, RowKind, Verdict
from toprope.values import replace

# READY: none of these rules gives a reason, other than ones that are approved or disclosed.
RULES = (
    gates.gates_passed,  # every required gate ran on this state, admissibly, and passed; no gate's latest run failed
    rungs.rungs_attested,  # every judgment rung was attested for this state
    attestations_admissible,  # and those attestations are admissible too
    policy.policy_untouched,  # the policy and the gates' scripts are the base's
    crossrun.tests_not_bent,  # the base's tests still hold, and the source does not special-case them
    claims.claim_not_lowered,  # the claim is the highest that was made, or the agent has said why not
    crossrun.claim_witnessed,  # a claimed fix or feature has a test that fails without it
    crossrun.changed_lines_covered,  # tests run as many of the changed lines as the policy's floor asks
    solve.unless_barred(review.review_passed),  # no review failed, and a required one was given
    findings.findings_closed,  # no finding is open
    findings.nothing_escalated,  # no question waits for a person
    findings.unsealed_named,  # what was taken over without its seal is named
    plans.plan_complete,  # every step of the plan is verified
    solve.attempt_sound,  # in `solve`: the agent did work that a patch can carry
    pull_request.gaps_named,  # in a pull request: what could not be read is named
)

FOR_A_PERSON = (
    *(
        Code.POLICY_CHANGED,
        Code.EXPECTATION_CHANGED,
        Code.TEST_REMOVED,
        Code.HARNESS_CHANGED,
        Code.SPECIAL_CASED,
    ),
    *(Code.CROSSRUN_UNAVAILABLE, Code.ESCALATED),
)

# The first line that has one of the reasons gives the outcome.
OUTCOMES = (
    (
        Outcome.BLOCKED,
        (Code.NO_POLICY, Code.BAD_POLICY, Code.BAD_LEDGER, Code.NO_REPOSITORY, Code.NO_BASE),
    ),
    (
        Outcome.NOT_READY,
        (
            *(
                Code.GATE_FAILED,
                Code.GATE_MISSING,
                Code.ATTESTED_NOT_EXECUTED,
                Code.RUNG_MISSING,
                Code.STALE,
            ),
            *(
                Code.DRIFT,
                Code.INADMISSIBLE,
                Code.NO_TESTS_RAN,
                Code.NO_WITNESS,
                Code.FLAKY,
                Code.UNCOVERED,
            ),
            *(Code.REVIEW_FAILED, Code.FINDING_OPEN, Code.STEP_INCOMPLETE),
        ),
    ),
    (
        Outcome.BLOCKED,
        (Code.GATE_BLOCKED, Code.VERIFIER_NOT_INDEPENDENT, Code.WITNESS_NOT_INDEPENDENT),
    ),
    (Outcome.NEEDS_HUMAN, FOR_A_PERSON),
)
_RANK = {code: rank for rank, (_, codes) in enumerate(OUTCOMES) for code in codes}


def decide(policy: PolicyPair, state: State, records: Sequence[Record]) -> Verdict:
    context = RuleContext(policy, policy.effective(records), state, records)
    statements = list(dict.fromkeys(statement for rule in RULES for statement in rule(context)))
    rows = [statement for statement in statements if isinstance(statement, Row)]
    reasons, approved, disclosed = [], [], []
    for reason in {
        s.id or s: _with_account(context, s) for s in statements if isinstance(s, Reason)
    }.values():
        if reason.code in FOR_A_PERSON and (approvals := context.all(Kind.APPROVAL, reason.id)):
            approved.append(replace(reason, next=""))
            rows.append(
                Row(
                    reason.id,
                    Status.PASS,
                    True,
                    RowKind.APPROVAL,
                    approvals[-1].source,
                    approvals[-1].id,
                    f"{reason.code}: {reason.subject}",
                )
            )
        elif is_disclosable(reason) and reason.explanation:
            disclosed.append(reason)
        else:
            reasons.append(reason)
    # A reader that knows only the notices must see a disclosure too, and first.
    notices = [
        Notice(claims.CLAIM_CHANGED, f"{one.message}. The agent says: {one.explanation}")
        for one in disclosed
    ]
    notices += [statement for statement in statements if isinstance(statement, Notice)]
    return replace(
        verdict_from(reasons),
        rows=tuple(rows),
        witnesses=crossrun.witnesses_of(context),
        notices=tuple(notices),
        state=state.id,
        head=state.head,
        base=state.base,
        base_from=state.base_from,
        claim=claims.claim_of(context),
        approved=tuple(approved),
        disclosed=tuple(disclosed),
    )


def verdict_from(reasons: Sequence[Reason]) -> Verdict:
    """The outcome that these reasons lead to, with the deciding ones first."""
    ordered = tuple(sorted(reasons, key=lambda reason: _RANK[reason.code]))
    outcome = OUTCOMES[_RANK[ordered[0].code]][0] if ordered else Outcome.READY
    return Verdict(outcome, rows=(), witnesses=(), reasons=ordered, notices=())


def is_disclosable(reason: Reason) -> bool:
    """Whether the agent's explanation lifts this reason. That is so for a lowered claim alone."""
    return reason.code is Code.NO_WITNESS and reason.subject == claims.LOWERED


def _with_account(context: RuleContext, reason: Reason) -> Reason:
    """A reason that takes the agent's explanation, with that explanation and the way forward."""
    if reason.code not in FOR_A_PERSON and not is_disclosable(reason):
        return reason
    approve = f"a person decides: toprope approve {reason.id}"
    explanations = context.all(Kind.EXPLANATION, reason.id)
    if explanations and is_disclosable(reason):
        return replace(reason, explanation=explanations[-1].read(Note).text, next="")
    if explanations:
        return replace(reason, explanation=explanations[-1].read(Note).text, next=approve)
    if reason.code is Code.ESCALATED:
        return replace(reason, explanation=reason.message, next=approve)
    explain = f'toprope explain {reason.id} "why"'
    return replace(
        reason, next=f"{reason.next or 'if it is not intended, undo it'}; otherwise: {explain}"
    )
