"""No review failed; one that is required was given, by a model that is independent where that is required."""

from toprope.core.context import RuleContext, Statements
from toprope.core.policy.model import REVIEW
from toprope.core.policy.review import Independence, ReviewPolicy
from toprope.core.records import Kind, Record, Status
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Reason, Row, RowKind, counted, join_truncated
from toprope.values import replace

TYPE_CHECKING = False
if TYPE_CHECKING:  # most turns have no review to read, and need not pay for these
    from toprope.core.reviews import Review

SELF_GRADED = "self-graded (worker's own model)"
NAME_ANOTHER = "toprope review --worker MODEL --verifier PROVIDER/ANOTHER-MODEL"
LONGEST_EXCERPT = 2000
_AGAIN = "toprope review"


def review_passed(context: RuleContext) -> Statements:
    demands = context.policy.review.tightened(context.policies.own)
    row = Row(REVIEW, Status.MISSING, context.policy.requires_review, RowKind.MODEL)
    wanted = row.required or demands.required
    if (
        wanted
        and context.state.run_context is RunContext.PULL_REQUEST
        and not context.policy.pull_request.model_review
    ):
        yield replace(row, required=False, note="given where the agent works")
        yield Notice(
            "review-waived", "no model's review was checked: the policy waives it in a pull request"
        )
        return
    # A review against another base read another diff.
    if current := [
        r for r in context.current(Kind.MODEL, REVIEW) if r.target.base == context.state.base
    ]:
        yield from _given(context, current, row, demands, wanted)
    elif earlier := [
        r for r in context.all(Kind.MODEL, REVIEW) if r.target.branch == context.state.branch
    ]:
        yield replace(row, status=Status.STALE, source=earlier[-1].source, record=earlier[-1].id)
        if wanted:
            yield Reason(
                Code.STALE, REVIEW, "the state or its base changed since the last review", _AGAIN
            )
    elif wanted:
        yield row
        yield Reason(
            Code.GATE_MISSING,
            REVIEW,
            "no review of this state; none is made while a gate is red",
            _AGAIN,
        )


def _given(
    context: RuleContext, records: list[Record], row: Row, demands: ReviewPolicy, wanted: bool
) -> Statements:
    from toprope.core.reviews import Proof, Review

    reviews = [(record, record.read(Review)) for record in records]
    verdicts = [
        one
        for one in reviews
        if one[0].status is not Status.BLOCKED and not objection(one[1], demands)
    ]
    # The latest rules, but only the same model's verdict answers a failure: not an outage, nor a more lenient model.
    last_words = {record.source: (record, review) for record, review in verdicts}
    unanswered = [
        (record, review) for record, review in last_words.values() if record.status is Status.FAIL
    ]
    record, review = (unanswered or reviews)[-1]
    row = replace(
        row,
        status=record.status or Status.BLOCKED,
        source=record.source,
        record=record.id,
        note="; ".join(filter(None, (grading(review), context.carried_over(record)))),
        verifier_independent=review.verifier_independent,
    )
    if (review.said or not review.problem) and (why := objection(review, demands)):
        yield replace(row, status=Status.INADMISSIBLE)
        yield _shortfall(
            Code.VERIFIER_NOT_INDEPENDENT, f"the review does not count: {why}", NAME_ANOTHER, wanted
        )
        return
    yield row
    if row.status is Status.FAIL:
        faults = (
            join_truncated([fault.summary for fault in review.standing_faults])
            or "it gave no reason"
        )
        shown = next(
            (f"{f.probe}\n{f.excerpt}" for f in review.faults if f.proof is Proof.CONFIRMED), ""
        )
        message = f"{record.source} found fault{', and its probe fails' if shown else ''}: {faults}"
        yield Reason(
            Code.REVIEW_FAILED,
            REVIEW,
            message,
            f"repair it, then: {_AGAIN}",
            excerpt=shown[-LONGEST_EXCERPT:],
        )
    elif row.status is not Status.PASS:
        fix = f"have a gate pass on this state, then: {_AGAIN}" if review.said else _AGAIN
        yield _shortfall(Code.GATE_BLOCKED, f"no review stands: {grading(review)}", fix, wanted)
    else:
        yield from _limits(
            review, [record for record, _ in verdicts if record.status is Status.FAIL]
        )


def _shortfall(code: Code, message: str, fix: str, wanted: bool) -> Reason | Notice:
    return Reason(code, REVIEW, message, fix) if wanted else Notice("review-not-counted", message)


def _limits(review: "Review", failures: list[Record]) -> Statements:
    """What a passing review did not establish."""
    if review.verifier_independent is False:
        yield Notice("self-graded", f"the review is {grading(review)}")
    if review.unseen:
        yield Notice(
            "review-unseen", f"the reviewer was not shown {join_truncated(review.unseen)}: not text"
        )
    if failures:
        message = (
            f"review failed {counted(len(failures), 'time')} on this same state before it passed"
        )
        yield Notice("earlier-failure", f"{message} (toprope log {failures[-1].id})")


def awaits_review(reason: Reason) -> bool:
    """Whether all that this reason says is that the state has yet to be reviewed."""
    return reason.subject == REVIEW and reason.code in (Code.GATE_MISSING, Code.STALE)


def objection(review: "Review", demands: ReviewPolicy) -> str:
    """Why this review fails the demand for independence; empty where it meets it, or there is none."""
    return (
        dependence(review.worker, review.verifier, demands.independence)
        if demands.independent_verifier
        else ""
    )


def dependence(worker: tuple[str, ...], other: tuple[str, ...], level: Independence) -> str:
    """Why a model with the names `other` is not known to be independent of the worker; empty where it is."""
    from toprope.core.independence import independent

    found = independent(worker, other, level)
    if found is None:
        side = "the worker's model" if independent(worker, worker, level) is None else "its model"
        return f"{side} is unknown, so independence cannot be shown"
    if found:
        return ""
    shared = "model family" if independent(worker, other, Independence.MODEL) else "model"
    return f"{', served by '.join(other)} is the worker's own {shared} ({', '.join(worker)})"


def grading(review: "Review") -> str:
    """In a few words: who graded, or why no model's verdict stands."""
    from toprope.core.reviews import Basis

    if review.basis is Basis.ABSTAINED:
        return review.problem
    if review.basis is Basis.RELABELLED:
        return "unverifiable: no execution corroborates the pass"
    if review.basis is Basis.DETERMINISTIC:
        return f"execution {'confirmed a' if review.standing_faults else 'refuted every'} finding"
    if review.verifier_independent is None:
        return "independence unknown"
    if review.verifier_independent:
        return "independent of the worker"
    same_model = dependence(review.worker, review.verifier, Independence.MODEL)
    return SELF_GRADED if same_model else "self-graded (worker's own model family)"
