"""Rule: no review failed, and a required one was given, by an independent model if need be."""

from toprope.core.advice import command
from toprope.core.answers import approval_of
from toprope.core.context import RuleContext, Statements
from toprope.core.policy.model import REVIEW
from toprope.core.policy.review import Independence, ReviewPolicy
from toprope.core.records import Kind, Record, Status
from toprope.core.rules.disputes import is_of_this_work
from toprope.core.rules.gates import earlier_failures_notice
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, Row, RowKind, join_truncated
from toprope.values import replace

# Most turns have no review to read. To spare the start-up of `status`, the functions below import
# `core.reviews` and `core.independence` themselves.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from toprope.core.reviews import Review

SELF_GRADED = "self-graded (worker's own model)"
LONGEST_EXCERPT = 2000
_REVIEW = command("review")
_NAME_ANOTHER = command("review", fill_in="--worker MODEL --verifier PROVIDER/ANOTHER-MODEL")


def review_passed(context: RuleContext) -> Statements:
    demands = context.policy.review.tightened(context.policies.own)
    row = Row(REVIEW, Status.MISSING, context.policy.requires_review, RowKind.MODEL)
    wanted = row.required or demands.required
    in_pull_request = context.state.run_context is RunContext.PULL_REQUEST
    if wanted and in_pull_request and not context.policy.pull_request.model_review:
        yield replace(row, required=False, note="given where the agent works")
        message = "no model's review was checked: the policy waives it in a pull request"
        yield Notice(NoticeCode.REVIEW_WAIVED, message)
        return

    # A review against another base read another diff.
    on_state = context.current(Kind.MODEL, REVIEW)
    current = [record for record in on_state if record.target.base == context.state.base]
    failure = _earlier_failure(context, demands)
    if current:
        yield from _given(context, current, row, demands, wanted)
        if failure and not any(_is_verdict(record, demands) for record in current):
            yield _unreviewed_repair(failure)
        return

    reviews = context.all(Kind.MODEL, REVIEW)
    earlier = [record for record in reviews if record.target.branch == context.state.branch]
    if earlier:
        yield replace(row, status=Status.STALE, source=earlier[-1].source, record=earlier[-1].id)
        if failure:
            yield _unreviewed_repair(failure)
        elif wanted:
            message = "the state or its base changed since the last review"
            yield Reason(Code.STALE, REVIEW, message).advised(_REVIEW)
    elif wanted:
        yield row
        message = "no review of this state; none is made while a gate is red"
        yield Reason(Code.GATE_MISSING, REVIEW, message).advised(_REVIEW)


def _given(
    context: RuleContext, records: list[Record], row: Row, demands: ReviewPolicy, wanted: bool
) -> Statements:
    from toprope.core.reviews import Review

    verdicts = [record for record in records if _is_verdict(record, demands)]
    record = _unanswered_failure(context, verdicts) or records[-1]
    review = record.read(Review)
    row = replace(
        row,
        status=record.status or Status.BLOCKED,
        source=record.source,
        record=record.id,
        note="; ".join(filter(None, (grading(review), context.carried_over(record)))),
        verifier_independent=review.verifier_independent,
    )

    has_answered = review.said or not review.problem
    dependent = objection(review, demands)
    if has_answered and dependent:
        yield replace(row, status=Status.INADMISSIBLE)
        message = f"the review does not count: {dependent}"
        reason = Reason(Code.VERIFIER_NOT_INDEPENDENT, REVIEW, message)
        yield _not_counted(reason.advised(_NAME_ANOTHER), wanted)
        return

    if row.status is Status.FAIL and _is_overruled(context, record):
        row = replace(row, required=False, note="overruled by a person")
    yield row
    if row.status is Status.FAIL:
        yield _failed(record)
    elif row.status is Status.PASS:
        yield from _limits_of_pass(review, verdicts)
    else:
        advice = _REVIEW
        if review.said:
            advice = _REVIEW.after("have a gate pass on this state")
        reason = Reason(Code.GATE_BLOCKED, REVIEW, f"no review stands: {grading(review)}")
        yield _not_counted(reason.advised(advice), wanted)


def _is_verdict(record: Record, demands: ReviewPolicy) -> bool:
    from toprope.core.reviews import Review

    return record.status is not Status.BLOCKED and not objection(record.read(Review), demands)


def _is_overruled(context: RuleContext, record: Record) -> bool:
    return approval_of(context.records, _failed(record).id) is not None


def _earlier_failure(context: RuleContext, demands: ReviewPolicy) -> Record | None:
    """Return this work's last review that gave a verdict, if it failed and was not overruled."""
    for record in reversed(context.all(Kind.MODEL, REVIEW)):
        if record.target.branch != context.state.branch or not _is_verdict(record, demands):
            continue
        has_failed = record.status is Status.FAIL and not _is_overruled(context, record)
        if has_failed and is_of_this_work(record, context.state):
            return record
        break
    return None


