"""Options and answers that the Ladder's commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from toprope.cli import common
from toprope.ladder.checkout import AsProposed, Checkout
from toprope.ladder.formats import EXIT_CODES, Evidence
from toprope.ladder.writing import Written
from toprope.reports.lines import one_entry
from toprope.system.json_file import as_text

RULE = "  " + "-" * 62


def add_records(parser: ArgumentParser) -> None:
    parser.add_argument(
        "records",
        metavar="RECORD",
        nargs="+",
        type=Path,
        help="files that run, attest or import-ci wrote",
    )
    common.add_base(parser)


def add_output(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--output", metavar="FILE", type=Path, help=f"where to write {what}")


def open_checkout(args: Namespace) -> Checkout:
    return Checkout(AsProposed(Path(args.folder), args.base))


def show(lines: Iterable[str]) -> None:
    common.say_lines(lines)


def tell(lines: Iterable[str]) -> None:
    """A summary, on standard error: standard output may be taken by the record."""
    sys.stderr.write("".join(f"{one_entry(line)}\n" for line in lines))


def labelled(label: str, value: object) -> str:
    return f"  {label:<25}{str(value).upper()}"


def one_line(text: str) -> str:
    """A name or a note must not be able to start a line of the table."""
    return text.replace("\n", "\\n")


def summary(record: Evidence, verdict: str) -> Iterator[str]:
    label = str(record.authority)
    if record.v3:
        label += ", evidence/3"
    yield f"{verdict}  {record.position.head[:12]}  [{label}]"
    yield f"  state    {record.position.worktree_state}"
    for row in record.gates:
        said = row.written
        exited = f"exit {said['exit_code']}" if "exit_code" in said else ""
        detail = str(said.get("reason") or said.get("note") or exited or row.step or row.kind)
        yield one_line(f"  {row.status:<7} {row.name} ({detail[:200]})")
    if record.drift:
        yield "  DRIFT    the target changed while the gates ran, so the record establishes nothing"
        yield from (one_line(f"           moved  {path}") for path in record.drift_paths)


def answer_with_record(
    written: Written, output: Path | None, notes: Iterable[str] = (), print_record: bool = True
) -> int:
    record = written.record
    if print_record and not output:
        sys.stdout.write(as_text(record.written))
    tell(summary(record, str(record.verdict)))
    if output:
        tell([f"  evidence {output}"])
    tell(f"  note     {note}" for note in (*notes, *written.warnings))
    return EXIT_CODES[str(record.verdict)]
