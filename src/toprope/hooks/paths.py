"""Where the ledger and the work tree are, found without git or any slow import."""

import os

STORE = ".verification"  # store.folder.FOLDER, which is too costly to import
LEDGER_IS_OURS = (
    f"{STORE}/ holds the ledger, and only toprope writes there. Get evidence with: toprope verify. "
    "If the ledger is damaged: toprope log --set-aside"
)
ANSWERS = ("approve", "reject", "answer", "withdraw", "overrule")  # a person's commands
PACKAGE_FOLDERS = ("node_modules", "site-packages", "dist-packages")
_OPEN_FOLDERS = ("import", "out")  # for saved CI responses and gates' artifacts


def is_ledger(path: str) -> bool:
    """Return True if `path` is the store, a file of toprope's in it, or the key that seals it."""
    if "\0" in path:
        return False
    for spelling in (os.path.normpath(path), os.path.realpath(path)):
        parts = spelling.lower().split(os.sep)  # macOS ignores case
        if parts[-3:] == ["state", "toprope", "key"]:
            return True
        if STORE in parts:
            inside = parts[parts.index(STORE) + 1 :]
            if not inside or inside[0] not in _OPEN_FOLDERS:
                return True
    return False


def root_around(folder: str) -> str:
    """Return the top of the work tree that holds `folder`, or nothing.

    Asking git would triple the hook's time.
    """
    while not os.path.lexists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return ""
        folder = parent
    return folder
