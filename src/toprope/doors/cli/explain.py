from argparse import ArgumentParser, Namespace

from toprope.doors.cli import common
from toprope.workflows.judgment import explain


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of a reason that needs a person")
    parser.add_argument("text", metavar="TEXT", help="why the change is intended")
    common.add_base(parser)


def run(args: Namespace) -> int:
    record = explain(common.open_workspace(args), args.id, args.text)
    common.say(f"Explanation recorded. A person decides: toprope approve {record.name}")
    return 0
