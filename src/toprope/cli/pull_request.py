import json
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from toprope.checks.crossrun.options import Options
from toprope.cli import common
from toprope.core.codec import encode
from toprope.core.verdict import Outcome
from toprope.reports import actions, code_quality, markdown, terminal
from toprope.reports.formats import FORMATS, render, save
from toprope.system.errors import Refusal
from toprope.workflows.failures import refusal_for
from toprope.workflows.history.report import Report
from toprope.workflows.pull_request.check import decide_from_file, run_and_decide, run_and_export
from toprope.workflows.pull_request.commit_status import Names, decide_and_post
from toprope.workflows.pull_request.hosts import find_host
from toprope.workflows.verify import Request

_NOT_THE_VERDICT = "This job only ran the change. The job that decides gives the verdict."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--target", metavar="REV", help="the target branch, outside GitHub Actions")
    parser.add_argument(
        "--task",
        metavar="TEXT",
        default="",
        help="the description, outside GitHub Actions and GitLab: the task for spec tests",
    )
    common.add_claim(parser)
    parser.add_argument(
        "--full",
        action=BooleanOptionalAction,
        default=True,
        help="run every corner of the cross-run whole (default)",
    )
    parser.add_argument("--cover", action="store_true", help="find changed lines that no test runs")
    parser.add_argument(
        "--reports",
        metavar="DIR",
        type=Path,
        help="write the verdict and every report format to DIR",
    )
    half = parser.add_mutually_exclusive_group()
    half.add_argument(
        "--export",
        metavar="FILE",
        type=Path,
        help="only run the change, and write the result to FILE; exits 0 once it is written",
    )
    half.add_argument(
        "--with",
        dest="result",
        metavar="FILE",
        type=Path,
        help="only decide, from the result in FILE; runs none of the change's code",
    )
    half.add_argument(
        "--with-artifact",
        metavar="NAME",
        help="on workflow_run: decide from the result in this artifact, and set a commit status",
    )
    parser.add_argument(
        "--status", metavar="NAME", default="", help="that status's name (default: toprope/TARGET)"
    )


def run(args: Namespace) -> int:
    try:
        with actions.plain_text():
            report = _check(args)
        if report and args.reports:
            _save_all(report, args.reports)
    except Refusal as refusal:
        return _refuse(refusal)
    except OSError as error:
        return _refuse(refusal_for(error))
    if not report:
        print("Nothing to decide yet: the head has moved on, or the change's job is still running.")
        return 0
    if actions.is_present():
        _tell_the_runner(report, args)
    with actions.plain_text():
        colour = terminal.colour_wanted(sys.stdout)
        print(terminal.render(report.verdict, table=True, colour=colour))
    if args.export:
        print(_NOT_THE_VERDICT)
    if args.export or args.with_artifact:
        return 0  # a job's own failure would outlast the approval that clears it
    return report.verdict.verdict.exit_code


def _check(args: Namespace) -> Report | None:
    folder = Path(args.folder)
    if args.with_artifact:
        names = Names(args.with_artifact, args.status)
        return decide_and_post(folder, names, args.claim, _progress)
    host = find_host(args.target, args.task, use_token=not args.export)
    if args.result:
        return decide_from_file(folder, host, args.result, args.claim, _progress)
    request = Request(args.claim, depth=Options(args.full, args.cover))
    if args.export:
        return run_and_export(folder, host, request, args.export, _progress)
    return run_and_decide(folder, host, request, _progress)


def _refuse(refusal: Refusal) -> int:
    if not actions.is_present():
        raise refusal
    actions.command("error", str(refusal), title="toprope: nothing is verified")
    actions.summarise(
        f"## toprope: BLOCKED\n\nNothing is verified: {markdown.text(str(refusal))}\n"
    )
    actions.set_outputs({"verdict": Outcome.BLOCKED})
    return Outcome.BLOCKED.exit_code


def _progress(label: str, result: str | None) -> None:
    if result != "":
        common.say_lines([f"{label}: {result or 'running'}"])
        sys.stdout.flush()


def _save_all(report: Report, folder: Path) -> None:
    save(folder / "verdict.json", json.dumps(encode(report.verdict)) + "\n")
    save(folder / code_quality.FILE, code_quality.render(report))
    for name, format in FORMATS.items():
        save(folder / format.file, render(report, name))


def _tell_the_runner(report: Report, args: Namespace) -> None:
    actions.show_logs(report)
    if args.export:
        # Only this job's annotations reach the diff. The other job may supply what is missing.
        actions.annotate(report, placed_only=True)
        actions.summarise(_NOT_THE_VERDICT)
        return
    if not args.with_artifact:  # that job belongs to a commit of the default branch
        actions.annotate(report)
    actions.summarise(markdown.render(report))
    actions.set_outputs(
        {
            "verdict": report.verdict.verdict,
            "base": report.verdict.base,
            "reports": str(args.reports.absolute()) if args.reports else "",
        }
    )
