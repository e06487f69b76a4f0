from argparse import ArgumentParser, Namespace

from toprope.doors.cli import common
from toprope.workflows.next_action import next_action
from toprope.workflows.status import status, verdict_or_blocked


def configure(parser: ArgumentParser) -> None:
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    step = next_action(verdict_or_blocked(lambda: status(common.open_workspace(args))))
    if args.json:
        common.say_json(step)
    else:
        common.say(f"{step.action}\n  {step.command}" if step.command else step.action)
    return step.verdict.exit_code
