"""What the commands for a person's answers share."""

import re

from toprope.cli import common
from toprope.core.diff import SIGNS
from toprope.core.records import Record
from toprope.core.verdict import Reason
from toprope.reports.lines import as_entries
from toprope.reports.terminal import item_in_full
from toprope.workflows.history.diff import FileDiff, diff_of
from toprope.workflows.workspace import Workspace

AGENT_HEARS = "The agent hears your words at its next prompt, stop or status."

# How an item's edit says that it leaves something out
_MORE_LINES = r"(?m)^\[\d+ more lines\]$| \[cut\]$"
_MORE_FILES = r"(?m)^\[and \d+ more files?\]$"


def shown(workspace: Workspace, reason: Reason) -> str:
    """Return an item, and after it the diffs of its files if its own edit is cut short."""
    has_more_files = re.search(_MORE_FILES, reason.edit)
    if not has_more_files and not re.search(_MORE_LINES, reason.edit):
        return item_in_full(reason)
    named = re.findall(r"(?m)^\+\+\+ b/(.*)$", reason.edit)
    lines = ["That edit is cut short, and your answer covers all of it. The files as changed:"]
    for file in diff_of(workspace, {}, first=named):
        if has_more_files or file.path in named:
            lines += _diff_lines(file)
    lines.append(f"For what is still left out: git diff {workspace.base.commit[:12]}")
    return f"{item_in_full(reason)}\n\n{as_entries(lines)}"


def _diff_lines(file: FileDiff) -> list[str]:
    lines = [f"==> {file.path} <== {file.note}".rstrip()]
    for hunk in file.hunks:
        lines.append("@@")
        lines += [f"{SIGNS[line.mark]}{line.text}" for line in hunk]
    return lines


def agrees_to(workspace: Workspace, reason: Reason, question: str) -> bool:
    """Show an item whole, and ask about it on the terminal."""
    return common.person_agrees(f"{shown(workspace, reason)}\n\n{question}")


def confirm(workspace: Workspace, record: Record, message: str) -> None:
    """Say that an answer is recorded, and if the other work trees will not see it."""
    common.say(message)
    shared = workspace.shared_answers
    if shared and not shared.holds(record):
        common.say(f"It holds in this work tree only, because {shared.folder} cannot be written.")
