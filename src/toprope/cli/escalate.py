from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.workflows.judgment import escalate


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        help="the decision: a product choice, a breaking or destructive change",
    )


def run(args: Namespace) -> int:
    record = escalate(common.open_workspace(args), args.text)
    common.say(f"Escalated. A person decides: toprope approve {record.name}")
    common.say(f'Or they answer in words: toprope answer {record.name} "..."')
    return 0
