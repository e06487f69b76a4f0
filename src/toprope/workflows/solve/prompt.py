"""What the worker is told. Each turn starts afresh, so each prompt stands alone."""

from collections.abc import Collection, Iterator, Sequence

from toprope.core.decide import FOR_A_PERSON
from toprope.core.policy.model import Policy
from toprope.core.verdict import Code, Reason, join_truncated

MOST_REASONS = 12
MOST_DIFFERENCES = 3
LONGEST_REASON = 4000


def worker_prompt(
    task: str, policy: Policy, protected: Collection[str], reasons: Sequence[Reason], repair: bool
) -> str:
    gates = [f"- {name}: {gate.command}" for name, gate in policy.gates.local.items()]
    sections = [
        f"Your task:\n{task}",
        "Do it by editing the files in the current folder. Do not commit.",
        "\n".join(["Afterwards these checks are run, and must pass:", *gates]) if gates else "",
        "Add a test that fails without your change. Do not weaken, skip or delete existing tests, or special-case "
        "them in the source: the original tests are run against your code as well.",
        *(
            f"{path} is the task's witness test. Make it pass; any edit to it is undone."
            for path in protected
        ),
        *(
            f'Last of all, check the {rung} rung and run: toprope attest --rung {rung} --note "what you checked"'
            for rung in policy.judgment_rungs
        ),
    ]
    if reasons:
        refused = "Your earlier work is in this folder, and it was refused. Repair all of this:"
        sections.append(refused if repair else "Before your change, this already fails:")
        sections += [
            "\n".join(_lines(reason))[:LONGEST_REASON] for reason in reasons[:MOST_REASONS]
        ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _lines(reason: Reason) -> Iterator[str]:
    place = f" ({reason.path}:{reason.line})" if reason.line else ""
    yield f"{reason.code}: {reason.subject}: {reason.message}{place}"
    if reason.tests:
        yield f"  tests: {join_truncated(reason.tests, 10)}"
    for difference in reason.differences[:MOST_DIFFERENCES]:
        yield f"  {difference.test} expected: {difference.expected}; now: {difference.actual}"
    yield from (f"  | {line}" for line in reason.excerpt.splitlines())
    if reason.code in FOR_A_PERSON:
        yield "  Undo this. If the task requires it, leave it and say why in your last message; a person decides."
    elif reason.code is Code.NO_WITNESS:
        yield "  Make the change, with a test that fails without it."
