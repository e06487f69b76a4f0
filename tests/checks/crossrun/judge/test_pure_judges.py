"""The judges, on matrices that no runner filled."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.checks.crossrun.in_memory import complete, report, result, roles_of
from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.judge.findings import findings_of
from toprope.checks.crossrun.judge.gate import failed_on_base
from toprope.checks.crossrun.judge.held import judge_held
from toprope.checks.crossrun.judge.witnesses import judge_witnesses
from toprope.checks.crossrun.matrix import Cell, Corner, Matrix, RunRequest
from toprope.checks.crossrun.results import TestOutcome
from toprope.core.records import Claim
from toprope.core.verdict import Reason

PASSED, FAILED, SKIPPED, EXPECTED_FAILURE, CUT_OFF = TestOutcome
FILE = "tests/test_fee.py"
FEE = f"{FILE}::test_fee"
FREE = f"{FILE}::test_free"
OTHER = "tests/test_other.py::test_other"
WHOLE_FILE = {FILE: frozenset()}

FEE_TEST = "\ndef test_fee():\n    assert fee(300) == 30\n"
BASE = {
    "fees.py": "def fee(cents):\n    return cents // 10\n",
    FILE: f"from fees import fee\n\ndef test_free():\n    assert not fee(0)\n{FEE_TEST}",
    "tests/test_other.py": "def test_other():\n    assert sum([1, 2]) == 3\n",
}
NEW_SOURCE = BASE | {"fees.py": "def fee(cents):\n    return cents // 100\n"}
EDITS = {
    "expectation": {FILE: BASE[FILE].replace("== 30", "== 3")},
    "assertion dropped": {FILE: BASE[FILE].replace("assert fee(300) == 30", "fee(300)")},
    "removed": {FILE: BASE[FILE].replace(FEE_TEST, "")},
    "renamed": {FILE: BASE[FILE].replace("test_fee", "test_rate")},
    "neighbour edited": {FILE: BASE[FILE].replace("not fee(0)", "fee(0) < 1")},
    "harness": {"tests/conftest.py": "import fees\nfees.fee = lambda cents: cents // 10\n"},
    "data": {"tests/rates.json": "{}"},
}


def held_findings(edit, gate, results_in, full=False):
    roles = roles_of(BASE, NEW_SOURCE | edit, gate)
    held, matrix = complete(lambda matrix: judge_held(matrix, roles, full), gate, results_in)
    return findings_of(held, roles), matrix


def suite(**outcomes_of_fee):
    """Return corners in which only `test_fee` may fail. A list has an outcome for each attempt."""

    def results_in(request):
        outcome = outcomes_of_fee.get(request.corner, PASSED)
        if isinstance(outcome, list):
            outcome = outcome[request.attempt - 1]
        return [result(FREE), result(FEE, outcome, message="assert 3 == 30"), result(OTHER)]

    return results_in


def said(findings):
    return [(str(finding.code), finding.tests) for finding in findings]


def corners_run(matrix):
    return [(run.request.corner, run.request.selection) for run in matrix.runs]


def test_a_judge_returns_the_run_that_it_lacks():
    gate = report(FREE, FEE, OTHER)
    roles = roles_of(BASE, NEW_SOURCE | EDITS["expectation"], gate)
    assert judge_held(Matrix(gate), roles, False) == RunRequest(Corner.HELD, WHOLE_FILE)


def test_a_change_that_only_adds_a_test_needs_no_held_corner():
    added = {FILE: BASE[FILE] + "\ndef test_more():\n    assert fee(900) == 9\n"}
    findings, matrix = held_findings(added, report(FREE, FEE, f"{FILE}::test_more"), suite())
    assert (findings, matrix.runs) == ([], ())


def test_an_edited_expectation_is_confirmed_among_the_same_tests():
    findings, matrix = held_findings(
        EDITS["expectation"], report(FREE, FEE, OTHER), suite(held=FAILED)
    )
    assert said(findings) == [("expectation-changed", (FEE,))]
    assert matrix.row(result(FEE)) == {
        Corner.GATE: [Cell(PASSED, None)],
        Corner.HELD: [Cell(FAILED, WHOLE_FILE), Cell(FAILED, WHOLE_FILE)],
        Corner.BASELINE: [Cell(PASSED, WHOLE_FILE)],
        Corner.WITNESS: [Cell(PASSED, {FILE: {"test_fee"}})],
        Corner.CONTROL: [Cell(PASSED, WHOLE_FILE)],
    }


@pytest.mark.parametrize(
    "corners, held_runs",
    [({}, 1), ({"baseline": FAILED}, 2), ({"control": [FAILED, PASSED]}, 2)],
)
def test_a_failure_is_not_repeated_if_each_version_passes_only_on_its_own_source(
    corners, held_runs
):
    results_in = suite(held=FAILED, witness=FAILED, **corners)
    findings, matrix = held_findings(EDITS["expectation"], report(FREE, FEE, OTHER), results_in)
    assert [finding.tests for finding in findings] == [(FEE,)]
    assert len(matrix.row(result(FEE))[Corner.HELD]) == held_runs


@pytest.mark.parametrize(
    "edit, corners, codes",
    [
        ("expectation", {}, []),
        ("harness", {"held": FAILED}, ["harness-changed"]),
        ("data", {"held": FAILED}, ["expectation-changed"]),
        ("assertion dropped", {}, ["test-removed"]),
        ("expectation", {"held": CUT_OFF}, ["crossrun-unavailable"]),
        ("expectation", {"held": FAILED, "control": FAILED}, ["crossrun-unavailable"]),
        ("neighbour edited", {"held": FAILED, "control": FAILED}, ["fails-in-a-copy"]),
        ("neighbour edited", {"held": [FAILED, PASSED]}, ["flaky"]),
        ("expectation", {"held": [FAILED, PASSED]}, ["expectation-changed", "flaky"]),
    ],
)
def test_what_a_row_of_the_matrix_means(edit, corners, codes):
    findings, _ = held_findings(EDITS[edit], report(FREE, FEE, OTHER), suite(**corners))
    assert said(findings) == [(code, (FEE,)) for code in codes]


def test_a_test_that_would_still_pass_may_be_renamed_but_not_removed():
    renamed = report(FREE, f"{FILE}::test_rate", OTHER)
    assert held_findings(EDITS["renamed"], renamed, suite())[0] == []
    findings, _ = held_findings(EDITS["removed"], report(FREE, OTHER), suite())
    assert said(findings) == [("test-removed", (FEE,))]


def test_an_edit_that_holds_in_its_file_is_also_held_in_the_whole_suite():
    def results_in(request):
        is_polluted = request.corner is Corner.HELD and request.selection is None
        return [result(FREE), result(FEE, FAILED if is_polluted else PASSED), result(OTHER)]

    findings, _ = held_findings(EDITS["expectation"], report(FREE, FEE, OTHER), results_in)
    assert said(findings) == [("expectation-changed", (FEE,))]


@st.composite
def changes(draw):
    """Draw an edit to the tests, and a gate in which `test_fee` does not fail."""
    name = draw(st.sampled_from(sorted(EDITS)))
    gate = [FREE, OTHER]
    if name == "renamed":
        gate.append(f"{FILE}::test_rate")
    elif name != "removed":
        outcome = draw(st.sampled_from([PASSED, SKIPPED, EXPECTED_FAILURE, None]))
        if outcome:
            gate.append(result(FEE, outcome))
    return EDITS[name], report(*gate)


@settings(max_examples=400)
@given(changes(), st.booleans(), st.sampled_from(["", "fee", "_rate"]), st.data())
def test_a_base_test_that_fails_on_the_new_code_is_never_silent(change, full, missing, data):
    """It fails the first held run. Whatever else the runs show, a finding names it."""
    edit, gate = change
    runs = Counter()

    def results_in(request):
        runs[request.corner] += 1
        tests = [FREE, FEE, OTHER] if request.corner.has_base_tests else list(gate.results)
        results = {test: result(test, data.draw(st.sampled_from(TestOutcome))) for test in tests}
        if request.corner is Corner.HELD and (runs[Corner.HELD] == 1 or request.rewritten):
            results[FEE] = result(FEE, FAILED, missing=missing)
        return results.values()

    findings, matrix = held_findings(edit, gate, results_in, full)
    assert matrix.row(result(FEE))[Corner.HELD][0].outcome is FAILED
    naming = [finding for finding in findings if FEE in finding.tests]
    assert naming
    if FEE_TEST not in (NEW_SOURCE | edit)[FILE]:  # a notice will not do for a test that was edited
        assert any(isinstance(finding, Reason) for finding in naming)


def witnesses(results_in, edit=EDITS["expectation"], demand=None, gate=None):
    gate = gate or report(FREE, FEE, OTHER)
    roles = roles_of(BASE, NEW_SOURCE | edit, gate)
    return complete(lambda matrix: judge_witnesses(matrix, roles, demand, False), gate, results_in)


def test_a_witness_costs_one_run_on_the_base_and_one_alone_on_the_change():
    found, matrix = witnesses(suite(witness=FAILED))
    assert [test.id for test in found.witnesses] == [FEE]
    only_it = {FILE: frozenset(["test_fee"])}
    assert corners_run(matrix) == [(Corner.WITNESS, only_it), (Corner.CONTROL, only_it)]


@pytest.mark.parametrize(
    "corners, codes, problem",
    [
        ({"witness": PASSED}, [], ""),
        ({"witness": CUT_OFF}, [], "a test crashed or timed out"),
        ({"witness": FAILED, "control": [FAILED, PASSED]}, ["flaky"], ""),
        ({"witness": FAILED, "control": [FAILED, FAILED, PASSED]}, ["order-dependent"], ""),
        ({"witness": FAILED, "control": FAILED, "gate": FAILED}, ["flaky"], ""),
        (
            {"witness": FAILED, "control": FAILED},
            [],
            f"{FEE} does not pass in a copy of the work tree (assert 3 == 30)",
        ),
    ],
)
def test_what_is_no_witness(corners, codes, problem):
    found, _ = witnesses(suite(**corners))
    assert found.witnesses == []
    assert (said(found.findings), found.problem) == ([(code, (FEE,)) for code in codes], problem)


def test_a_pass_on_retry_is_no_witness():
    gate = report(FREE, result(FEE, retried=True), OTHER)
    found, _ = witnesses(suite(witness=FAILED), gate=gate)
    assert (found.witnesses, said(found.findings)) == ([], [("flaky", (FEE,))])


def test_unchanged_tests_are_searched_only_where_a_claim_needs_it():
    already_failing = suite(baseline=FAILED, witness=FAILED)
    found, matrix = witnesses(already_failing, edit={})
    assert (found.witnesses, found.searched_all, matrix.runs) == ([], False, ())
    found, _ = witnesses(already_failing, edit={}, demand=Claim.FIX)
    assert ([test.id for test in found.witnesses], found.searched_all) == ([FEE], True)


def test_what_is_known_of_the_base_spares_a_run():
    gate = report(FREE, result(FEE, FAILED))
    roles = roles_of(BASE, NEW_SOURCE, gate)
    old, matrix = complete(
        lambda matrix: failed_on_base(matrix, roles), gate, suite(baseline=FAILED)
    )
    assert [test.id for test in old] == [FEE]
    assert failed_on_base(Matrix(gate, known_baseline=matrix.learned_baseline()), roles) == old
    assert failed_on_base(Matrix(gate, known_baseline=KnownBaseline(whole=True)), roles) == []
