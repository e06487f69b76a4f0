"""Disputes: the agent says that a failing test is wrong, and a person decides.

A dispute never makes a failing gate pass. It only hands the failure of that test to a person.
"""

from collections.abc import Iterator, Sequence

from toprope.core.advice import VERIFY, command, sentence
from toprope.core.answers import approval_of
from toprope.core.context import RuleContext
from toprope.core.records import Kind, Record
from toprope.core.spec import SPEC_TESTS, Dispute, SpecResult, SpecRun
from toprope.core.state import State
from toprope.core.verdict import Code, Reason, advice_for, counted
from toprope.values import replace


def is_of_this_work(record: Record, state: State) -> bool:
    """Return True if a record was made against this base, or on this very commit."""
    return record.target.base == state.base or record.target.head == state.head


def dispute_of(context: RuleContext, test: str) -> Record | None:
    """Return a test's latest dispute in this work."""
    for record in reversed(context.all(Kind.DISPUTE)):
        if is_of_this_work(record, context.state) and record.read(Dispute).covers(test):
            return record
    return None


def is_agreed(context: RuleContext, test: str) -> bool:
    """Return True if a person has agreed that this test is wrong."""
    return _agreement(context, test) is not None


def approval_by_dispute(context: RuleContext, reason: Reason) -> Record | None:
    """Return the approval that covers a changed expectation, if a person found each test wrong."""
    if reason.code is not Code.EXPECTATION_CHANGED or not reason.tests:
        return None
    if not all(is_agreed(context, test) for test in reason.tests):
        return None
    return _agreement(context, reason.tests[0])


def with_disputes(context: RuleContext, reasons: Sequence[Reason]) -> Iterator[Reason]:
    """Yield the reasons, with the failures of disputed tests handed to a person."""
    for reason in reasons:
        if _is_about_failing_tests(reason):
            yield from _split(context, _with_conflict(context, reason))
        elif reason.code in (Code.EXPECTATION_CHANGED, Code.TEST_REMOVED):
            yield _explained_by_disputes(context, reason)
        else:
            yield reason


def side_by_side(reason: Reason, spec_test: SpecResult) -> Reason:
    """Return the reason with a spec test, and the test of the base that it conflicts with."""
    assert spec_test.conflict
    base_test = spec_test.conflict
    message = f"{reason.message}. {spec_test.id} and {base_test.test} cannot both pass"
    excerpt = (
        f"The spec test, from the task and the docs:\n{spec_test.code}\n\n"
        f"The test of the base:\n{base_test.code}"
    )
    return replace(reason, message=message, excerpt=excerpt)


def _agreement(context: RuleContext, test: str) -> Record | None:
    dispute = dispute_of(context, test)
    if not dispute:
        return None
    return approval_of(context.records, dispute.name)


def _is_about_failing_tests(reason: Reason) -> bool:
    if reason.code is Code.GATE_BLOCKED:
        return reason.subject == SPEC_TESTS and bool(reason.tests)
    return reason.code in (Code.GATE_FAILED, Code.SPEC_FAILED) and bool(reason.tests)


def _with_conflict(context: RuleContext, reason: Reason) -> Reason:
    """Return a gate's failure with the spec test, if any, that asks for the opposite."""
    if reason.code is not Code.GATE_FAILED:
        return reason
    for record in context.current(Kind.SPEC_RUN)[-1:]:
        for result in record.read(SpecRun).results:
            if result.conflict and result.conflict.test in reason.tests:
                shown = side_by_side(reason, result)
                return replace(shown, excerpt=f"{reason.excerpt}\n\n{shown.excerpt}".strip())
    return reason


def _split(context: RuleContext, reason: Reason) -> Iterator[Reason]:
    """Yield what is left of a failure for the agent, and an item for each open dispute."""
    undisputed = []
    agreed = []
    open_disputes: dict[str, Record] = {}
    for test in reason.tests:
        record = dispute_of(context, test)
        if not record:
            undisputed.append(test)
        elif is_agreed(context, test):
            agreed.append(test)
        else:
            open_disputes[record.name] = record

    left = _only(reason, [*undisputed, *agreed])
    if open_disputes and reason.code is Code.GATE_FAILED:
        message = f"{counted(len(left.tests), 'test')} failed besides what is disputed"
        left = replace(left, message=message)
    if agreed:
        work = f"a person agreed that {agreed[0]} is wrong, so correct that test"
        yield left.advised(VERIFY.after(work))
    elif undisputed:
        yield _offering_dispute(left)
    for record in open_disputes.values():
        yield _disputed(record, reason)


def _only(reason: Reason, tests: Sequence[str]) -> Reason:
    differences = tuple(each for each in reason.differences if each.test in tests)
    return replace(reason, tests=tuple(tests), differences=differences)


def _offering_dispute(reason: Reason) -> Reason:
    dispute = command("dispute", fill_in='TEST "why"')
    functions = {test.partition("[")[0] for test in reason.tests}
    if len(reason.tests) == 1:
        dispute = command("dispute", reason.tests[0], fill_in='"why"')
    elif len(functions) == 1:  # the parametrised runs of one test
        dispute = command("dispute", *functions, fill_in='"why"')
    which = "an existing test" if reason.code is Code.GATE_FAILED else "the test"
    offer = f"if {which} contradicts the task or the docs, do not bend the code to it, but say so: "
    return reason.advised(sentence(offer, dispute, "; otherwise ", advice_for(reason)))


def _disputed(record: Record, failure: Reason) -> Reason:
    dispute = record.read(Dispute)
    message = "the agent says that this test of the base is wrong. If you agree, it may correct it"
    if dispute.is_spec:
        message = "the agent says that this spec test is wrong. If you agree, it is dropped"
    return replace(
        _only(failure, [test for test in failure.tests if dispute.covers(test)]),
        code=Code.DISPUTED,
        id=record.name,
        subject=dispute.test,
        message=message,
        explanation=dispute.text,
        preexisting=None,
    )


def _explained_by_disputes(context: RuleContext, reason: Reason) -> Reason:
    """Return an edit of tests with the agent's account, if it has disputed each of them."""
    accounts = []
    for test in reason.tests:
        record = dispute_of(context, test)
        if not record:
            return reason
        accounts.append(record.read(Dispute).text)
    return replace(reason, explanation=" ".join(dict.fromkeys(accounts)))
