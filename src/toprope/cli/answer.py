from argparse import ArgumentParser, Namespace

from toprope.cli import asking, common
from toprope.workflows.answers import answer, question


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of an escalation")
    parser.add_argument("text", metavar="TEXT", help="your answer, for the agent to act on")
    common.add_base(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    reason = question(workspace, args.id)
    if not asking.agrees_to(workspace, reason, "Send your answer to the agent?"):
        common.say("Not answered.")
        return 1
    answer(workspace, reason.id, args.text)
    common.say(f"Answered {reason.id}. {asking.AGENT_HEARS}")
    return 0
