"""The `toprope` command. Hooks part from the rest here, before anything slow is imported."""

import gc
import os
import sys


def main() -> int:
    # Importing makes many objects and no garbage, so collecting, also at the exit, is time lost.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["-h"], ["--help"]):
        from toprope.hooks import answer

        exit_code = answer(sys.argv[2:])
    else:
        if sys.argv[1:2] in (["status"], ["verify"], ["next"], ["attest"]):
            from toprope.store.scan import begin_scan

            begin_scan(sys.argv[sys.argv.index("-C") + 1] if "-C" in sys.argv[:-1] else os.curdir)
        from toprope.cli import run

        exit_code = run(sys.argv[1:])
    gc.freeze()
    return exit_code
