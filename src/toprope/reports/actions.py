"""Speaking to the runner of GitHub Actions: its log, annotations, step summary and outputs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from toprope.reports import labels
from toprope.reports.marks import marks
from toprope.system.output import printable
from toprope.workflows.history.report import Report

MOST_OF_A_LEVEL = 10  # the runner keeps no more from one step
LONGEST_MESSAGE = 4000


def is_present() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def plain_text() -> Iterator[None]:
    """The runner obeys commands that it finds in a step's output. Inside this block it does not."""
    resume = os.urandom(16).hex()
    if is_present():
        print(f"::stop-commands::{resume}", flush=True)
    try:
        yield
    finally:
        if is_present():
            print(f"::{resume}::", flush=True)


def command(name: str, message: str = "", **properties: str | int | None) -> None:
    given = [f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value]
    head = name
    if given:
        head += " " + ",".join(given)
    print(f"::{head}::{_escaped(message[:LONGEST_MESSAGE])}")


def _escaped(text: str, also: str = "") -> str:
    return printable(text).translate(
        {ord(character): f"%{ord(character):02X}" for character in f"%\r\n{also}"}
    )


def show_logs(report: Report) -> None:
    for backing in report.rows:
        if backing.log:
            command("group", f"{backing.row.name}: {backing.row.status}")
            with plain_text():
                print(printable(backing.log))
            command("endgroup")


def annotate(report: Report, placed_only: bool = False) -> None:
    shown: Counter[str] = Counter()
    for mark in marks(report):
        if placed_only and not mark.path:
            continue
        shown[mark.level] += 1
        if shown[mark.level] > MOST_OF_A_LEVEL:
            continue
        title = f"toprope: {labels.title(mark.code)}"
        command(
            mark.level,
            mark.text,
            file=mark.path,
            line=mark.line,
            endLine=mark.end_line,
            title=title,
        )


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = os.urandom(16).hex()
    _append(
        "GITHUB_OUTPUT",
        "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()),
    )


def _append(variable: str, text: str) -> None:
    """Add to one of the step's files, after what the step's own script has put there."""
    path = os.environ.get(variable)
    if path:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"\n{text}")
