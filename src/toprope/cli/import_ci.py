import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from toprope.checks.ci.results import Reading
from toprope.cli import common
from toprope.cli.ladder import shared
from toprope.core.records import Status
from toprope.core.verdict import Verdict, join_truncated
from toprope.ladder.checkout import Checkout
from toprope.ladder.ci import write_reading
from toprope.ladder.formats import EXIT_CODES, verdict_of
from toprope.ladder.writing import prepare
from toprope.system.errors import Refusal
from toprope.workflows.import_ci import Wait, import_from_api, import_saved, label
from toprope.workflows.status import status
from toprope.workflows.workspace import Workspace

_WORST_FIRST = (Status.FAIL, Status.PASS, Status.BLOCKED)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="wait until the steps have finished")
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=3600,
        help="for --wait (default: 3600)",
    )
    parser.add_argument(
        "--run-id", metavar="ID", type=int, help="take this run (default: those that tested HEAD)"
    )
    parser.add_argument(
        "--expect-head",
        metavar="SHA",
        default="",
        help="the commit that was tested (default: HEAD)",
    )
    parser.add_argument(
        "--json", action="store_true", help="then print the verdict, as status --json does"
    )
    common.add_base(parser)
    saved = parser.add_argument_group("from saved API JSON, with no network")
    saved.add_argument("--run", metavar="FILE", type=Path, help="the run")
    saved.add_argument(
        "--job",
        metavar="FILE",
        type=Path,
        action="append",
        help="one job, or the run's list of jobs",
    )
    shared.add_output(
        parser, "the Verification Ladder's record (with --run, the default is standard output)"
    )


def run(args: Namespace) -> int:
    if bool(args.run) != bool(args.job):
        raise Refusal("--run and --job go together", "give both, or neither to ask GitHub")
    if args.run and (args.wait or args.run_id):
        raise Refusal("--wait and --run-id ask GitHub, so they do not go with --run and --job")
    if not args.json:
        return _from_files(args) if args.run else _from_api(args)

    def workflow() -> Verdict:
        _from_files(args) if args.run else _from_api(args)
        return status(common.open_workspace(args))

    return common.answer_with_verdict(args, workflow)


def _from_files(args: Namespace) -> int:
    checkout = shared.open_checkout(args)
    checkout.policy  # noqa: B018 - the work tree must have one
    prepare(checkout, args.output)
    reading = import_saved(checkout.workspace, args.run, args.job, args.expect_head)
    written = write_reading(checkout, reading, args.output)
    problems = [result.problem for result in reading.results.values() if result.problem]
    notes = [*problems, label(reading), *_caveats(checkout.workspace, reading)]
    return shared.answer_with_record(written, args.output, notes, print_record=not args.json)


def _from_api(args: Namespace) -> int:
    workspace = common.open_workspace(args)
    if args.output:
        prepare(Checkout(workspace), args.output)
    wait = Wait(args.timeout if args.wait else 0, lambda news: shared.tell([f"Waiting for {news}"]))
    readings = import_from_api(workspace, args.run_id, args.expect_head, wait)
    if args.output:
        deciding = min(
            readings,
            key=lambda one: _WORST_FIRST.index(verdict_of(r.status for r in one.results.values())),
        )
        shared.tell(
            f"Note: {note}"
            for note in write_reading(Checkout(workspace), deciding, args.output).warnings
        )
    (shared.tell if args.json else shared.show)(_results(readings, args.wait))
    by_gate = ([one.results[gate].status for one in readings] for gate in workspace.policy.ci_steps)
    return EXIT_CODES[verdict_of(min(statuses, key=_WORST_FIRST.index) for statuses in by_gate)]


def _results(readings: Sequence[Reading], waited: bool) -> Iterator[str]:
    for reading in readings:
        for gate, result in reading.results.items():
            line = f"{result.status} {gate} ({label(reading)})"
            if result.problem:
                line += f": {result.problem}"
            yield line
    if any(result.pending for reading in readings for result in reading.results.values()):
        yield f"{'The time is up. ' if waited else ''}Next: toprope import-ci --wait"
    else:
        yield "Next: toprope status"


def _caveats(workspace: Workspace, reading: Reading) -> Iterator[str]:
    if not workspace.policy.ci_steps:
        yield "the policy has no [ci_steps]"
    if reading.run.head_sha != workspace.state.head:
        yield "that commit is not HEAD, so this does not count for the present state"
    elif changed := workspace.changed_since(workspace.state.head):
        paths = join_truncated(changed)
        yield f"this counts only with a clean tree, and {paths} changed since the commit"


def _seconds(text: str) -> float:
    if not (math.isfinite(seconds := float(text)) and seconds >= 0):
        raise ArgumentTypeError("must be a number of seconds")
    return seconds
