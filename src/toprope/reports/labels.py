"""What every format says in the same words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from toprope.core.decide import is_for_a_person
from toprope.core.details import CornerCounts
from toprope.core.records import Status
from toprope.core.verdict import Code, Outcome, Reason, Row, RowKind, counted, join_truncated
from toprope.reports.terminal import count_lines, item_in_full
from toprope.system.output import printable
from toprope.workflows.history.report import Report


class Tone(StrEnum):
    GOOD = "good"
    BAD = "bad"
    ASK = "ask"  # a person should look
    PLAIN = "plain"


_TONES: dict[object, Tone] = {
    Outcome.READY: Tone.GOOD,
    Outcome.NOT_READY: Tone.BAD,
    Outcome.BLOCKED: Tone.ASK,
    Outcome.NEEDS_HUMAN: Tone.ASK,
    Status.PASS: Tone.GOOD,
    Status.FAIL: Tone.BAD,
    Status.DRIFT: Tone.BAD,
    Status.INADMISSIBLE: Tone.BAD,
    Status.BLOCKED: Tone.ASK,
}
_KINDS = {
    RowKind.EXECUTION: "executed",
    RowKind.CI_EXECUTION: "executed in CI",
    RowKind.ATTESTATION: "the agent's word",
    RowKind.MODEL: "a model's opinion",
    RowKind.APPROVAL: "a person's approval",
    RowKind.PLAN: "a step's verifier",
}
_TITLES = {
    Code.BAD_POLICY: "The policy is invalid",
    Code.BAD_LEDGER: "The ledger cannot be used",
    Code.GATE_MISSING: "A gate has not run",
    Code.GATE_BLOCKED: "A gate could not run",
    Code.ATTESTED_NOT_EXECUTED: "Attested, not executed",
    Code.RUNG_MISSING: "A judgment is missing",
    Code.STALE: "The evidence is stale",
    Code.DRIFT: "Files changed during a run",
    Code.INADMISSIBLE: "The evidence is inadmissible",
    Code.NO_WITNESS: "No test proves the claim",
    Code.FLAKY: "A test is flaky",
    Code.UNCOVERED: "Changed lines that no test ran",
    Code.FINDING_OPEN: "A finding is open",
    Code.POLICY_CHANGED: "The change edits its own exam",
    Code.EXPECTATION_CHANGED: "A test now expects something else",
    Code.TEST_REMOVED: "A test was removed or disarmed",
    Code.HARNESS_CHANGED: "A harness edit changes results",
    Code.SPECIAL_CASED: "The source may special-case a test",
    Code.CROSSRUN_UNAVAILABLE: "The cross-run could not be made",
    Code.ESCALATED: "A question for a person",
    Code.REJECTED: "A person sent this back",
    Code.SPEC_FAILED: "A test written from the task fails",
    Code.DISPUTED: "The agent says that a test is wrong",
    Code.PROTECTED_CHANGED: "A protected file was changed",
    Code.ENVIRONMENT_MISMATCH: "The tests ran in the wrong environment",
    Code.HOLLOW_TEST: "New tests pass without the new code",
    Code.TEST_WEAKENED: "A test now checks less",
    Code.STUB: "New code is a placeholder",
    Code.CODE_DROPPED: "Code that is still needed is gone",
    Code.ERROR_SWALLOWED: "An error is swallowed",
    Code.CHECK_SUPPRESSED: "A checker's finding is suppressed",
    Code.UNDECLARED_DEPENDENCY: "A package is used but not declared",
    Code.UNCOMMITTED_FILE: "A needed file is ignored by git",
}
_BENT = (Code.EXPECTATION_CHANGED, Code.TEST_REMOVED, Code.HARNESS_CHANGED)


@dataclass(frozen=True)
class Fact:
    """One of the few figures that a reader takes in first."""

    label: str
    figure: str
    remark: str
    tone: Tone
    section: str  # where the page has the rest


def tone(result: Outcome | Status | None) -> Tone:
    return _TONES.get(result, Tone.PLAIN)


def title(code: Code) -> str:
    return _TITLES.get(code) or code.value.replace("-", " ").capitalize()


def kind(row: Row) -> str:
    return _KINDS.get(row.kind, row.kind) if row.kind else "no evidence"


def tally(corner: CornerCounts) -> str:
    if corner.not_run:
        return f"not run ({corner.not_run})"
    counts = {"failed": corner.failed, "passed": corner.passed, "skipped": corner.skipped}
    return ", ".join(f"{count} {end}" for end, count in counts.items() if count) or "no tests"


def counts(report: Report) -> list[str]:
    return count_lines(report.verdict)


def approval(report: Report, reason: Reason) -> str:
    """The command that clears an item. Against another base there may be no such item."""
    return _with_base(report, f"toprope approve {reason.id}")


def saying(report: Report, verb: str, reason: Reason) -> str:
    """The command that gives the agent a person's words about an item."""
    return _with_base(report, f'toprope {verb} {reason.id} "your words"')


