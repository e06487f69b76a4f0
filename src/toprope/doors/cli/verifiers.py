from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.doors import plan_text
from toprope.doors.cli import common
from toprope.doors.cli.replies import answer
from toprope.workflows.plans.catalogue import Catalogue


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", default="", help="only this one")
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    answer(args, lambda: Catalogue.around(Path(args.folder), args.base).verifiers(args.name), plan_text.verifiers)
    return 0
