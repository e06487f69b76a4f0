from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.core.verdict import Verdict
from toprope.workflows.status import status


def configure(parser: ArgumentParser) -> None:
    common.add_base(parser)
    parser.add_argument(
        "--with",
        dest="bundles",
        metavar="FILE",
        type=Path,
        nargs="+",
        action="extend",
        help="first take in these bundles, which verify --export wrote",
    )
    common.add_json(parser)


def run(args: Namespace) -> int:
    def workflow() -> Verdict:
        workspace = common.open_workspace(args)
        if args.bundles:
            # Imported here to keep start-up fast.
            from toprope.workflows.bundles import join

            join(workspace, args.bundles)
        return status(workspace)

    return common.answer_with_verdict(args, workflow)
