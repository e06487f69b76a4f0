import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from toprope.checks.review.agents import PRESETS
from toprope.cli import INTERRUPTED, REFUSED, common, roles
from toprope.cli.progress import live_progress
from toprope.core.codec import encode
from toprope.core.events import Delivery, Event, EventType, Stop
from toprope.core.verdict import Outcome, Verdict, counted
from toprope.reports.lines import one_entry
from toprope.system.errors import Refusal
from toprope.system.process import sigterm_as_ctrl_c
from toprope.workflows.failures import verdict_from_workflow
from toprope.workflows.progress import Progress, silent
from toprope.workflows.solve.journal import new_event
from toprope.workflows.solve.loop import Job
from toprope.workflows.solve.run import solve

_STOPS = {
    Stop.READY: "the work is ready",
    Stop.PERSON: "what is left is not the agent's to do",
    Stop.REVISIONS: "the revisions ran out",
    Stop.BUDGET: "the budget ran out",
    Stop.ERROR: "it could not go on",
    Stop.INTERRUPTED: "it was interrupted",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="what the agent is to do")
    parser.add_argument(
        "--agent",
        metavar="COMMAND",
        help="claude, codex, gemini, mini-swe-agent, or a shell command",
    )
    roles.configure(parser)
    parser.add_argument(
        "--revisions",
        metavar="N",
        type=int,
        default=2,
        help="repairs after the first try (default 2)",
    )
    parser.add_argument(
        "--apply",
        action="store_true",
        help="apply the patch to the work tree, whatever its verdict",
    )
    parser.add_argument("--output", "-o", metavar="FILE", type=Path, help="write the patch here")
    parser.add_argument("--events", action="store_true", help="print each event as a line of JSON")
    common.add_claim(parser)
    common.add_base(parser)
    common.add_json(parser)


def run(args: Namespace) -> int:
    if args.revisions < 0:
        raise Refusal("--revisions must be 0 or more")
    deliveries: list[Delivery] = []

    def workflow() -> Verdict:
        workspace = common.open_workspace(args)
        settings = roles.settings(args)
        agent = args.agent or settings.worker.command
        preset = settings.worker.model.partition("/")[0]
        if not agent and preset in PRESETS:
            agent = preset
        if not agent:
            raise Refusal(
                "solve needs an agent",
                "name one with --agent: claude, codex, gemini or mini-swe-agent",
            )
        job = Job(args.task, agent, args.revisions, args.claim)
        with live_progress() as progress:
            verdict, delivery = solve(
                workspace,
                job,
                settings,
                lambda event: _show(event, args.events, progress),
                args.output,
                args.apply,
            )
        if delivery:
            deliveries.append(delivery)
        return verdict

    with sigterm_as_ctrl_c():  # either delivers the work
        verdict = verdict_from_workflow(workflow)
    return _answer(args, verdict, deliveries[0] if deliveries else None)


def _show(event: Event, as_json: bool, progress: Progress) -> None:
    with suppress(BrokenPipeError):  # a listener that left is no reason to lose the work
        if as_json:
            print(json.dumps(encode(event)), flush=True)
        if event.stage and progress is not silent:
            progress(event.stage, event.message if event.type is EventType.STAGE_FINISHED else None)
        elif event.stage:
            print(
                one_entry(f"{event.stage}: {event.message or 'started'}"),
                file=sys.stderr,
                flush=True,
            )


def _answer(args: Namespace, verdict: Verdict, delivery: Delivery | None) -> int:
    if args.events and not delivery:
        common.say_json(new_event(EventType.FINISHED, "", "refused: no stage was begun", verdict))
    if args.json:
        common.say_json(encode(verdict) | (encode(delivery) or {}))
    elif not args.events:
        common.answer_with_verdict(args, lambda: verdict)
        if delivery:
            common.say_lines(_handover(delivery, verdict))
    if delivery and delivery.stopped is Stop.INTERRUPTED:
        return INTERRUPTED
    if args.apply and delivery and delivery.files and not delivery.applied:
        return REFUSED
    return verdict.verdict.exit_code


def _handover(delivery: Delivery, verdict: Verdict) -> list[str]:
    patch = shlex.quote(delivery.patch)
    files = counted(len(delivery.files), "file")
    revisions = counted(delivery.revisions, "revision")
    lines = [f"Stopped after {revisions}: {_STOPS[delivery.stopped]}. Rank: {delivery.rank}."]
    if delivery.problem:
        lines.append(f"Problem: {delivery.problem}")
    lines.append(f"Spent: {delivery.usage}. The whole story: toprope replay {delivery.run}")
    if not delivery.files:
        lines.append("The patch is empty.")
    elif not delivery.applied:
        lines.append(f"Patch of {files}: git apply {patch}")
    elif verdict.verdict is Outcome.READY:
        lines.append(f"Applied {patch} ({files}). Next: toprope verify")
    else:
        lines.append(
            f"Applied ({files}), although the work is not READY. To undo that: git apply -R {patch}"
        )
    return lines
