"""Errors that stop a workflow, as refusals and as blocked verdicts."""

import errno
from collections.abc import Callable

from toprope.core.decide import verdict_from
from toprope.core.verdict import Verdict
from toprope.system.errors import Refusal
from toprope.workflows.status import reason_for, verdict_or_blocked


def refusal_for(error: OSError) -> Refusal:
    cause = error.strerror or str(error)
    if error.filename:
        cause += f": {error.filename}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Refusal(cause, "free some disk space or inodes, then run the command again")
    return Refusal(cause, "remove the cause, then run the command again")


def blocked_by(refusal: Refusal) -> Verdict:
    return verdict_from([reason_for(refusal)])


def verdict_from_workflow(workflow: Callable[[], Verdict]) -> Verdict:
    """Return the workflow's verdict, or a blocked one if the system fails it, as on a full disk."""
    try:
        return verdict_or_blocked(workflow)
    except OSError as error:
        return blocked_by(refusal_for(error))
