"""Before a tool: keep the agent off the ledger, the pin and approvals, and inside its plan step's scope.

This stops shortcuts. A process that is set on it, with the user's rights, can get round it.
"""

import os

from toprope.hooks.protocol import Event

STORE = ".verification"  # evidence.store.FOLDER, which is too costly to import
LEDGER_IS_OURS = (
    f"{STORE}/ holds the ledger, and only toprope writes there. Get evidence with: toprope verify. "
    "If the ledger is damaged: toprope log --set-aside"
)
_OPEN_FOLDERS = ("import", "out")  # for saved CI responses and gates' artifacts
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_EDITING_WORDS = (
    "write",
    "edit",
    "move",
    "delete",
    "remove",
    "create",
)  # in the name of an MCP tool
_UNQUOTED = str.maketrans("", "", "'\"\\")


def refusal(event: Event) -> str:
    """Why this tool call may not go ahead; empty if it may."""
    if _edits(event.tool) and any(map(is_ledger, event.paths)):
        return LEDGER_IS_OURS
    folder = os.path.join(event.folder, event.works_in)
    if event.command and _might_matter(event.command, folder):
        from toprope.hooks.guard_shell import command_refusal

        if why := command_refusal(event.command, folder):
            return why
    return _out_of_scope(event, folder)


def _out_of_scope(event: Event, folder: str) -> str:
    """The plan of the project that the agent was opened on holds wherever it has wandered."""
    for root in map(root_around, (event.folder, *event.roots)):
        if root and os.path.exists(os.path.join(root, STORE, "scope.json")):
            from shlex import quote

            from toprope.checks.plans import scope

            elsewhere = event.command and os.path.normpath(folder) != root
            command = f"cd {quote(folder)}\n{event.command}" if elsewhere else event.command
            return scope.refusal(root, event.tool, command, event.paths)
    return ""


def is_ledger(path: str) -> bool:
    """Whether this is the store, a file of ours in it, or the key that seals it."""
    for spelling in (os.path.normpath(path), os.path.realpath(path)) if "\0" not in path else ():
        parts = spelling.lower().split(os.sep)  # macOS ignores case
        inside = parts[parts.index(STORE) + 1 :] if STORE in parts else None
        if inside is not None and not (inside and inside[0] in _OPEN_FOLDERS):
            return True
        if parts[-3:] == ["state", "toprope", "key"]:
            return True
    return False


def root_around(folder: str) -> str:
    """The top of the work tree that holds `folder`, or nothing. Asking git would triple the hook's time."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder


def _edits(tool: str) -> bool:
    return tool in _EDITING_TOOLS or (
        tool.startswith("mcp__") and any(word in tool for word in _EDITING_WORDS)
    )


def _might_matter(command: str, folder: str) -> bool:
    """Whether the command is worth splitting, which takes longer than all the rest of the hook."""
    bare = command.translate(_UNQUOTED).lower()
    if (
        any(sign in bare for sign in (".verif", "approve", " --m", "toprope/key"))
        or STORE in folder
    ):
        return True
    if "git" in bare and ("clean" in bare or "stash" in bare):
        return True
    names = (name for word in bare.split() for name in word.split("/"))
    return any(name.startswith(".") and ("*" in name or "?" in name) for name in names)
