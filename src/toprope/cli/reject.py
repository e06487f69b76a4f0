from argparse import ArgumentParser, Namespace

from toprope.cli import asking, common
from toprope.workflows.answers import reject, rejectable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of an open, approved or disclosed item")
    parser.add_argument("text", metavar="TEXT", help="what the agent is to do instead")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    reason = rejectable(workspace, args.id)
    if not asking.agrees_to(workspace, reason, "Send it back to the agent?"):
        common.say("Not rejected.")
        return 1
    record = reject(workspace, reason.id, args.text)
    asking.confirm(workspace, record, f"Rejected {reason.id}. {asking.AGENT_HEARS}")
    return 0
