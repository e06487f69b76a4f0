from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.workflows.history.replay import Replay, replay


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run",
        metavar="RUN",
        nargs="?",
        default="",
        help="a run of solve (default: this branch's work)",
    )
    common.add_json(parser)


def run(args: Namespace) -> int:
    story = replay(common.open_workspace(args), args.run)
    if args.json:
        common.say_json(story)
    else:
        common.say(_told(story) if story.entries else "Nothing is recorded for this branch.")
    return 0


def _told(story: Replay) -> str:
    lines = []
    for entry in story.entries:
        details = [
            *entry.details,
            *([str(entry.usage)] if entry.usage and entry.usage.calls else []),
        ]
        # Somebody's line break must not begin what looks like an entry.
        lines += [
            f"{entry.at}  {' '.join(entry.text.split())}",
            *(f"    {' '.join(one.split())}" for one in details),
        ]
    return "\n".join(
        [*lines, f"In all: {story.usage}" if story.usage.calls else "No model was called."]
    )
