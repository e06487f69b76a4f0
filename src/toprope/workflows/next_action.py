"""The one thing to do next, from a verdict."""

from toprope.core.actor import Actor, actor_for
from toprope.core.advice import VERIFY
from toprope.core.verdict import HOLLOW_WORK, Code, Outcome, Reason, Verdict, advice_for
from toprope.values import dataclass

# What the agent answers by changing the state.
_REPAIRS = (
    Code.GATE_FAILED,
    Code.DRIFT,
    Code.NO_TESTS_RAN,
    Code.FLAKY,
    Code.NO_WITNESS,
    Code.UNCOVERED,
    Code.FINDING_OPEN,
    Code.REVIEW_FAILED,
    Code.SPEC_FAILED,
    Code.ENVIRONMENT_MISMATCH,
    Code.REJECTED,
)


@dataclass(frozen=True)
class NextAction:
    verdict: Outcome
    action: str
    command: str = ""
    code: Code | None = None
    for_a_person: bool = False


def next_action(verdict: Verdict) -> NextAction:
    if not verdict.reasons:
        action = "Stop and report: the work is ready for the human gate."
        return NextAction(verdict.verdict, action, for_a_person=True)

    reason = min(verdict.reasons, key=_urgency)
    advice = advice_for(reason)
    remedy = advice.action[:1].upper() + advice.action[1:]
    return NextAction(
        verdict.verdict,
        action=f"{reason.summary}. {remedy}".rstrip(),
        command=advice.command_line,
        code=reason.code,
        for_a_person=actor_for(reason) is Actor.PERSON,
    )


def _urgency(reason: Reason) -> tuple[bool, ...]:
    """Return a sort key that puts the most urgent reason first.

    Repairs come first and hollow work next, because an edit makes all earlier results stale.
    Then come running the gates, the agent's other work, attestations, the review, and last what
    waits for a person.
    """
    advice = advice_for(reason)
    is_hollow = reason.code in HOLLOW_WORK and actor_for(reason) is Actor.AGENT
    return (
        reason.code not in _REPAIRS,
        not is_hollow,
        advice != VERIFY,
        actor_for(reason) is Actor.PERSON,
        advice.names("review"),
        advice.names("attest"),
    )
