"""Keeping a user's records and bundles out of the state that they describe."""

import os
import re
from pathlib import Path

from toprope.store.folder import FOLDER
from toprope.system.errors import Refusal
from toprope.workflows.workspace import Workspace


def make_room(workspace: Workspace, path: Path) -> None:
    """Refuse to overwrite a tracked file at `path`, and keep a new one out of the state."""
    if path.is_dir():
        raise Refusal(f"{path} is a folder", "name a file")
    if (inside := _in_tree(workspace, path)) and _is_tracked(workspace, inside):
        raise Refusal(
            f"{inside} is tracked, so writing to it would change the state",
            f"name a file in {FOLDER}/",
        )
    keep_out(workspace, path)


def keep_out(workspace: Workspace, path: Path) -> None:
    """Have git ignore the file in this clone, so that every command agrees on the state."""
    git, inside = workspace.git, _in_tree(workspace, path)
    if (
        not inside
        or _is_tracked(workspace, inside)
        or git.maybe("check-ignore", "-q", "--", f"./{inside}") is not None
    ):
        return
    if not inside.isprintable():
        raise Refusal(
            f"{inside!r} is a name that git cannot be told to ignore", f"name a file in {FOLDER}/"
        )
    exclude = workspace.root / git.text("rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", inside)
    with exclude.open("ab") as file:
        file.write(os.fsencode(f"\n# evidence written or read by toprope\n/{pattern}\n"))
    workspace.refresh()


def _in_tree(workspace: Workspace, path: Path) -> str:
    """Return the path from the root; empty if it is outside the work tree or in the store."""
    full, root = path.resolve(), workspace.root.resolve()
    if full.is_relative_to(root / FOLDER):
        workspace.store.prepare()
        return ""
    return full.relative_to(root).as_posix() if full.is_relative_to(root) else ""


def _is_tracked(workspace: Workspace, path: str) -> bool:
    return bool(workspace.git.text("--literal-pathspecs", "ls-files", "--", path))
