from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import REFUSED, common
from toprope.cli.replies import answer
from toprope.reports import plans
from toprope.workflows.plans.catalogue import Catalogue


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        default="",
        help="show this one, with what each step needs",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="say what in the work tree's runbooks is invalid or not enforced",
    )
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    def catalogue() -> Catalogue:
        return Catalogue.around(Path(args.folder), args.base)

    if args.check:
        return (
            REFUSED
            if answer(args, lambda: catalogue().check(args.name), plans.checked).errors
            else 0
        )
    if args.name:
        answer(args, lambda: catalogue().runbook(args.name), plans.runbook)
    else:
        answer(args, lambda: catalogue().runbooks(), plans.runbooks)
    return 0
