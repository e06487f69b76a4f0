"""Verifiers that look in the ledger: tests green, gate passed, witness and human approval."""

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
from toprope.core.verdict import RowKind, counted, join_truncated

GET_A_RECORD = "toprope verify --json (the `record` of the gate's row)"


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
    return passed(f"gate {record.name} passed on this state{ran}", _resting_on(record, inquiry))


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
    known = [test for run in runs for test in run.witnesses] + (
        by_name if expect.claim == "feature" else []
    )
    if any(test == evidence.test_id or test.startswith(f"{evidence.test_id}[") for test in known):
        grounds = Grounds(content=inquiry.case.state.content, witness=True)
        return passed(f"{evidence.test_id} fails on the base and passes on this state", grounds)
    add_a_test = "add a test that fails without your change, then: toprope verify"
    if evidence.test_id in by_name:
        raise Failed(
            f"{evidence.test_id} fails on the base only because a name is missing there", add_a_test
        )
    raise Failed(
        f"{evidence.test_id} is not a witness",
        f"send one of: {join_truncated(known)}" if known else add_a_test,
    )


def human_approval(evidence: Summary, expect: Expect, inquiry: Inquiry) -> Result:
    step, content = inquiry.step, inquiry.case.state.content
    text = f"{step.description.strip() or 'approve this step'} (the agent says: {evidence.summary})"
    waiting = inquiry.ask(text, step.description, content)
    return waiting or passed("a person approved it", Grounds(RowKind.APPROVAL, content))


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


def _resting_on(record: Record, inquiry: Inquiry) -> Grounds:
    return Grounds(content=inquiry.case.state.content, gate=record.name, execution=record.id)


VERIFIERS = (
    Verifier(
        "verify_tests_green",
        "A gate that ran tests, or that the plan names, passed on the present state.",
        TestRun,
        tests_green,
        WhichTests,
        edits=True,
    ),
    Verifier(
        "verify_witness",
        "The cross-run saw this test fail on the base and pass on the change.",
        Witness,
        witness,
        WhichClaim,
        edits=True,
    ),
    Verifier(
        "verify_gate_passed",
        "A gate passed on the present state: the one that the plan names, or else any.",
        GateRun,
        gate_passed,
        WhichGate,
        edits=True,
    ),
    Verifier(
        "verify_human_approval",
        "A person approved this step, with the code as it now is.",
        Summary,
        human_approval,
    ),
)