def _with_base(report: Report, command: str) -> str:
    if report.verdict.base_from == "--base":
        return f"{command} --base {report.verdict.base[:12]}"
    return command


def in_full(reason: Reason) -> str:
    """A reason as plain text, for a reader that shows nothing else of it."""
    if is_for_a_person(reason):
        return item_in_full(reason)
    lines = (
        reason.summary,
        join_truncated(reason.tests, 20),
        reason.excerpt,
        reason.explanation and f"The agent says: {reason.explanation}",
        reason.next and f"Next: {reason.next}",
    )
    return printable("\n".join(filter(None, lines)))


def gist(report: Report) -> str:
    """The verdict in one sentence, and in another that something is disclosed."""
    disclosed = len(report.verdict.disclosed)
    if disclosed:
        return f"{_standing(report)} The agent disclosed {counted(disclosed, 'item')} to read."
    return _standing(report)


def _standing(report: Report) -> str:
    decisions, obstacles = len(report.decisions), len(report.obstacles)
    waiting = (
        f"{counted(decisions, 'decision')} {'waits' if decisions == 1 else 'wait'} for a person"
    )
    match report.verdict.verdict:
        case Outcome.READY:
            approved = len(report.verdict.approved)
            cleared = f", and a person approved {counted(approved, 'item')}" if approved else ""
            return f"All that the policy requires holds on this exact state{cleared}."
        case Outcome.NEEDS_HUMAN:
            return f"{waiting}. Nothing else is in the way."
        case Outcome.NOT_READY:
            left = f"The agent has {counted(obstacles, 'thing')} left to do"
            return f"{left}, and {waiting}." if decisions else f"{left}."
    return "Something that is required could not be checked, so this is not verified."


def facts(report: Report) -> list[Fact]:
    return (
        [_gates(report), _witnesses(report), _old_tests(report), _lines(report)]
        if report.verdict.state
        else []
    )


def _gates(report: Report) -> Fact:
    statuses = [backing.row.status for backing in report.rows if backing.is_gate]
    passed = statuses.count(Status.PASS)
    others = [
        f"{statuses.count(one)} {one.lower()}"
        for one in Status
        if one in statuses and one is not Status.PASS
    ]
    worst = next(
        (one for one in (Tone.BAD, Tone.ASK, Tone.PLAIN) if one in map(tone, statuses)), Tone.GOOD
    )
    if not statuses:
        return Fact("Gates passed", "none", "the policy has no gates", Tone.PLAIN, "evidence")
    return Fact(
        "Gates passed",
        f"{passed} of {len(statuses)}",
        ", ".join(others) or "on this state",
        worst,
        "evidence",
    )


