from argparse import Namespace

from toprope.cli import common
from toprope.cli.install import configure, exit_code, root_of, show
from toprope.workflows.setup.install import EditResult, uninstall

__all__ = ["configure", "run"]


def run(args: Namespace) -> int:
    root = root_of(args)
    touched = (
        step
        for step in uninstall(args.agents, root, args.dry_run)
        if step.result is not EditResult.UNCHANGED
    )
    if not (steps := show(touched, root, "would remove" if args.dry_run else "removed")):
        if args.user:
            common.say("Nothing to remove.")
        else:
            common.say("Nothing to remove in this project. For your own settings, add --user.")
    return exit_code(steps, "uninstall")
