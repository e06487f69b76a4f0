from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.checks.crossrun.options import Options
from toprope.cli import common
from toprope.cli.progress import live_progress
from toprope.core.verdict import Verdict
from toprope.workflows.verify import Request, verify


def configure(parser: ArgumentParser) -> None:
    common.add_base(parser)
    common.add_claim(parser)
    parser.add_argument(
        "--gate", metavar="NAME", action="append", help="run only this gate (may be repeated)"
    )
    parser.add_argument(
        "--again", action="store_true", help="run gates that already passed on this state too"
    )
    parser.add_argument(
        "--full", action="store_true", help="run every corner of the cross-run whole"
    )
    parser.add_argument("--cover", action="store_true", help="find changed lines that no test runs")
    parser.add_argument(
        "--export",
        metavar="FILE",
        type=Path,
        help="write the results as a bundle for status --with",
    )
    common.add_json(parser)


def run(args: Namespace) -> int:
    def workflow() -> Verdict:
        workspace = common.open_workspace(args)
        request = Request(args.claim, args.gate, args.again, Options(args.full, args.cover))
        with live_progress() as progress:
            if args.export:
                # Imported here to keep start-up fast.
                from toprope.workflows.bundles import verify_and_export

                return verify_and_export(workspace, request, args.export, progress)
            return verify(workspace, request, progress)

    return common.answer_with_verdict(args, workflow)
