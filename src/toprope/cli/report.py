import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from toprope.cli import common
from toprope.reports.formats import FORMATS, render, save
from toprope.workflows.history.report import report

_BY_SUFFIX = {Path(format.file).suffix: name for name, format in FORMATS.items()}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=list(FORMATS), help="default: by the output's suffix, else markdown"
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=Path, help="write to FILE, not to standard output"
    )
    common.add_base(parser)


def run(args: Namespace) -> int:
    format = args.format or _BY_SUFFIX.get(
        args.output.suffix.lower() if args.output else "", "markdown"
    )
    made = report(lambda: common.open_workspace(args))
    text = render(made, format)
    if args.output is None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8")  # what the page and the XML declare, whatever the locale
        sys.stdout.write(text)
        return 0
    save(args.output, text)
    if made.verdict.state and common.open_workspace(args).state.id != made.verdict.state:
        advice = "write reports outside the work tree, or to an ignored path such as .verification/"
        print(
            f"toprope: the work tree has changed, so its results are now stale; {advice}",
            file=sys.stderr,
        )
    return 0
