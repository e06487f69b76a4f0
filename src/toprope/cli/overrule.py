from argparse import ArgumentParser, Namespace

from toprope.cli import asking, common
from toprope.workflows.answers import overrule, review_to_overrule


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="why the review is wrong")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    reason = review_to_overrule(workspace)
    if not asking.agrees_to(workspace, reason, "Overrule this review and all its findings?"):
        common.say("Not overruled.")
        return 1
    overrule(workspace, args.text)
    common.say(f"Overruled. To take that back: toprope withdraw {reason.id}")
    return 0
