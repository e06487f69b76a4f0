from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.workflows.failures import verdict_from_workflow
from toprope.workflows.next_action import next_action
from toprope.workflows.status import status


def configure(parser: ArgumentParser) -> None:
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    step = next_action(verdict_from_workflow(lambda: status(common.open_workspace(args))))
    if args.json:
        common.say_json(step)
    elif step.command:
        common.say_lines([step.action, f"  {step.command}"])
    else:
        common.say_lines([step.action])
    return step.verdict.exit_code