def _unreviewed_repair(failure: Record) -> Reason:
    """Return the demand for a new review: an edit alone does not show that a fault is gone."""
    failed = _failed(failure)
    message = f"the work changed since the last review, in which {failed.message}"
    return Reason(Code.STALE, REVIEW, message, id=failed.id).advised(_REVIEW)


def overrulable(reason: Reason) -> bool:
    """Return True if the reason rests on a failed review, which a person may overrule."""
    return reason.code in (Code.REVIEW_FAILED, Code.STALE) and bool(reason.id)


def failed_review(context: RuleContext, id: str) -> Record:
    """Return the review that the overrulable reason with this id rests on."""
    for record in reversed(context.all(Kind.MODEL, REVIEW)):
        if record.status is Status.FAIL and _failed(record).id == id:
            return record
    raise KeyError(id)


def _unanswered_failure(context: RuleContext, verdicts: list[Record]) -> Record | None:
    """Return a failed review that the same model has not passed since, an overruled one last.

    Neither an outage nor a more lenient model answers a failure.
    """
    last_by_model = {record.source: record for record in verdicts}
    failures = [each for each in reversed(last_by_model.values()) if each.status is Status.FAIL]
    return min(failures, key=lambda record: _is_overruled(context, record), default=None)


def _failed(record: Record) -> Reason:
    from toprope.core.reviews import Proof, Review

    review = record.read(Review)
    message = f"{record.source} found fault"
    excerpt = ""
    for fault in review.faults:
        if fault.proof is Proof.CONFIRMED:
            message += ", and its probe fails"
            excerpt = f"{fault.probe}\n{fault.excerpt}"[-LONGEST_EXCERPT:]
            break
    summaries = [fault.summary for fault in review.standing_faults]
    message += f": {join_truncated(summaries) or 'it gave no reason'}"
    reason = Reason(Code.REVIEW_FAILED, REVIEW, message, excerpt=excerpt)
    # An overruling holds if the same faults are found again in this work.
    reason = reason.about(sorted(summaries) or record.id, record.target.branch, record.target.base)
    return reason.advised(_REVIEW.after("repair it"))


def _not_counted(reason: Reason, wanted: bool) -> Reason | Notice:
    """Return the reason, or only a notice of it if nobody demands a review."""
    if wanted:
        return reason
    return Notice(NoticeCode.REVIEW_NOT_COUNTED, reason.message)


def _limits_of_pass(review: "Review", verdicts: list[Record]) -> Statements:
    if review.verifier_independent is False:
        yield Notice(NoticeCode.SELF_GRADED, f"the review is {grading(review)}")
    if review.unseen:
        why = "not text, too large, or git could not check it out"
        message = f"the reviewer was not shown {join_truncated(review.unseen)}: {why}"
        yield Notice(NoticeCode.REVIEW_UNSEEN, message)
    failures = [record for record in verdicts if record.status is Status.FAIL]
    if failures:
        yield earlier_failures_notice(REVIEW, failures)


def awaits_review(reason: Reason) -> bool:
    """Return True if the reason says only that the state has yet to be reviewed."""
    return reason.subject == REVIEW and reason.code in (Code.GATE_MISSING, Code.STALE)


def objection(review: "Review", demands: ReviewPolicy) -> str:
    """Return why the review fails a demand for independence; empty if it does not."""
    if not demands.independent_verifier:
        return ""
    return dependence(review.worker, review.verifier, demands.independence)


def dependence(worker: tuple[str, ...], other: tuple[str, ...], level: Independence) -> str:
    """Return why the model named `other` may be the worker's own; empty if it is independent."""
    from toprope.core.independence import independent

    is_independent = independent(worker, other, level)
    if is_independent:
        return ""
    if is_independent is None:
        unknown = "its model"
        if independent(worker, worker, level) is None:
            unknown = "the worker's model"
        return f"{unknown} is unknown, so independence cannot be shown"
    shared = "model"
    if independent(worker, other, Independence.MODEL):
        shared = "model family"
    return f"{', served by '.join(other)} is the worker's own {shared} ({', '.join(worker)})"


def grading(review: "Review") -> str:
    """Return in a few words who graded the review, or why no model's verdict stands."""
    from toprope.core.reviews import Basis

    if review.basis is Basis.ABSTAINED:
        return review.problem
    if review.basis is Basis.RELABELLED:
        return "unverifiable: no execution corroborates the pass"
    if review.basis is Basis.DETERMINISTIC:
        if review.standing_faults:
            return "execution confirmed a finding"
        return "execution refuted every finding"
    if review.verifier_independent is None:
        return "independence unknown"
    if review.verifier_independent:
        return "independent of the worker"
    if dependence(review.worker, review.verifier, Independence.MODEL):
        return SELF_GRADED
    return "self-graded (worker's own model family)"
