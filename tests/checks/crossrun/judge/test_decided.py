"""An approval outlasts an added assertion, and nothing that changes what was decided."""

import pytest

from tests import shop
from tests.checks.crossrun.in_memory import report, result, roles_of
from tests.checks.crossrun.judge.test_pure_judges import FAILED, FILE
from toprope.checks.crossrun.judge.causes import Traced
from toprope.checks.crossrun.judge.decided import decided_test
from toprope.checks.crossrun.judge.weakened import Fate, WeakenedTest
from toprope.checks.crossrun.results import TestResult
from toprope.checks.crossrun.runners.python import PytestConventions
from toprope.core.answers import Answered
from toprope.core.codec import encode
from toprope.core.context import RuleContext
from toprope.core.records import Authority, Kind, Record
from toprope.core.rules.answers import approvals_for
from toprope.core.state import State
from toprope.core.verdict import Code, Reason
from toprope.workflows.answers import reject
from toprope.workflows.judgment import approve

OLD = """from fees import fee

UNIT = 100
PRICE = 3 * UNIT

def test_fee():
    total = fee(PRICE)
    assert total == 30
    assert fee(0) == 0
"""
APPROVED = OLD.replace("== 30", "== 3")
STATE = State("now", "content")


class AnyLanguage(PytestConventions):
    code = ("*",)


def item(old, new, id, failure="assert 3 == 30", path=FILE, name="test_fee"):
    test = TestResult(f"{path}::{name}", FAILED, path, name, message=failure)
    roles = roles_of({path: old}, {path: new}, report(result(test.id)), AnyLanguage())
    traced = Traced(WeakenedTest(test, Fate.PASSED), Code.EXPECTATION_CHANGED, (path,), frozenset())
    return Reason(traced.code, path, "", id=id, decided=(decided_test(traced, new, roles),))


def is_covered(approved, now):
    detail = encode(Answered(decided=approved.decided))
    record = Record(Kind.APPROVAL, approved.id, Authority.PERSON, STATE.target(), detail=detail)
    return bool(approvals_for(RuleContext(None, None, STATE, [record]), now))


@pytest.mark.parametrize(
    "new",
    [
        APPROVED + "    assert fee(900) == 9\n",
        APPROVED + "    more = fee(900)\n    assert more == 9\n",
        APPROVED.replace("    assert total", "    assert total > 0\n    assert total"),
        "from math import inf\n" + APPROVED + "    assert total < inf\n",
    ],
)
def test_an_added_assertion_is_covered(new):
    assert is_covered(item(OLD, APPROVED, "a"), item(OLD, new, "b"))


@pytest.mark.parametrize(
    "old, new",
    [
        ("== 3\n", "== 4\n"),
        ("== 3\n", "<= 3\n"),
        ("    assert fee(0) == 0\n", ""),
        ("    assert total", "    total = 3\n    assert total"),
        ("    assert fee(0)", "    return\n    assert fee(0)"),
        ("    assert total", "    if total:\n        return check()\n    assert total"),
        ("def test_fee", "@mark.xfail\ndef test_fee"),
        ("UNIT = 100", "UNIT = 10"),
        ("UNIT = 100", "UNIT = 100\nfee = lambda cents: cents and 3"),
        ("UNIT = 100", "UNIT = 100\npatch('fees.RATE', 1).start()"),
    ],
)
def test_a_change_to_what_was_decided_is_not(old, new):
    edited = APPROVED.replace(old, new) + "    assert total\n"
    assert not is_covered(item(OLD, APPROVED, "a"), item(OLD, edited, "b"))


def test_nor_is_code_that_fails_the_old_test_in_another_way():
    now = item(OLD, APPROVED + "    assert total\n", "b", failure="assert 7 == 30")
    assert not is_covered(item(OLD, APPROVED, "a"), now)


def test_a_constant_behind_a_constant_lapses_an_approval_of_the_same_id():
    now = item(OLD, APPROVED.replace("UNIT = 100", "UNIT = 10"), "a")
    assert not is_covered(item(OLD, APPROVED, "a"), now)


def test_an_edited_constant_stays_approved_when_an_assertion_is_added():
    approved = OLD.replace("3 * UNIT", "30 * UNIT")
    assert is_covered(item(OLD, approved, "a"), item(OLD, approved + "    assert total\n", "b"))


@pytest.mark.parametrize(
    "path, name, text, check",
    [
        ("a.test.js", "fee", "test('fee', () => {\n%s});", "expect(fee(%d)).toBe(%d);\n"),
        ("a.test.ts", "fee", "it('fee', async () => {\n%s});", "assert.equal(fee(%d), %d)\n"),
        ("a_test.go", "TestA", "package a\nfunc TestA(t *testing.T) {\n%s}", "eq(t, f(%d), %d)\n"),
        ("tests/a.rs", "a", "#[test]\nfn a() {\n%s}", "assert_eq!(fee(%d), %d);\n"),
        (
            "ATest.java",
            "ATest::a",
            "class ATest { @Test void a() {\n%s}}",
            "assertEquals(f(%d), %d);",
        ),
        ("a_spec.rb", "fee", "it 'fee' do\n%send\n", "expect(fee(%d)).to eq(%d)\n"),
    ],
)
def test_it_is_so_in_every_language(path, name, text, check):
    def version(id, *cases):
        body = "".join(check % case for case in cases)
        return item(text % (check % (300, 30)), text % body, id, path=path, name=name)

    approved = version("a", (300, 3))
    assert is_covered(approved, version("b", (100, 1), (300, 3), (900, 9)))
    assert not is_covered(approved, version("b", (300, 4), (900, 9)))


@pytest.mark.slow
def test_one_approval_covers_the_longer_test_until_a_person_says_no(repo):
    repo.begin(shop.GREEN).replace("shop/post.py", "500", "450")
    repo.replace("tests/test_post.py", "== 500", "== 450")
    first = repo.verify().reason("expectation-changed")["id"]
    approve(repo.workspace(), first)
    more = "\n    assert shipping(0) == 450"
    repo.replace("tests/test_post.py", "== 450", "== 450" + more)
    verdict = repo.verify()
    assert verdict.outcome == "ready" and verdict["approved"][0]["answer"]["id"] == first

    second = verdict["approved"][0]["id"]
    reject(repo.workspace(), second, "Keep 500.")
    repo.replace("tests/test_post.py", more, "")
    assert "Keep 500." in repo.run("status").out  # also before the tests have run again
    assert repo.verify().reason("expectation-changed")["earlier"]["words"] == "Keep 500."


@pytest.mark.slow
def test_rejecting_another_expectation_leaves_the_approved_one_approved(repo):
    def expect(old, new):
        repo.replace("shop/post.py", old, new)
        repo.replace("tests/test_post.py", old, new)
        return repo.verify()

    repo.begin(shop.GREEN)
    approve(repo.workspace(), expect("500", "450").reason("expectation-changed")["id"])
    reject(repo.workspace(), expect("450", "400").reason("expectation-changed")["id"], "Keep 450.")
    assert expect("400", "450").outcome == "ready"
