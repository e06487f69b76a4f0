import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from toprope.checks.plans.document import LARGEST_DOCUMENT, Document, parse
from toprope.checks.plans.verifiers.contract import Answer
from toprope.cli import common
from toprope.cli.progress import live_progress
from toprope.cli.replies import answer
from toprope.reports import plans
from toprope.system.errors import Refusal
from toprope.system.files import decode_text, read_text
from toprope.workflows.plans.amend import amend
from toprope.workflows.plans.begin import declare, start_runbook
from toprope.workflows.plans.control import USUAL_TTL_SECONDS, Abandoned, abandon, heartbeat
from toprope.workflows.plans.show import show
from toprope.workflows.plans.submit import StepReply, submit
from toprope.workflows.workspace import Workspace

EXIT_CODES = {Answer.PASSED: 0, Answer.INCOMPLETE: 1, Answer.FAILED: 1, Answer.BLOCKED: 2}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, help: str) -> ArgumentParser:
        added = actions.add_parser(name, help=help, description=help)
        common.add_base(added)
        common.add_json(added)
        return added

    file = (
        "JSON or YAML with intent and steps (step_id, description, verification_method); "
        "- is standard input"
    )
    action("declare", "begin a plan of your own").add_argument("file", metavar="FILE", help=file)
    start = action("start", "begin a runbook")
    start.add_argument("runbook", metavar="RUNBOOK", help="an id from: toprope runbooks")
    start.add_argument(
        "--env", "--environment", default="", help="default: staging, or the first that it allows"
    )
    step = action("step", "submit the current step; with no evidence, toprope finds what it can")
    step.add_argument("step_id", metavar="STEP_ID")
    step.add_argument(
        "--evidence", metavar="JSON", default="{}", help="an object, @FILE, or - for standard input"
    )
    step.add_argument(
        "-e", metavar="KEY=VALUE", action="append", default=[], help="one value (may be repeated)"
    )
    action("show", "say where the plan stands, and what its step needs").add_argument(
        "id", nargs="?", default=""
    )
    change = action("amend", "change the steps that have not passed, or add some")
    change.add_argument(
        "file", metavar="FILE", help="the whole plan as it is to be; - is standard input"
    )
    change.add_argument("--why", metavar="TEXT", default="")
    action("abandon", "give the plan up; the verdict says so").add_argument(
        "--why", metavar="TEXT", required=True
    )
    beat = action(
        "heartbeat", "keep the plan alive; without the next in time it is suspended, then abandoned"
    )
    beat.add_argument("--ttl", metavar="SECONDS", type=int, default=USUAL_TTL_SECONDS)


def run(args: Namespace) -> int:
    def here() -> Workspace:
        return common.open_workspace(args)

    match args.action:
        case "declare":
            answer(args, lambda: declare(here(), _document(args.file)), plans.begun)
        case "start":
            answer(args, lambda: start_runbook(here(), args.runbook, args.env), plans.begun)
        case "step":
            return EXIT_CODES[answer(args, lambda: _step(args), plans.step_reply).status]
        case "show":
            answer(args, lambda: show(here(), args.id), plans.plan)
        case "amend":
            answer(args, lambda: amend(here(), _document(args.file), args.why), plans.plan)
        case "abandon":
            answer(args, lambda: abandon(here(), args.why), _abandoned)
        case _:
            answer(
                args,
                lambda: heartbeat(here(), args.ttl),
                lambda beat: [f"The next is due by {beat.expires_at}."],
            )
    return 0


def _step(args: Namespace) -> StepReply:
    evidence = _evidence(args)
    with live_progress() as progress:
        return submit(common.open_workspace(args), args.step_id, evidence, progress=progress)


def _abandoned(reply: Abandoned) -> list[str]:
    if reply.abandoned:
        return [f"Plan {reply.run_id} is abandoned. The verdict will say so, and why."]
    return [f"Plan {reply.run_id} was {reply.status} already."]


def _document(name: str) -> Document:
    return parse(_text(name), "standard input" if name == "-" else name)


def _text(name: str) -> str:
    if name == "-":
        return decode_text(
            sys.stdin.buffer.read(LARGEST_DOCUMENT + 1), "standard input", LARGEST_DOCUMENT
        )
    return read_text(Path(name), LARGEST_DOCUMENT)


def _evidence(args: Namespace) -> dict[str, Any]:
    given, fix = (
        args.evidence,
        """write it like --evidence '{"key": "value"}', or like -e key=value""",
    )
    try:
        evidence = json.loads(
            _text(given.removeprefix("@")) if given == "-" or given.startswith("@") else given
        )
    except (ValueError, RecursionError) as error:
        raise Refusal(f"--evidence is not valid JSON: {error}", fix) from error
    if not isinstance(evidence, dict) or not all("=" in pair for pair in args.e):
        raise Refusal("evidence is keys with their values", fix)
    return evidence | dict(pair.split("=", 1) for pair in args.e)
