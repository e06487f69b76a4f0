from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.reports.terminal import item_in_full
from toprope.workflows.judgment import approve, item


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of a reason that needs a person")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    reason = item(workspace, args.id)
    if not common.person_agrees(f"{item_in_full(reason)}\n\nApprove?"):
        common.say("Not approved.")
        return 1
    approve(workspace, reason.id)
    common.say(f"Approved {reason.id}. It holds while this item is unchanged. Next: toprope verify")
    return 0
