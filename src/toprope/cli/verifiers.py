from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.cli.replies import answer
from toprope.reports import plans
from toprope.workflows.plans.catalogue import Catalogue


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", default="", help="only this one")
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    answer(
        args,
        lambda: Catalogue.around(Path(args.folder), args.base).verifiers(args.name),
        plans.verifiers,
    )
    return 0
