"""What the hooks say to the agent and to the person.

Where the stop hook chose its own base, each command that it names gets that base too.
"""

from collections.abc import Iterator, Sequence

from toprope.core.advice import VERIFY, Advice, approve_command, command, reject_command
from toprope.core.answers import Answered, as_answer, in_words
from toprope.core.decide import is_for_a_person, verdict_from
from toprope.core.records import Record
from toprope.core.rules.answers import earlier_in_words
from toprope.core.verdict import (
    AnswerKind,
    Code,
    Outcome,
    Reason,
    Verdict,
    advice_for,
    counted,
    join_truncated,
)
from toprope.reports.lines import as_entries, one_entry
from toprope.reports.terminal import HEADLINES, MOST_REASONS, count_lines, disclosure, render
from toprope.workflows.session.stop import Ending, Stop, is_open_question
from toprope.workflows.workspace import Workspace

LONGEST_MESSAGE = 6000  # Claude Code keeps 10,000 characters, and Codex about 2,500 tokens
LONGEST_ANSWER = 1200
LONGEST_LINE_FOR_THE_PERSON = 400
MOST_REASONS_FOR_THE_PERSON = 5

_YOUR_MISREPORT = "Your last message does not match the record."
_STATUS = command("status")


def what_done_means(workspace: Workspace) -> list[str]:
    policy = workspace.policy
    needs = []
    if policy.required_gates:
        needs.append(f"gates to pass: {join_truncated(policy.required_gates, 8)}")
    if policy.judgment_rungs:
        needs.append(f"rungs to attest: {join_truncated(policy.judgment_rungs, 8)}")
    if policy.requires_review:
        needs.append("a review")
    if policy.review.spec_tests:
        needs.append("spec tests, which another model writes from the task and the docs")
    base = "the base"
    if workspace.base.commit:
        base += f" ({workspace.base.commit[:8]})"
    return [
        "toprope checks your work when you stop. "
        f"Done means `toprope verify` says READY ({'; '.join(needs)}).",
        f"The tests and policy of {base} are the exam. "
        "If one has to change, say why with `toprope explain`; only a person approves.",
        "If a test contradicts the task or the docs, do not bend the code to it: "
        '`toprope dispute TEST "why"`.',
        "Any edit makes earlier results stale. `toprope next` gives the next step.",
    ]


def of_answers(answers: Sequence[Record]) -> list[str]:
    """Return a person's answers as the agent is told them at its start or a prompt."""
    if not answers:
        return []
    lines = [f"toprope: a person has answered. Act on it; `{_STATUS}` has all of it."]
    for record in answers[-MOST_REASONS_FOR_THE_PERSON:]:
        item = record.read(Answered).text[:LONGEST_LINE_FOR_THE_PERSON]
        answer = as_answer(record)
        said = in_words(answer)
        if answer.kind is AnswerKind.REJECTED and item.startswith(Code.ESCALATED):
            said = f'{answer.by} answered: "{answer.words}"'
        lines += [f"- [{record.name}] {item}", f"  {said}"[:LONGEST_ANSWER]]
    return lines


def for_the_agent(stop: Stop) -> str:
    if not stop.to_answer:
        return _correction(stop)
    assert stop.verdict
    lines = [f"toprope: {HEADLINES[stop.verdict.verdict]}. Do not report this work as done yet."]
    lines.append(_reasons_to_answer(stop))
    lines += map(one_entry, count_lines(stop.verdict))
    if stop.misreports:
        lines.append(as_entries([_YOUR_MISREPORT, *stop.misreports[:MOST_REASONS]]))
    if any(reason.disclosable for reason in stop.to_answer):
        lines.append("Explain only what is intended: the person reads it before anything else.")
    if stop.too_slow:
        run_it = f"Run it yourself, with a long enough timeout: {_advice(stop, VERIFY)}"
        lines.append(f"{_too_slow(stop)} {run_it}")
    if any(reason.preexisting for reason in stop.to_answer):
        lines.append(
            "If what the base already failed is no part of your task, "
            "leave it and say so in your report."
        )
    rounds = f"Round {stop.round} of {stop.most_rounds}"
    lines.append(f"({rounds}. If you cannot do this, say so and stop.)")
    return "\n".join(lines)


def for_the_person(stop: Stop, verdict: Verdict) -> str:
    if verdict.verdict is Outcome.READY:
        return as_entries(_ready(stop, verdict))
    headline = f"toprope: {HEADLINES[verdict.verdict]}: the work is not verified."
    lines = [f"{headline} {_why_let_through(stop)}".rstrip()]
    lines += _disclosures(stop, verdict)
    questions_first = sorted(verdict.reasons, key=is_open_question, reverse=True)
    for reason in questions_first[:MOST_REASONS_FOR_THE_PERSON]:
        lines += _summary(stop, reason)
    lines += count_lines(verdict)
    if stop.too_slow:
        lines.append(f"{_too_slow(stop)} Run: {_advice(stop, VERIFY)}")
    lines.append(f"All of it: {_advice(stop, _STATUS)}")
    return as_entries(lines)


