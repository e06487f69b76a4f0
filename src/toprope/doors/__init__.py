"""The first release's import path for the `toprope` command, which installed launchers name."""
