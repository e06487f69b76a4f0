"""The `toprope` command, under the name that launchers from the first release import."""

from toprope.main import main

__all__ = ["main"]
