"""Session start and stop: finding the repository, and putting the workflows' answers into words."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from toprope.doors.hooks.protocol import START, STOP, Adapter, Event
from toprope.doors.terminal import HEADLINES, render
from toprope.evidence.verdict import Outcome, Reason, Verdict, counted, some
from toprope.system.errors import Refusal
from toprope.system.output import printable
from toprope.workflows.session.begin import begin
from toprope.workflows.session.stop import Ending, Stop, stop
from toprope.workflows.workspace import Workspace

LONGEST_MESSAGE = 6000  # Claude Code keeps 10,000 characters, and Codex about 2,500 tokens
MOST_REASONS_FOR_THE_PERSON = 5


def at_start(adapter: Adapter, event: Event) -> dict[str, object]:
    lines: list[str] = []
    for workspace in _guarded(event):
        begin(workspace, event.session, event.model, event.continues)
        lines = lines or _what_done_means(workspace)
    return adapter.brief(printable("\n".join(lines))) if lines else adapter.carry_on(START)


def at_stop(adapter: Adapter, event: Event, began: float) -> dict[str, object]:
    try:
        stops = [stop(found, event.session, event.model, adapter.name, began) for found in _guarded(event)]
    except Refusal as refusal:
        if not refusal.code:
            raise
        return adapter.carry_on(STOP, printable(f"toprope: BLOCKED, so the work is not verified: {refusal}"))
    if back := next((one for one in stops if one.ending is Ending.SENT_BACK), None):
        return adapter.send_back(_with_base(back, _for_the_agent(back)))
    told = [_with_base(one, _for_the_person(one, one.verdict)) for one in stops if one.verdict]
    return adapter.carry_on(STOP, "\n".join(told))


def _guarded(event: Event) -> Iterator[Workspace]:
    """The repository around the event's folder; or, where the agent has wandered off, those it was opened on."""
    here = _with_policy(event.folder)
    if here:
        yield here
    if not here or len(event.roots) > 1:
        others = {found.root: found for root in event.roots if (found := _with_policy(root))}
        yield from (found for root, found in others.items() if not here or root != here.root)


def _with_policy(folder: str) -> Workspace | None:
    from toprope.doors.hooks.guard import root_around

    # The agent may have removed the folder that it was in.
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not (root := root_around(os.path.realpath(folder))):
        return None
    workspace = Workspace(Path(root))
    try:
        workspace.exam  # noqa: B018
    except Refusal as refusal:
        never_used = not workspace.store.folder.exists()
        if (
            never_used
            and refusal.code in ("no-policy", "no-base")
            and not (workspace.root / "verification.toml").exists()
        ):
            return None
        if refusal.code != "no-policy":
            raise
    return workspace


def _what_done_means(workspace: Workspace) -> list[str]:
    policy, base = workspace.policy, workspace.base.commit[:8]
    needs = [f"gates {some(policy.required_gates, 8)} pass"] * bool(policy.required_gates)
    needs += [f"rungs {some(policy.judgment_rungs, 8)} are attested"] * bool(policy.judgment_rungs)
    needs += ["a review passes"] * policy.requires_review
    return [
        f"toprope checks your work when you stop. Done means `toprope verify` says READY: {'; '.join(needs)}.",
        f"The tests and policy of the base{f' ({base})' if base else ''} are the exam. If one has to change, say why "
        "with `toprope explain`; only a person approves.",
        "Any edit makes earlier results stale. `toprope next` gives the next step.",
    ]


def _for_the_agent(back: Stop) -> str:
    assert back.verdict
    body = render(replace(back.verdict, rows=(), notices=(), witnesses=(), reasons=back.to_answer)).rpartition("\n")[0]
    if len(body) > LONGEST_MESSAGE:
        body = f"{body[:LONGEST_MESSAGE]}\n(cut short; all of it: toprope status)"
    lines = [f"toprope: {HEADLINES[back.verdict.verdict]}. Do not report this work as done yet.", body]
    lines += _left_out(back, "Run it yourself, with a long enough timeout: toprope verify")
    if any(reason.preexisting for reason in back.to_answer):
        lines.append("If what the base already failed is no part of your task, leave it and say so in your report.")
    return "\n".join([*lines, f"(Round {back.round} of {back.most_rounds}. If you cannot do this, say so and stop.)"])


def _for_the_person(done: Stop, verdict: Verdict) -> str:
    if verdict.verdict is Outcome.READY:
        passed = some([row.name for row in verdict.rows if row.required], 6)
        witness = [f"Witness: {some(verdict.witnesses)}"] * bool(verdict.witnesses)
        notes = [f"Note: {notice.message}" for notice in verdict.notices[:MOST_REASONS_FOR_THE_PERSON]]
        return printable("\n".join([f"toprope: {HEADLINES[Outcome.READY]} ({passed})", *witness, *notes]))
    why = {
        Ending.NO_PROGRESS: " The agent stopped again without changing anything.",
        Ending.OUT_OF_ROUNDS: f" The agent was sent back {counted(done.round, 'time')}, which is the limit.",
        Ending.CANNOT_COUNT: " The agent was not sent back, because .verification cannot be written.",
    }.get(done.ending, "")
    lines = [f"toprope: {HEADLINES[verdict.verdict]}: this work is not verified.{why}"]
    lines += (line for reason in verdict.reasons[:MOST_REASONS_FOR_THE_PERSON] for line in _summary(reason))
    return printable("\n".join([*lines, *_left_out(done, "Run: toprope verify"), "All of it: toprope status"]))


def _summary(reason: Reason) -> Iterator[str]:
    yield f"- {' '.join(filter(None, (reason.code, reason.subject)))}: {reason.message}"[:400]
    if reason.id and "explain" not in reason.next and reason.explanation != reason.message and reason.explanation:
        yield f"  The agent says: {' '.join(reason.explanation.split())}"[:400]
    if any(f"toprope {command} {reason.id}" in reason.next for command in ("approve", "explain")):
        yield f"  To accept it: toprope approve {reason.id}"


def _left_out(done: Stop, advice: str) -> list[str]:
    if not done.too_slow:
        return []
    return [f"The hook has {done.budget:.0f} s, which is too little for {some(done.too_slow, 8)}. {advice}"]


def _with_base(done: Stop, message: str) -> str:
    """Where the hook chose its own base, the commands that it names need that base too."""
    if not done.own_base:
        return message
    return re.sub(
        r"toprope (verify|status|next|explain|approve|attest)\b", rf"\g<0> --base {done.own_base[:12]}", message
    )
