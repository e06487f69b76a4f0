"""The one thing to do next, from a verdict."""

from toprope.core.verdict import Code, Outcome, Reason, Verdict
from toprope.values import dataclass

# Work that changes the state comes first, because it would make everything done before it stale.
_REPAIRS = (
    *(Code.GATE_FAILED, Code.DRIFT, Code.NO_TESTS_RAN, Code.FLAKY, Code.NO_WITNESS, Code.UNCOVERED),
    *(Code.FINDING_OPEN, Code.REVIEW_FAILED),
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
        return NextAction(
            verdict.verdict,
            "Stop and report: the work is ready for the human gate.",
            for_a_person=True,
        )
    reason = min(verdict.reasons, key=_urgency)
    said = f"{reason.subject}: {reason.message}" if reason.subject else reason.message
    advice, found, rest = reason.next.rpartition("toprope ")
    command, _, aside = (found + rest).partition(" (") if found else ("", "", "")
    if ", then: " in command:  # the command is only the first of several steps
        advice, command = reason.next, command.partition(", then: ")[0]
    advice = (advice if found else rest).strip() or aside.removesuffix(")")
    advice = advice.removesuffix(", then:")  # the command is what follows
    if advice.endswith(":"):  # the sentence is not whole without its command
        advice = reason.next
    action = f"{said}. {advice[:1].upper()}{advice[1:]}".rstrip()
    return NextAction(verdict.verdict, action, command, reason.code, bool(reason.explanation))


def _urgency(reason: Reason) -> tuple[bool, ...]:
    """Repairs, then running, then the plan and undoing or explaining, then judgment, which any edit would void."""
    return (
        reason.code not in _REPAIRS,
        reason.next != "toprope verify",
        bool(reason.explanation),
        "toprope review" in reason.next,
        "toprope attest" in reason.next,
    )
