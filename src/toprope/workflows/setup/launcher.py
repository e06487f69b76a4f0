"""The command by which an agent starts this toprope."""

import os
import sys
from collections.abc import Sequence

from toprope.system.process import find_program


def launcher(shared: bool) -> list[str]:
    """Settings that a team `shared` name the bare command if they can; a user's own name it whole.

    A virtual environment is on PATH only in the shell that activated it, so it does not count.
    """
    own_folder = os.path.dirname(sys.executable)
    own = find_program("toprope", own_folder)
    activated = own_folder if sys.prefix != sys.base_prefix else None
    folders = [folder for folder in os.get_exec_path() if os.path.normpath(folder) != activated]
    on_path = find_program("toprope", os.pathsep.join(folders))
    if on_path and (own is None or os.path.samefile(on_path, own)):
        return ["toprope" if shared else os.path.abspath(on_path)]
    return [own] if own else [sys.executable, "-P", "-m", "toprope"]


def can_start(words: Sequence[str]) -> bool:
    """Return True if the program is there.

    One that is named through a variable, or relative to a project, is taken on trust.
    """
    name = os.path.expanduser(words[0]) if words else ""
    if "$" in name or "=" in name or ("/" in name and not os.path.isabs(name)):
        return True
    return bool(name) and find_program(name) is not None
