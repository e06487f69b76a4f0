"""Run every local gate and write the Verification Ladder's record of it."""

from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.cli.progress import live_progress
from toprope.ladder import run as ladder
from toprope.system.errors import Refusal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gate",
        metavar="NAME=COMMAND",
        action="append",
        default=[],
        help="run this instead of the policy's list",
    )
    shared.add_output(parser, "the record (default: standard output)")
    common.add_base(parser)


def run(args: Namespace) -> int:
    custom: dict[str, str] = {}
    for given in args.gate:
        name, _, command = given.partition("=")
        if not name.strip() or not command.strip():
            raise Refusal(f"--gate {given!r} is not of the form NAME=COMMAND")
        if custom.setdefault(name.strip(), command) != command:
            raise Refusal(f"--gate names {name} twice")
    checkout = shared.open_checkout(args)
    with live_progress() as progress:
        written = ladder.run(checkout, custom, args.output, progress)
    return shared.answer_with_record(written, args.output)
