"""Before a tool: keep the agent off the ledger, pin, approvals and packages, and in its scope.

This stops shortcuts. A process that is set on it, with the user's rights, can get round it.
It runs for every tool call, so what only some calls need is imported where they need it.
"""

import os

from toprope.hooks.paths import (
    ANSWERS,
    LEDGER_IS_OURS,
    PACKAGE_FOLDERS,
    STORE,
    is_ledger,
    root_around,
)
from toprope.hooks.protocol import Event

_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_EDITING_MCP_WORDS = ("write", "edit", "move", "delete", "remove", "create")
_SIGNS = (".verif", *ANSWERS, " --m", "toprope/key")  # " --m" may be short for --move-pin
_UNQUOTED = str.maketrans("", "", "'\"\\")


def refusal(event: Event) -> str:
    """Return why this tool call may not go ahead, or nothing if it may."""
    if edits(event.tool) and any(map(is_ledger, event.paths)):
        return LEDGER_IS_OURS
    folder = os.path.join(event.folder, event.works_in)
    if event.command and _might_matter(event.command, folder):
        from toprope.hooks.guard_shell import command_refusal

        why = command_refusal(event.command, folder)
        if why:
            return why
    return _edits_packages(event, folder) or _out_of_scope(event, folder)


def _edits_packages(event: Event, folder: str) -> str:
    """Return why this call may not change the installed packages that it names, or nothing."""
    paths = event.paths if edits(event.tool) else ()
    named = " ".join([event.command, folder, *paths])
    if not any(name in named for name in PACKAGE_FOLDERS):
        return ""
    from toprope.hooks.guard_packages import command_refusal, path_refusal

    return command_refusal(event.command, folder) or max(map(path_refusal, paths), default="")


def _out_of_scope(event: Event, folder: str) -> str:
    """Return why the plan's current step forbids this call, or nothing.

    The plan of the project that the agent was opened on holds in any folder.
    """
    for root in map(root_around, (event.folder, *event.roots)):
        if root and os.path.exists(os.path.join(root, STORE, "scope.json")):
            from shlex import quote

            from toprope.checks.plans import scope

            command = event.command
            if command and os.path.normpath(folder) != root:
                command = f"cd {quote(folder)}\n{command}"
            return scope.refusal(root, event.tool, command, event.paths)
    return ""


def edits(tool: str) -> bool:
    if tool.startswith("mcp__"):
        return any(word in tool for word in _EDITING_MCP_WORDS)
    return tool in _EDITING_TOOLS


def _might_matter(command: str, folder: str) -> bool:
    """Return True if the command is worth walking, which takes longer than the rest of the hook."""
    bare = command.translate(_UNQUOTED).lower()
    if STORE in folder or any(sign in bare for sign in _SIGNS):
        return True
    if "git" in bare and ("clean" in bare or "stash" in bare):
        return True
    names = bare.replace("/", " ").split()
    return any(name.startswith(".") and ("*" in name or "?" in name) for name in names)
