"""An item's edit holds all that its approval covers, and no edit to another test."""

import pytest

from tests.checks.crossrun.in_memory import report, result, roles_of
from tests.checks.crossrun.judge.test_pure_judges import (
    BASE,
    FAILED,
    FEE,
    FILE,
    FREE,
    OTHER,
    held_findings,
    suite,
)
from toprope.checks.crossrun.judge.shown_edit import diff_of_tests

GATE = report(result(FREE), result(FEE), result(OTHER))
OLD = """RATE = 10


def test_other():
    assert fee(0) == 0


def test_fee():
    assert fee(300) == 30
    assert fee(RATE) == 1
"""
NEW_TEST = "\n\n@mark.slow\ndef test_new():\n    assert fee(1) == 0\n"


def edited_lines(diff):
    return [line for line in diff.split("\n")[2:] if line[0] in "+-"]


def shown(new, old=OLD, path=FILE, name="test_fee"):
    roles = roles_of(BASE | {path: old}, BASE | {path: new}, GATE)
    return edited_lines(diff_of_tests(path, {name}, roles))


def test_many_new_tests_do_not_crowd_the_edit_out_of_its_item():
    added = "".join(f"def test_{n}():\n    assert fee({n}) < 9\n\n" for n in range(100))
    text = BASE[FILE].replace("def test_free", added + "def test_free").replace("== 30", "== 3")
    (item,), _ = held_findings({FILE: text}, GATE, suite(held=FAILED))
    assert edited_lines(item.edit) == ["-    assert fee(300) == 30", "+    assert fee(300) == 3"]


def test_deleted_assertions_and_constants_stay_and_other_tests_go():
    new = OLD.replace("= 10", "= 100").replace("== 0", "< 1").replace("== 30", "== 3")
    assert shown(new.replace("    assert fee(RATE) == 1\n", NEW_TEST)) == [
        "-RATE = 10",
        "+RATE = 100",
        "-    assert fee(300) == 30",
        "-    assert fee(RATE) == 1",
        "+    assert fee(300) == 3",
    ]


@pytest.mark.parametrize(
    "old, new",
    [("= 10", "= 100"), ("test_fee", "test_renamed"), ("assert fee(300) == 30", "test_new()")],
    ids=["unedited", "renamed", "calls it"],
)
def test_another_test_stays_where_it_may_be_the_cause(old, new):
    assert "+def test_new():" in shown(OLD.replace(old, new) + NEW_TEST)


@pytest.mark.parametrize(
    "path, name, test",
    [
        ("fee.test.js", "fee", 'test("NAME", () => {\n  expect(fee(300)).toBe(30);\n});\n'),
        ("tests/fee.rs", "fee", "#[test]\nfn NAME() {\n    assert_eq!(rate(300), 30);\n}\n"),
    ],
)
def test_other_languages_leave_other_tests_out_too(path, name, test):
    old = test.replace("NAME", name)
    new = old.replace("30)", "3)") + "\n" + test.replace("NAME", "added")
    assert [line[0] for line in shown(new, old, path, name)] == ["-", "+"]
