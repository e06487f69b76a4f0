import json
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from toprope.checks.crossrun.depth import Depth
from toprope.doors import terminal
from toprope.doors.cli import common
from toprope.doors.failures import refusal_for
from toprope.doors.report import FORMATS, markdown, render, runner, save
from toprope.evidence.codec import encode
from toprope.evidence.verdict import Outcome
from toprope.system.errors import Refusal
from toprope.workflows.pull_request import verify_pull_request
from toprope.workflows.report import Report
from toprope.workflows.verify import Request


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--target", metavar="REV", help="the target branch, outside GitHub Actions")
    common.add_claim(parser)
    parser.add_argument(
        "--full", action=BooleanOptionalAction, default=True, help="run every corner of the cross-run whole (default)"
    )
    parser.add_argument("--cover", action="store_true", help="find changed lines that no test runs")
    parser.add_argument("--reports", metavar="DIR", type=Path, help="write the verdict and every report format to DIR")


def run(args: Namespace) -> int:
    request = Request(args.claim, depth=Depth(args.full, args.cover))
    try:
        with runner.plain_text():
            report = verify_pull_request(Path(args.folder), args.target, request, _progress)
        if args.reports:
            _save_all(report, args.reports)
    except Refusal as refusal:
        return _refuse(refusal)
    except OSError as error:
        return _refuse(refusal_for(error))
    if runner.is_present():
        _tell_the_runner(report, args.reports)
    with runner.plain_text():
        print(terminal.render(report.verdict, table=True, colour=terminal.colour_wanted(sys.stdout)))
    return report.verdict.verdict.exit_code


def _refuse(refusal: Refusal) -> int:
    if not runner.is_present():
        raise refusal
    runner.command("error", str(refusal), title="toprope: nothing is verified")
    runner.summarise(f"## toprope: BLOCKED\n\nNothing is verified: {markdown.text(str(refusal))}\n")
    runner.set_outputs({"verdict": Outcome.BLOCKED})
    return Outcome.BLOCKED.exit_code


def _progress(label: str, result: str | None) -> None:
    if result != "":
        common.say_lines([f"{label}: {result or 'running'}"])
        sys.stdout.flush()


def _save_all(report: Report, folder: Path) -> None:
    save(folder / "verdict.json", json.dumps(encode(report.verdict)) + "\n")
    for name, format in FORMATS.items():
        save(folder / format.file, render(report, name))


def _tell_the_runner(report: Report, reports: Path | None) -> None:
    runner.show_logs(report)
    runner.annotate(report)
    runner.summarise(markdown.render(report))
    runner.set_outputs(
        {
            "verdict": report.verdict.verdict,
            "base": report.verdict.base,
            "reports": str(reports.absolute()) if reports else "",
        }
    )
