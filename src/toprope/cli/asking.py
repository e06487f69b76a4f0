"""What the commands for a person's answers share."""

from toprope.cli import common
from toprope.core.records import Record
from toprope.core.verdict import Reason
from toprope.reports.terminal import item_in_full
from toprope.workflows.workspace import Workspace

AGENT_HEARS = "The agent hears your words at its next prompt, stop or status."


def agrees_to(workspace: Workspace, reason: Reason, question: str) -> bool:
    """Show an item whole, and ask about it on the terminal."""
    return common.person_agrees(f"{item_in_full(reason, workspace.base.commit)}\n\n{question}")


def confirm(workspace: Workspace, record: Record, message: str) -> None:
    """Say that an answer is recorded, and if the other work trees will not see it."""
    common.say(message)
    shared = workspace.shared_answers
    if shared and not shared.holds(record):
        common.say(f"It holds in this work tree only, because {shared.folder} cannot be written.")
