from argparse import ArgumentParser, Namespace

from toprope.doors.cli import common
from toprope.workflows.status import status


def configure(parser: ArgumentParser) -> None:
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    return common.answer_with_verdict(args, lambda: status(common.open_workspace(args)))
