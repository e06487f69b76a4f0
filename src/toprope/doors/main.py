"""The `toprope` command. Hooks part from the rest here, before anything slow is imported."""

import sys


def main() -> int:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["-h"], ["--help"]):
        from toprope.doors.hooks import answer

        return answer(sys.argv[2:])
    from toprope.doors.cli import run

    return run(sys.argv[1:])
