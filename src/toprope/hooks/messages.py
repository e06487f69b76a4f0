"""What the hooks say to the agent and to the person."""

import re
from collections.abc import Iterator

from toprope.core.decide import FOR_A_PERSON
from toprope.core.verdict import Code, Outcome, Reason, Verdict, counted, join_truncated
from toprope.reports.lines import as_entries
from toprope.reports.terminal import HEADLINES, render
from toprope.values import replace
from toprope.workflows.session.stop import Ending, Stop
from toprope.workflows.workspace import Workspace

LONGEST_MESSAGE = 6000  # Claude Code keeps 10,000 characters, and Codex about 2,500 tokens
MOST_REASONS_FOR_THE_PERSON = 5


def what_done_means(workspace: Workspace) -> list[str]:
    policy, base = workspace.policy, workspace.base.commit[:8]
    needs = []
    if policy.required_gates:
        needs.append(f"gates to pass: {join_truncated(policy.required_gates, 8)}")
    if policy.judgment_rungs:
        needs.append(f"rungs to attest: {join_truncated(policy.judgment_rungs, 8)}")
    if policy.requires_review:
        needs.append("a review")
    return [
        f"toprope checks your work when you stop. Done means `toprope verify` says READY ({'; '.join(needs)}).",
        f"The tests and policy of the base{f' ({base})' if base else ''} are the exam. If one has to change, say why "
        "with `toprope explain`; only a person approves.",
        "Any edit makes earlier results stale. `toprope next` gives the next step.",
    ]


def for_the_agent(back: Stop) -> str:
    assert back.verdict
    body = render(
        replace(back.verdict, rows=(), notices=(), witnesses=(), reasons=back.to_answer)
    ).rpartition("\n")[0]
    if len(body) > LONGEST_MESSAGE:
        body = f"{body[:LONGEST_MESSAGE]}\n(cut short; all of it: toprope status)"
    lines = [
        f"toprope: {HEADLINES[back.verdict.verdict]}. Do not report this work as done yet.",
        body,
    ]
    lines += _left_out(back, "Run it yourself, with a long enough timeout: toprope verify")
    if any(reason.preexisting for reason in back.to_answer):
        lines.append(
            "If what the base already failed is no part of your task, leave it and say so in your report."
        )
    return "\n".join(
        [
            *lines,
            f"(Round {back.round} of {back.most_rounds}. If you cannot do this, say so and stop.)",
        ]
    )


def for_the_person(done: Stop, verdict: Verdict) -> str:
    if verdict.verdict is Outcome.READY:
        passed = join_truncated([row.name for row in verdict.rows if row.required], 6)
        witness = [f"Witness: {join_truncated(verdict.witnesses)}"] if verdict.witnesses else []
        notes = [
            f"Note: {notice.message}" for notice in verdict.notices[:MOST_REASONS_FOR_THE_PERSON]
        ]
        return as_entries([f"toprope: {HEADLINES[Outcome.READY]} ({passed})", *witness, *notes])
    why = {
        Ending.NO_PROGRESS: " The agent stopped again without changing anything.",
        Ending.OUT_OF_ROUNDS: f" The agent was sent back {counted(done.round, 'time')}, which is the limit.",
        Ending.CANNOT_COUNT: " The agent was not sent back, because .verification cannot be written.",
    }.get(done.ending, "")
    lines = [f"toprope: {HEADLINES[verdict.verdict]}: the work is not verified.{why}"]
    for reason in verdict.disclosed:
        lines.append(f"Disclosed: {reason.message}. The agent says: {reason.explanation}")
    lines += (
        line
        for reason in verdict.reasons[:MOST_REASONS_FOR_THE_PERSON]
        for line in _summary(reason)
    )
    return as_entries(
        [*lines, *_left_out(done, "Run: toprope verify"), "All of it: toprope status"]
    )


def _summary(reason: Reason) -> Iterator[str]:
    yield f"- {' '.join(filter(None, (reason.code, reason.subject)))}: {reason.message}"[:400]
    if reason.explanation not in ("", reason.message):
        yield f"  The agent says: {' '.join(reason.explanation.split())}"[:400]
    if reason.code in FOR_A_PERSON:
        yield f"  To accept it: toprope approve {reason.id}"
    elif reason.code is Code.GATE_BLOCKED:
        yield f"  Next: {reason.next}"


def _left_out(done: Stop, advice: str) -> list[str]:
    if not done.too_slow:
        return []
    return [
        f"The hook has {done.budget:.0f} s, which is too little for {join_truncated(done.too_slow, 8)}. {advice}"
    ]


def with_base(done: Stop, message: str) -> str:
    """Where the hook chose its own base, the commands that it names need that base too."""
    if not done.own_base:
        return message
    return re.sub(
        r"toprope (verify|status|next|explain|approve|attest)\b",
        rf"\g<0> --base {done.own_base[:12]}",
        message,
    )
