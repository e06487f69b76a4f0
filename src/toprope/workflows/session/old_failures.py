"""Whether the base fails a gate in the same way, for gates whose failures no test runner names.

This never touches the verdict. It only keeps an agent from being sent back again for what it did not break.
"""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from toprope.checks.gates.run import run_gate
from toprope.core.codec import digest
from toprope.core.details import Execution
from toprope.core.records import Authority, Record
from toprope.core.rules.gates import gate_status
from toprope.core.verdict import Code, Reason, Verdict
from toprope.system.errors import Refusal
from toprope.values import replace
from toprope.workflows.session.budget import OutOfTime, time_limit
from toprope.workflows.workspace import Workspace


def with_old_failures(
    workspace: Workspace, verdict: Verdict, again: Collection[str], seconds: float
) -> Verdict:
    """The verdict, with those failures marked that the base turns out to have too."""
    reasons = list(verdict.reasons)
    with suppress(OutOfTime), time_limit(seconds):
        for at, reason in enumerate(verdict.reasons):
            failure = _worth_trying(workspace, reason, again, seconds)
            if failure and _fails_on_base_too(workspace, failure):
                reasons[at] = replace(
                    reason, message=f"{reason.message}, as on the base", preexisting=True
                )
    return replace(verdict, reasons=tuple(reasons))


def _worth_trying(
    workspace: Workspace, reason: Reason, again: Collection[str], seconds: float
) -> Record | None:
    """A known linter is tried at once. Any other program only before it would send the agent back `again`."""
    if reason.code is not Code.GATE_FAILED or reason.tests or reason.preexisting:
        return None
    failure = gate_status(workspace.context(), reason.subject).record
    if not failure or failure.authority is not Authority.LOCAL:
        return None
    run = failure.read(Execution)
    is_due = run.runner or reason.subject in again
    return failure if is_due and run.tests_run is None and run.seconds < seconds else None


def _fails_on_base_too(workspace: Workspace, failure: Record) -> bool:
    """It does if it exits alike there, and says all that it says here."""
    output, run = workspace.store.read_log(failure.log), failure.read(Execution)
    if (
        output is None
        or not workspace.base.commit
        or not workspace.policy.gates.local[failure.name].crossrun
    ):
        return False
    try:
        exit_code, _, base_output = _on_base(workspace, failure).partition("\n")
    except (Refusal, OSError):  # no copy can be made, which must not let the failure itself through
        return False
    return exit_code == str(run.exit_code) and _said(output) <= _said(base_output)


def _on_base(workspace: Workspace, failure: Record) -> str:
    """The exit code, and on the following lines the output."""
    from toprope.workflows.copies import (
        checked_out,  # it brings the cross-run, which most stops do not need
    )

    name = f"sessions/on-base-{digest(failure.name)[-16:]}"
    key = f"{workspace.base.commit} {failure.definition}\n"
    if (kept := (workspace.store.recall(name) or b"").decode()).startswith(key):
        return kept.removeprefix(key)
    gate = workspace.policy.gates.local[failure.name]
    with checked_out(workspace.git, workspace.base.commit) as copy:
        finished = run_gate(gate, copy.root, copy.env)
        result = (
            f"{finished.exit_code}\n{finished.output.replace(str(copy.root), str(workspace.root))}"
        )
    workspace.store.remember(name, (key + result).encode(errors="replace"))
    return result


def _said(output: str) -> Counter[str]:
    """Line numbers, counts and times move with any edit."""
    return Counter(re.sub(r"[\d\s]+", " ", line) for line in output.splitlines() if line.strip())
