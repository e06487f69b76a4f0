"""The verdict from the ledger. Nothing runs."""

from collections.abc import Callable
from contextlib import suppress

from toprope.core.advice import Advice
from toprope.core.decide import verdict_from
from toprope.core.verdict import Code, Outcome, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.values import replace
from toprope.workflows.pin import follow_base, note_verdict
from toprope.workflows.workspace import Workspace


def status(workspace: Workspace) -> Verdict:
    is_running = workspace.store.is_running()  # asked first, as that run may end meanwhile
    with suppress(Refusal):  # one that bars a verdict comes again below
        follow_base(workspace)
    verdict = workspace.verdict()
    if verdict.verdict is Outcome.READY:  # a pin may later move past this state
        with suppress(Refusal):  # a verdict can be read from a disk that is full
            note_verdict(workspace, verdict)
    if is_running:
        return replace(verdict, verifying=True)
    return verdict


def verdict_or_blocked(workflow: Callable[[], Verdict]) -> Verdict:
    """Return the workflow's verdict or, if it had nothing to decide on, one that says why."""
    try:
        return workflow()
    except Refusal as refusal:
        if not refusal.code:
            raise
        return verdict_from([reason_for(refusal)])


def reason_for(refusal: Refusal) -> Reason:
    """Return a refusal as a reason. One without a code is `gate-blocked`."""
    reason = Reason(Code(refusal.code or Code.GATE_BLOCKED), "", refusal.message, refusal.fix)
    if isinstance(refusal.advice, Advice):
        return reason.advised(refusal.advice)
    return reason
