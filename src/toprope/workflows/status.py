"""The verdict from the ledger. Nothing runs."""

from collections.abc import Callable
from contextlib import suppress

from toprope.core.decide import verdict_from
from toprope.core.details import Given as Given
from toprope.core.records import Authority, Kind
from toprope.core.verdict import Code, Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.workflows.start import follow_base
from toprope.workflows.workspace import Workspace


def status(workspace: Workspace) -> Verdict:
    with suppress(Refusal):  # one that bars a verdict comes again below
        follow_base(workspace)
    verdict = workspace.verdict()
    if verdict.verdict is Outcome.READY:  # a pin may later move past this state
        with suppress(Refusal):  # a verdict can be read from a disk that is full
            note_verdict(workspace, verdict)
    return verdict


def note_verdict(workspace: Workspace, verdict: Verdict) -> None:
    """Record a verdict, unless it is the one last given for this state."""
    given = Given(
        tuple(dict.fromkeys(reason.code.value for reason in verdict.reasons)), verdict.claim
    )
    for last in workspace.ledger.records(Kind.VERDICT, content=workspace.state.content, last=1):
        if (last.name, last.target, last.read(Given)) == (
            verdict.verdict,
            workspace.state.target(),
            given,
        ):
            return
    workspace.record(Kind.VERDICT, verdict.verdict.value, Authority.LOCAL, given)


def verdict_or_blocked(workflow: Callable[[], Verdict]) -> Verdict:
    """The workflow's verdict; or, where it found nothing to decide on, the verdict that says why."""
    try:
        return workflow()
    except Refusal as refusal:
        if not refusal.code:
            raise
        return verdict_from([Reason(Code(refusal.code), "", refusal.message, refusal.fix)])
