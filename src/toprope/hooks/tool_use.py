"""Noting the tool calls that may write, so that a session answers for its own edits only."""

import os

from toprope.hooks.paths import STORE, root_around
from toprope.hooks.protocol import Event
from toprope.workflows.session import activity

_READING_TOOLS = (
    "Read",
    "Glob",
    "Grep",
    "LS",
    "WebFetch",
    "WebSearch",
    "TodoWrite",
    "AskUserQuestion",
    "ExitPlanMode",
    "ToolSearch",
    "mcp__toprope__status",
    "mcp__toprope__next",
)
_READING_COMMANDS = ("ls", "cat", "head", "tail", "wc", "pwd", "grep", "rg", "nl")
_READING_PAIRS = ("git status", "git log", "git diff", "git show", "git blame", "toprope status")
# With one of these, a command may do more than its first words say.
_MAY_DO_MORE = (";", "&", ">", "<", "`", "$", "(", "\n", "--out", "--pre", "--ext")


def note_tool_use(event: Event, edits: bool) -> None:
    """Note a call that may write. `edits` says that it writes the paths that it names."""
    if not event.session or _only_reads(event):
        return
    paths = [os.path.realpath(path) for path in event.paths if edits and "\0" not in path]
    folders = [event.folder, *event.roots, *paths]
    for root in {root_around(os.path.realpath(folder)) for folder in folders} - {""}:
        written = [os.path.relpath(path, root) for path in paths] or [activity.ANY_FILE]
        activity.note(os.path.join(root, STORE), event.session, written)


def _only_reads(event: Event) -> bool:
    if event.tool != "Bash":
        return event.tool in _READING_TOOLS
    if any(sign in event.command for sign in _MAY_DO_MORE):
        return False
    for step in event.command.split("|"):
        words = step.split() or [""]
        if words[0] not in _READING_COMMANDS and " ".join(words[:2]) not in _READING_PAIRS:
            return False
    return True
