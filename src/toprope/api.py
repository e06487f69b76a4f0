"""The public Python API."""

from os import PathLike
from pathlib import Path

from toprope.core.records import Claim
from toprope.core.verdict import Verdict
from toprope.workflows import status as reading
from toprope.workflows import verify as running
from toprope.workflows.failures import verdict_from_workflow
from toprope.workflows.workspace import Workspace

__all__ = ["Verdict", "status", "verify"]


def verify(
    folder: str | PathLike[str] = ".", *, base: str | None = None, claim: str | None = None
) -> Verdict:
    """Run the gates that hold no passing result, and return the verdict.

    `folder` is any folder of the repository.
    """
    request = running.Request(Claim(claim) if claim else None)
    return verdict_from_workflow(lambda: running.verify(Workspace(Path(folder), base), request))


def status(folder: str | PathLike[str] = ".", *, base: str | None = None) -> Verdict:
    """The verdict from the ledger. Nothing runs."""
    return verdict_from_workflow(lambda: reading.status(Workspace(Path(folder), base)))
