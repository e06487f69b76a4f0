"""Say whether one of the Verification Ladder's records still describes this work tree."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.ladder.check import check
from toprope.ladder.formats import EXIT_CODES


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", type=Path)
    common.add_base(parser)


def run(args: Namespace) -> int:
    record, verdict, why = check(shared.open_checkout(args), args.record)
    shared.show(shared.summary(record, verdict))
    if why:
        shared.show([shared.one_line(f"  now      {why}")])
    return EXIT_CODES[verdict]