def of_misreports(stop: Stop) -> str:
    headline = "toprope: the agent's last message does not match the record."
    return as_entries([headline, *stop.misreports[:MOST_REASONS_FOR_THE_PERSON]])


def _correction(stop: Stop) -> str:
    lines = [f"toprope: {_YOUR_MISREPORT}", *stop.misreports[:MOST_REASONS]]
    if stop.verdict:
        lines += count_lines(stop.verdict)
    lines.append(
        "Give your report again with these facts. If it meant something else, such as another"
        " suite, say so. You are sent back for this only once."
    )
    return as_entries(lines)


def _advice(stop: Stop, advice: Advice) -> Advice:
    return advice.with_base(stop.own_base[:12])


def _reasons_to_answer(stop: Stop) -> str:
    shown = []
    for reason in stop.to_answer[:MOST_REASONS]:
        shown.append(reason.advised(_advice(stop, advice_for(reason))))
    rendered = render(verdict_from(shown))
    text, _, _headline = rendered.rpartition("\n")

    more = len(stop.to_answer) - len(shown)
    if more:
        show_all = _advice(stop, command("status", "--json"))
        text += f"\nand {counted(more, 'more reason')}: {show_all}"
    if len(text) > LONGEST_MESSAGE:
        return f"{text[:LONGEST_MESSAGE]}\n(cut short; all of it: {_advice(stop, _STATUS)})"
    return text


def _ready(stop: Stop, verdict: Verdict) -> list[str]:
    passed = join_truncated([row.name for row in verdict.rows if row.required], 6)
    lines = [f"toprope: {HEADLINES[Outcome.READY]} ({passed})"]
    lines += _disclosures(stop, verdict)
    lines += count_lines(verdict)
    if verdict.witnesses:
        lines.append(f"Witness: {join_truncated(verdict.witnesses)}")
    for notice in verdict.other_notices[:MOST_REASONS_FOR_THE_PERSON]:
        lines.append(f"Note: {notice.message}")
    return lines


def _disclosures(stop: Stop, verdict: Verdict) -> Iterator[str]:
    for reason in verdict.disclosed[:MOST_REASONS_FOR_THE_PERSON]:
        yield disclosure(reason)[:LONGEST_LINE_FOR_THE_PERSON]
        yield _account(reason)
    more = len(verdict.disclosed) - MOST_REASONS_FOR_THE_PERSON
    if more > 0:
        yield f"and {counted(more, 'more disclosure')}: {_advice(stop, _STATUS)}"


def _account(reason: Reason) -> str:
    explanation = " ".join(reason.explanation.split())
    return f"  The agent says: {explanation}"[:LONGEST_LINE_FOR_THE_PERSON]


def _why_let_through(stop: Stop) -> str:
    if stop.ending is Ending.ESCALATED:
        return "The agent waits for your answer."
    if stop.ending is Ending.NO_PROGRESS:
        return "The agent stopped again without changing anything."
    if stop.ending is Ending.OUT_OF_ROUNDS:
        return f"The agent was sent back {counted(stop.round, 'time')}, which is the limit."
    if stop.ending is Ending.CANNOT_COUNT:
        return "The agent was not sent back, because .verification cannot be written."
    return ""


def _summary(stop: Stop, reason: Reason) -> Iterator[str]:
    title = " ".join(filter(None, (reason.code, reason.subject)))
    yield f"- {title}: {reason.message}"[:LONGEST_LINE_FOR_THE_PERSON]
    if reason.explanation not in ("", reason.message):
        yield _account(reason)
    if reason.earlier:
        yield f"  Note: {earlier_in_words(reason)}"[:LONGEST_LINE_FOR_THE_PERSON]
    if is_for_a_person(reason):
        yield f"  To accept it: {_advice(stop, approve_command(reason.id))}"
        if reason.code is Code.ESCALATED:
            answer = command("answer", reason.id, fill_in='"your words"')
            yield f"  To answer it: {_advice(stop, answer)}"
        else:
            yield f"  To send it back: {_advice(stop, reject_command(reason.id))}"
    elif reason.code is Code.GATE_BLOCKED:
        yield f"  Next: {_advice(stop, advice_for(reason))}"


def _too_slow(stop: Stop) -> str:
    gates = join_truncated(stop.too_slow, 8)
    return f"The hook has {stop.budget:.0f} s, which is too little for {gates}."
