import pytest

from tests.core.test_decide import (
    COVERED,
    EARLIER,
    NOW,
    POLICY,
    WITH_FLOOR,
    claim,
    ledger,
    run,
)
from toprope.core.context import RuleContext
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Claim, Status
from toprope.core.sufficiency import Depth, depth_to_run, sufficient
from toprope.core.verdict import Code, Reason

NO_TESTS = Reason(Code.NO_TESTS_RAN, "pytest", "no test ran")


def context_of(*steps, policy=POLICY):
    return RuleContext(PolicyPair(policy, policy), policy, NOW, ledger(steps))


def is_enough(context, asked=None, config_digest=""):
    return sufficient(context, "tests", asked or Depth(), lambda names: config_digest)


def test_only_a_pass_on_this_state_with_its_cross_run_is_enough():
    assert is_enough(context_of(run("tests")))
    assert not is_enough(context_of())
    assert not is_enough(context_of(run("tests", Status.FAIL)))
    assert not is_enough(context_of(run("tests", state=EARLIER)))
    assert not is_enough(context_of(run("tests")[:1]))
    assert not is_enough(context_of(run("tests", reasons=(NO_TESTS,))))


def test_a_change_to_untracked_config_needs_another_run():
    context = context_of(run("tests", hidden=("conftest.py",), ambient="before"))
    assert is_enough(context, config_digest="before")
    assert not is_enough(context, config_digest="after")


@pytest.mark.parametrize(
    ("asked", "deep_run"),
    [
        (Depth(full=True), {"full": True}),
        (Depth(cover=True), {"coverage": COVERED}),
        (Depth(search_all=True), {"searched_all": True, "witnesses": ("test_vat",)}),
    ],
)
def test_a_depth_needs_a_run_as_deep_and_is_kept_by_later_runs(asked, deep_run):
    shallow = context_of(run("tests"))
    assert not is_enough(shallow, asked)
    assert depth_to_run(shallow, "tests", Depth()) == Depth()

    deep = context_of(run("tests", **deep_run))
    assert is_enough(deep, asked)
    assert depth_to_run(deep, "tests", Depth()) == asked


def test_a_coverage_floor_needs_a_measurement():
    assert not is_enough(context_of(run("tests"), policy=WITH_FLOOR))
    assert is_enough(context_of(run("tests", coverage=COVERED), policy=WITH_FLOOR))


def test_a_claim_without_a_witness_needs_a_search_of_all_tests():
    assert not is_enough(context_of(claim(Claim.FIX), run("tests")))
    assert is_enough(context_of(claim(Claim.FIX), run("tests", searched_all=True)))
    assert is_enough(context_of(claim(Claim.FIX), run("tests", witnesses=("test_vat",))))
