from argparse import ArgumentParser, Namespace

from toprope.cli import common, roles
from toprope.cli.progress import live_progress
from toprope.core.verdict import Verdict
from toprope.workflows.review.run import review


def configure(parser: ArgumentParser) -> None:
    roles.configure(parser)
    parser.add_argument(
        "--task", metavar="TEXT", default="", help="what was asked for (default: as given to start)"
    )
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    def workflow() -> Verdict:
        workspace = common.open_workspace(args)
        with live_progress() as progress:
            return review(workspace, roles.settings(args), args.task, progress)

    return common.answer_with_verdict(args, workflow)
