"""Verifiers that look in the ledger: at gates, tests, witnesses and approvals."""

import os
from typing import Literal

from pydantic import Field

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    key,
    passed,
)
from toprope.core.admissibility import objection
from toprope.core.details import Execution
from toprope.core.plan import Grounds
from toprope.core.records import Kind, Record, Status
from toprope.core.rules.crossrun import crossruns
from toprope.core.rules.gates import gate_status
from toprope.core.rules.plans import witnesses_for
from toprope.core.verdict import RowKind, counted, join_truncated

GET_A_RECORD = "toprope verify --json (the `record` of the gate's row)"
_ADD_A_TEST = "add a test that fails without your change"


class TestRun(Evidence):
    test_run_id: str = key(
        "the record of a passing test run on the present state", GET_A_RECORD, "3f9a1c07be42"
    )


class GateRun(Evidence):
    gate_run_id: str = key(
        "the record of a passing run of the gate on the present state", GET_A_RECORD, "3f9a1c07be42"
    )


class WhichGate(Expect):
    gate: str = Field("", description="the gate that must have passed")


class WhichTests(WhichGate):
    min_passed: int = Field(0, ge=0, description="the fewest tests that must have run")


class Witness(Evidence):
    test_id: str = key(
        "a test that fails on the base and passes on the change",
        "toprope verify --json (one of `witnesses`)",
        "tests/test_cart.py::test_discount",
    )


class FailingTest(Evidence):
    test_id: str = key(
        "a test that fails on the present state, or a witness",
        "toprope verify --json (one of the `tests` of a reason)",
        "tests/test_cart.py::test_discount",
    )


class WhichClaim(Expect):
    claim: Literal["fix", "feature"] = Field(
        "feature", description="for a fix, a missing name on the base is not enough"
    )


class Summary(Evidence):
    summary: str = key(
        "what the person is asked to approve", "your own words", "the release notes for 2.1"
    )


def tests_green(evidence: TestRun, expect: WhichTests, inquiry: Inquiry) -> Result:
    record = _passing_run(evidence.test_run_id, expect.gate, inquiry)
    count = record.read(Execution).tests_run
    if not (count or expect.gate or record.name in inquiry.case.policy.plans.test_gates):
        fix = (
            "send the record of a gate that runs tests. "
            f"If {record.name} does, have the step name it with "
            f'"expect": {{"gate": "{record.name}"}}, '
            "or list it under [plans] test_gates in the policy"
        )
        raise Failed(f"gate {record.name} passed, but no test was seen to run in it", fix)
    if (count or 0) < expect.min_passed:
        raise Failed(
            f"{counted(count or 0, 'test')} were seen to run, "
            f"and the plan asks for {expect.min_passed}"
        )
    ran = f" with {counted(count, 'test')}" if count else ""
    grounds = _resting_on(record, inquiry, expect.min_passed)
    return passed(f"gate {record.name} passed on this state{ran}", grounds)


def find_test_run(expect: WhichTests, inquiry: Inquiry) -> str:
    test_gates = inquiry.case.policy.plans.test_gates
    records = _passing_runs(expect.gate, inquiry)
    best = max(
        records, key=lambda one: (one.read(Execution).tests_run or 0, one.name in test_gates)
    )
    return best.id


def find_gate_run(expect: WhichGate, inquiry: Inquiry) -> str:
    return _passing_runs(expect.gate, inquiry)[0].id


def gate_passed(evidence: GateRun, expect: WhichGate, inquiry: Inquiry) -> Result:
    record = _passing_run(evidence.gate_run_id, expect.gate, inquiry)
    return passed(f"gate {record.name} passed on this state", _resting_on(record, inquiry))


def witness(evidence: Witness, expect: WhichClaim, inquiry: Inquiry) -> Result:
    runs = crossruns(inquiry.case).values()
    if not runs:
        raise Failed(
            "no cross-run was made on this state, so no test is known to fail on the base",
            "toprope verify",
        )
    by_name = [test for run in runs for test in run.name_witnesses]
    is_fix = expect.claim == "fix"
    known = witnesses_for(inquiry.case, is_fix)
    if _is_among(evidence.test_id, known):
        grounds = Grounds(content=inquiry.case.state.content, witness=True, of_fix=is_fix)
        return passed(f"{evidence.test_id} fails on the base and passes on this state", grounds)
    add_a_test = f"{_ADD_A_TEST}, then: toprope verify"
    if evidence.test_id in by_name:
        raise Failed(
            f"{evidence.test_id} fails on the base only because a name is missing there", add_a_test
        )
    raise Failed(
        f"{evidence.test_id} is not a witness",
        f"send one of: {join_truncated(known)}" if known else add_a_test,
    )


def find_witness(expect: WhichClaim, inquiry: Inquiry) -> str:
    known = witnesses_for(inquiry.case, expect.claim == "fix")
    if known:
        return known[0]
    failing = _failing_tests(inquiry)
    if failing:
        raise Failed(f"still failing: {join_truncated(failing)}", "change the source")
    _passing_runs("", inquiry)  # a gate that did not pass is the likelier cause
    runs = crossruns(inquiry.case).values()
    if any(run.name_witnesses for run in runs):
        message = "the new tests fail on the base only because a name is missing there"
        raise Failed(message, "add a test that shows the wrong behaviour")
    fix = _ADD_A_TEST
    if not all(run.searched_all for run in runs):
        fix += f" (if an unchanged one does: toprope verify --claim {expect.claim})"
    raise Failed("no test is known to fail on the base and pass on this state", fix)


