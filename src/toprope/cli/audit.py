import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.reports import audit as shown
from toprope.reports.formats import save
from toprope.system.executors import dask_workers, local_workers
from toprope.system.process import sigterm_as_ctrl_c
from toprope.workflows.audit.commit import Audited, Finding
from toprope.workflows.audit.history import History


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "range", metavar="RANGE", help="commits as git names them, such as HEAD~50..HEAD"
    )
    parser.add_argument(
        "--command", default="", help="what runs the tests (default: the policy's, else init's)"
    )
    parser.add_argument("--full", action="store_true", help="run every corner whole")
    parser.add_argument(
        "--first-parent", action="store_true", help="take a merge as one change, without its branch"
    )
    parser.add_argument(
        "--jobs", type=_count, help="processes on this machine (default: half its cores)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    parser.add_argument(
        "--again",
        type=Finding,
        choices=list(Finding),
        nargs="*",
        metavar="OUTCOME",
        help="run commits that were audited before too: all, or those with these outcomes",
    )
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write a page with a chart")
    common.add_json(parser)


def run(args: Namespace) -> int:
    history = History(
        common.open_workspace(args), args.range, args.command, args.full, args.first_parent
    )
    again = args.again or []
    if args.again == []:  # the flag alone
        again = list(Finding)
    results = history.remembered(again)
    jobs = [job for job in history.jobs if job.commit not in results]
    if jobs:
        count = min(args.jobs or max((os.cpu_count() or 2) // 2, 1), len(jobs))
        pool = dask_workers(args.scheduler) if args.scheduler else local_workers(count)
        bar = shown.progress_bar(len(results), len(history.jobs))
        with sigterm_as_ctrl_c(), pool as workers, bar as advance:

            def take(audited: Audited) -> None:
                results[audited.commit] = audited
                advance()

            history.run(jobs, workers, take)
    audit = history.summed(results)
    if args.json:
        common.say_json(audit)
    else:
        common.say_lines(shown.table(audit))
    if args.html:
        sys.stdout.flush()
        save(args.html, shown.page(audit))
    return 0


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number above 0")
    return int(text)
