"""What the worker is told. Each turn starts afresh, so each prompt stands alone."""

from collections.abc import Collection, Iterator, Sequence

from toprope.core.advice import explain_command
from toprope.core.decide import is_for_a_person
from toprope.core.policy.model import Policy
from toprope.core.verdict import HOLLOW_WORK, Code, Reason, join_truncated

MOST_REASONS = 12
MOST_DIFFERENCES = 3
LONGEST_REASON = 4000


def worker_prompt(
    task: str, policy: Policy, protected: Collection[str], reasons: Sequence[Reason], repair: bool
) -> str:
    sections = [
        f"Your task:\n{task}",
        "Do it by editing the files in the current folder. Do not commit.",
    ]
    gates = [f"- {name}: {gate.command}" for name, gate in policy.gates.local.items()]
    if gates:
        sections.append("\n".join(["Afterwards these checks are run, and must pass:", *gates]))
    sections.append(
        "Add a test that fails without your change. Do not weaken, skip or delete existing tests,"
        " or special-case them in the source: the original tests are run against your code as well."
    )
    sections.append(
        "If a test contradicts the task or the docs, do not bend the code to it. Do what they say,"
        ' and put this line in your last message: toprope dispute TEST "why"'
    )
    for path in protected:
        sections.append(
            f"{path} is the task's witness test. Make it pass; any edit to it is undone."
        )
    for rung in policy.judgment_rungs:
        attest = f'toprope attest --rung {rung} --note "what you checked"'
        sections.append(f"Last of all, check the {rung} rung and run: {attest}")
    if reasons and repair:
        sections.append(
            "Your earlier work is in this folder, and it was refused. Repair all of this:"
        )
    elif reasons:
        sections.append("Before your change, this already fails:")
    for reason in reasons[:MOST_REASONS]:
        sections.append("\n".join(_lines(reason))[:LONGEST_REASON])
    return "\n\n".join(sections) + "\n"


def _lines(reason: Reason) -> Iterator[str]:
    place = f" ({reason.path}:{reason.line})" if reason.line else ""
    yield f"{reason.code}: {reason.subject}: {reason.message}{place}"
    if reason.tests:
        yield f"  tests: {join_truncated(reason.tests, 10)}"
    for difference in reason.differences[:MOST_DIFFERENCES]:
        yield f"  {difference.test} expected: {difference.expected}; now: {difference.actual}"
    yield from (f"  | {line}" for line in reason.excerpt.splitlines())
    if is_for_a_person(reason):
        yield (
            "  Undo this. If the task requires it, leave it and say why in your last message;"
            " a person decides."
        )
    elif reason.code in (*HOLLOW_WORK, Code.EXPECTATION_CHANGED):
        explain = explain_command(reason.id)
        yield f"  Fix this. If it is intended, put this line in your last message: {explain}"
    elif reason.code is Code.NO_WITNESS:
        yield "  Make the change, with a test that fails without it."