def test_fails(evidence: FailingTest, expect: Expect, inquiry: Inquiry) -> Result:
    if _is_among(evidence.test_id, _failing_tests(inquiry)):
        return passed(f"{evidence.test_id} fails on this state")
    # Whoever has made the fix already need not take it out again.
    if _is_among(evidence.test_id, witnesses_for(inquiry.case, is_fix=True)):
        return passed(f"{evidence.test_id} fails on the base")
    raise Failed(f"{evidence.test_id} was not seen to fail on this state", "toprope verify")


def find_failing_test(expect: Expect, inquiry: Inquiry) -> str:
    tests = [*_failing_tests(inquiry), *witnesses_for(inquiry.case, is_fix=True)]
    if not tests:
        _passing_runs("", inquiry)  # a gate may have failed before any test ran
        raise Failed("no test fails on this state", "write a test that shows the fault")
    return tests[0]


def human_approval(evidence: Summary, expect: Expect, inquiry: Inquiry) -> Result:
    step, content = inquiry.step, inquiry.case.state.content
    text = f"{step.description.strip() or 'approve this step'} (the agent says: {evidence.summary})"
    waiting = inquiry.ask(text, step.description, content)
    return waiting or passed("a person approved it", Grounds(RowKind.APPROVAL, content))


def _is_among(test_id: str, tests: list[str]) -> bool:
    return any(test == test_id or test.startswith(f"{test_id}[") for test in tests)


def _failing_tests(inquiry: Inquiry) -> list[str]:
    """Return the tests that fail on this state; those that failed on the base too come last."""
    tests: list[str] = []
    for name in inquiry.case.policy.gates.local:
        now = gate_status(inquiry.case, name)
        if now.status is Status.FAIL and now.record:
            tests += now.record.read(Execution).failed_tests
    # A file or folder that did not load is named by its path, and shows nothing about the code.
    tests = [test for test in tests if not os.path.exists(inquiry.root / test)]
    old = {test for run in crossruns(inquiry.case).values() for test in run.failed_on_base}
    return sorted(tests, key=lambda test: test in old)


def _passing_runs(gate: str, inquiry: Inquiry) -> list[Record]:
    """Return the passing run of that gate; with none named, of each local gate that has one."""
    policy = inquiry.case.policy
    records = []
    for name in [gate] if gate else policy.gates.local:
        now = gate_status(inquiry.case, name)
        if now.status is Status.PASS and now.record:
            records.append(now.record)
        elif gate or name in policy.required_gates:
            message = f"gate {name} has not passed on this state: {now.status}"
            raise Failed(message, "put right what toprope status names")
    if not records:
        raise Failed("no gate has passed on this state", "put right what toprope status names")
    return records


def _passing_run(id: str, gate: str, inquiry: Inquiry) -> Record:
    context, record = inquiry.case, inquiry.ledger.find(id)
    if not record or record.id != id:
        raise Failed(
            f"the ledger has no record {id[:80]!r}; only a run that toprope made counts",
            GET_A_RECORD,
        )
    if record.kind is not Kind.EXECUTION:
        raise Failed(f"record {id} is not an execution; its kind is {record.kind}", GET_A_RECORD)
    if gate and record.name != gate:
        raise Failed(
            f"record {id} is a run of {record.name}, and the plan names the gate {gate}",
            GET_A_RECORD,
        )
    if record.status is not Status.PASS:
        raise Failed(
            f"run {id} of gate {record.name} did not pass: {record.status}",
            f"fix it, then: {GET_A_RECORD}",
        )
    if not context.speaks_of_state(record):
        raise Failed(
            f"run {id} of gate {record.name} is stale: the state has changed since", GET_A_RECORD
        )
    if why := objection(context, record):
        raise Failed(f"run {id} of gate {record.name} is inadmissible. {why}", GET_A_RECORD)
    if (now := gate_status(context, record.name).status) is not Status.PASS:
        raise Failed(
            f"gate {record.name} has run again on this state: {now}",
            f"fix it, then: {GET_A_RECORD}",
        )
    return record


def _resting_on(record: Record, inquiry: Inquiry, least_tests: int = 0) -> Grounds:
    content = inquiry.case.state.content
    return Grounds(content=content, gate=record.name, execution=record.id, least_tests=least_tests)


VERIFIERS = (
    Verifier(
        "verify_tests_green",
        "A gate that ran tests, or that the plan names, passed on the present state.",
        TestRun,
        tests_green,
        WhichTests,
        edits=True,
        find=find_test_run,
        runs_gates=True,
    ),
    Verifier(
        "verify_test_fails",
        "A gate saw this test fail on the present state, or it is a witness of a fix.",
        FailingTest,
        test_fails,
        edits=True,
        find=find_failing_test,
        finds_despite=("path",),
        runs_gates=True,
    ),
    Verifier(
        "verify_witness",
        "The cross-run saw this test fail on the base and pass on the change.",
        Witness,
        witness,
        WhichClaim,
        edits=True,
        find=find_witness,
        runs_gates=True,
    ),
    Verifier(
        "verify_gate_passed",
        "A gate passed on the present state: the one that the plan names, or else any.",
        GateRun,
        gate_passed,
        WhichGate,
        edits=True,
        find=find_gate_run,
        runs_gates=True,
    ),
    Verifier(
        "verify_human_approval",
        "A person approved this step, with the code as it now is.",
        Summary,
        human_approval,
    ),
)
