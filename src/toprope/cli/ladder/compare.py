"""Compare an evidence/2 record with its evidence/3 shadow, predicate by predicate."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.ladder.compare import Outcome, compare, pair
from toprope.ladder.formats import load
from toprope.system.errors import Refusal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", type=Path)
    parser.add_argument(
        "--attestations", metavar="RECORD", type=Path, help="the judgments of behavioural gates"
    )
    common.add_base(parser)


def run(args: Namespace) -> int:
    checkout, record = shared.open_checkout(args), load(args.record)
    judgments = [pair(load(args.attestations)).shadow] if args.attestations else []
    lines = [f"SHADOW COMPARISON of {args.record.name}", ""]
    try:
        paired = pair(record)
    except Refusal as error:
        shared.show([*lines, f"  {Outcome.NOT_COMPARABLE}  {error.message}"])
        return 2
    findings = compare(checkout, [paired], judgments)
    for finding in findings:
        lines += [f"  {finding.outcome:<15} {finding.gate:<16} {finding.predicate}"]
        if finding.why:
            lines += [f"{'':<20}{finding.why}"]
    seen = Counter(finding.outcome for finding in findings)
    code = 2 if seen[Outcome.NOT_COMPARABLE] else 1 if seen[Outcome.DISAGREE] else 0
    tally = "".join(f"  {outcome} {seen[outcome]}" for outcome in Outcome if seen[outcome])
    shared.show(
        map(
            shared.one_line,
            [*lines, shared.RULE, tally, shared.labelled("EVIDENCE/3 QUALIFIED", not code)],
        )
    )
    return code
