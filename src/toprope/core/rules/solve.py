"""What `solve` saw of an agent's attempt, beyond what the gates can show.

`solve` records this in the ledger of its judged copy, and never in the user's.
"""

from collections.abc import Callable

from toprope.core.context import RuleContext, Statements
from toprope.core.records import Kind
from toprope.core.rules.review import awaits_review
from toprope.core.verdict import Code, Notice, Reason
from toprope.values import dataclass

ATTEMPT = "attempt"  # the name of the record

Rule = Callable[[RuleContext], Statements]


@dataclass(frozen=True)
class Attempt:
    idle: bool = False  # the agent changed nothing
    edited_submodules: tuple[str, ...] = ()
    unproven_witness: str = ""  # the path of a written witness that was not seen to pass
    # Roles whose model turned out to be the worker's own, once the run had begun.
    objections: tuple[Reason, ...] = ()
    notices: tuple[Notice, ...] = ()  # what the worker's copy lacks


def attempt_sound(context: RuleContext) -> Statements:
    attempt = _latest_attempt(context)
    if attempt:
        yield from reasons_against(attempt)
        yield from attempt.notices


def reasons_against(attempt: Attempt) -> list[Reason]:
    reasons = []
    if attempt.idle:
        # Green gates say nothing about a task that was not attempted.
        reasons.append(Reason(Code.NO_WITNESS, "the task", "the agent changed nothing"))
    for path in attempt.edited_submodules:
        reasons.append(Reason(Code.DRIFT, path, "a patch cannot carry edits to a submodule"))
    if attempt.unproven_witness:
        path = attempt.unproven_witness
        reasons.append(Reason(Code.NO_WITNESS, path, "the witness is not seen to pass", path=path))
    reasons.extend(attempt.objections)
    return reasons


def unless_barred(review_rule: Rule) -> Rule:
    """Return the review rule, less its demand for a review that an objection has barred.

    That review is missing through no fault of the agent's. The objection blocks in its place.
    """

    def rule(context: RuleContext) -> Statements:
        attempt = _latest_attempt(context)
        is_barred = attempt is not None and bool(attempt.objections)
        for statement in review_rule(context):
            if is_barred and isinstance(statement, Reason) and awaits_review(statement):
                continue
            yield statement

    return rule


def _latest_attempt(context: RuleContext) -> Attempt | None:
    records = context.all(Kind.OBSERVATION, ATTEMPT)
    if not records:
        return None
    return records[-1].read(Attempt)
