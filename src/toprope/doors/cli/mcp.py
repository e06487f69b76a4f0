from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.doors.remote.mcp import server


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "An agent starts this itself, once `toprope install` has told it how."


def run(args: Namespace) -> int:
    server(Path(args.folder).absolute()).run()
    return 0
