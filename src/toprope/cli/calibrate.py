from argparse import ArgumentParser, Namespace

from toprope.cli import common
from toprope.reports.lines import one_entry
from toprope.workflows.history.calibrate import Calibration, Rate, calibrate, decide_on, reviewed


def configure(parser: ArgumentParser) -> None:
    decision = parser.add_mutually_exclusive_group()
    for flag, word in (("--good", "good"), ("--bad", "faulty")):
        decision.add_argument(
            flag, metavar="RECORD", help=f"say that this review's change was {word} (a person)"
        )
    common.add_json(parser)


def run(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.good or args.bad:
        record = reviewed(workspace, args.good or args.bad)
        said = one_entry(f"{record.source} gave {record.status} on {record.at}.")
        if not common.person_agrees(f"{said} Was that change {'good' if args.good else 'faulty'}?"):
            common.say("Nothing is recorded.")
            return 1
        decide_on(workspace, record, good=bool(args.good))
    calibration = calibrate(workspace)
    if args.json:
        common.say_json(calibration)
    else:
        common.say(_table(calibration))
    return 0


def _table(found: Calibration) -> str:
    groups = {
        "independent": found.independent,
        "self-graded": found.self_graded,
        "unknown": found.unknown,
    }
    rows = [("", "verdicts", "pending", "false pass", "false fail")]
    for name, one in groups.items():
        rows.append(
            (
                name,
                str(one.verdicts),
                str(one.pending),
                _share(one.false_pass),
                _share(one.false_fail),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(
        [
            *lines,
            "Intervals are 95%. Pending: no CI result, revert or person's decision has come after.",
        ]
    )


def _share(rate: Rate) -> str:
    if rate.rate is None:
        return "no data"
    low, high = rate.interval
    return f"{rate.wrong}/{rate.of} = {rate.rate:.0%} ({low:.0%} to {high:.0%})"
