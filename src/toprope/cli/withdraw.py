from argparse import ArgumentParser, Namespace

from toprope.cli import asking, common
from toprope.reports.lines import one_entry
from toprope.workflows.answers import withdraw, withdrawable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of an item that was approved or rejected")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    id, answered = withdrawable(workspace, args.id)
    if not common.person_agrees(f"[{id}] {one_entry(answered.text)}\n\nWithdraw the answer?"):
        common.say("Not withdrawn.")
        return 1
    record = withdraw(workspace, id)
    asking.confirm(workspace, record, f"Withdrew the answer to {id}. Next: toprope status")
    return 0
