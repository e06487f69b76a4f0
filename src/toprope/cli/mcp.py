import asyncio
import os
import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.server.jobs import Jobs
from toprope.server.mcp import server


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tools",
        choices=("all", "everyday"),
        default="all",
        help="everyday leaves out StepProof's tools and the output schemas (default: all)",
    )
    parser.epilog = "An agent starts this itself, once `toprope install` has told it how."


def run(args: Namespace) -> int:
    asyncio.run(_serve(Path(args.folder).absolute(), everyday=args.tools == "everyday"))
    return 0


async def _serve(folder: Path, everyday: bool) -> None:
    jobs = Jobs()

    def leave(number: int) -> None:
        jobs.stop()
        # An ordinary exit would wait for the SDK's thread that reads standard input.
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, leave, number)
    try:
        await server(folder, jobs, everyday).run_stdio_async()
    finally:
        jobs.stop()