def _witnesses(report: Report) -> Fact:
    if count := len(report.verdict.witnesses):
        remark = "fails before, passes now" if count == 1 else "fail before, pass now"
        if edited := len(report.questioned.intersection(report.verdict.witnesses)):
            remark += f"; {edited} by an edited expectation"
        return Fact(
            "Witnesses",
            counted(count, "test"),
            remark,
            Tone.ASK if edited == count else Tone.GOOD,
            "crossrun",
        )
    if not report.crossruns:
        return Fact("Witnesses", "not sought", "no cross-run was made", Tone.PLAIN, "crossrun")
    if _tests_fail(report):
        return Fact("Witnesses", "not sought", "the tests do not pass", Tone.PLAIN, "crossrun")
    wanted = any(reason.code is Code.NO_WITNESS for reason in report.verdict.reasons)
    return Fact(
        "Witnesses",
        "none",
        "no test was seen to fail before",
        Tone.BAD if wanted else Tone.PLAIN,
        "crossrun",
    )


def _tests_fail(report: Report) -> bool:
    silent = any(reason.code is Code.NO_TESTS_RAN for reason in report.obstacles)
    return silent or any(
        one.row.status is not Status.PASS for one in report.rows if one.row.name in report.crossruns
    )


def _bent_tests(reasons: Sequence[Reason]) -> set[str]:
    tests: set[str] = set()
    for reason in reasons:
        if reason.code in _BENT:
            tests.update(reason.tests or [reason.subject])
    return tests


def _old_tests(report: Report) -> Fact:
    label, verdict = "The base's tests", report.verdict
    waiting = _bent_tests(verdict.reasons)
    rejected = _bent_tests(report.sent_back)
    approved = _bent_tests(verdict.approved)
    figure = f"{len(waiting | rejected | approved)} changed"
    answers = {"approved": approved, "rejected": rejected}
    remark = ", ".join(f"{len(tests)} {how}" for how, tests in answers.items() if tests)
    if waiting and remark:
        return Fact(label, figure, f"{len(waiting)} to decide, {remark}", Tone.ASK, "decisions")
    if waiting:
        return Fact(label, figure, "edited, removed or masked", Tone.ASK, "decisions")
    if rejected:
        return Fact(label, figure, remark, Tone.BAD, "rejected")
    if approved:
        return Fact(label, figure, "and a person approved", Tone.GOOD, "approved")
    for found, section in (
        (report.decisions, "decisions"),
        (report.sent_back, "rejected"),
        (report.obstacles, "obstacles"),
        (verdict.disclosed, "disclosed"),
    ):
        if any(reason.code is Code.TEST_WEAKENED for reason in found):
            return Fact(label, "weakened", "they hold, but now check less", Tone.ASK, section)
    items = (*verdict.reasons, *verdict.approved, *report.sent_back)
    if not report.crossruns or any(item.code is Code.CROSSRUN_UNAVAILABLE for item in items):
        return Fact(label, "not checked", "no whole cross-run was made", Tone.PLAIN, "crossrun")
    if _tests_fail(report):
        return Fact(label, "unsettled", "the tests do not pass", Tone.PLAIN, "crossrun")
    return Fact(label, "hold", "none was bent or removed", Tone.GOOD, "crossrun")


def _lines(report: Report) -> Fact:
    label = "Changed lines run"
    if not report.coverage:
        return Fact(label, "unmeasured", "verify --cover measures it", Tone.PLAIN, "change")
    changed, unmeasured = report.coverage.changed, report.coverage.unmeasured
    missed = sum(len(lines.numbers) for lines in report.coverage.uncovered)
    gaps = [f"{missed} that no test ran"] if missed else []
    gaps += [f"{counted(len(unmeasured), 'file')} unmeasured"] if unmeasured else []
    if not changed:
        return Fact(
            label,
            "unmeasured" if unmeasured else "none",
            ", ".join(gaps) or "no changed line can run",
            Tone.PLAIN,
            "change",
        )
    remark = ", ".join(gaps) or "each by at least one test"
    return Fact(
        label, f"{changed - missed} of {changed}", remark, Tone.ASK if gaps else Tone.GOOD, "change"
    )
