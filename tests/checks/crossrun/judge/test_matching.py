"""Which tests of the change stand for a test of the base, and why."""

import pytest

from tests.checks.crossrun.in_memory import report, result, roles_of
from toprope.checks.crossrun.judge.matching import Matcher, whereabouts
from toprope.checks.crossrun.results import TestOutcome

CART = "tests/test_cart.py"
OTHER = "tests/test_other.py"
TOTAL = f"{CART}::test_total"
CHECK = "assert total([100, 250]) == 350"
NO_COUNTERPART = "no test has its code, holds its words or resembles it"


def function(name, *statements):
    return f"def {name}():\n" + "".join(f"    {each}\n" for each in statements)


OLD = {CART: function("test_total", CHECK)}


def matcher_of(old, new, base, gate, renames=None):
    gate_report = report(*gate)
    roles = roles_of(old, new, gate_report)
    return Matcher(roles, gate_report, [result(each) for each in base], renames or {})


def counterparts(matcher, test_id):
    return [each.id for each in matcher.of(result(test_id))]


def test_a_test_that_the_gate_still_runs_stands_for_itself():
    matcher = matcher_of(OLD, {CART: function("test_total", "assert 1")}, [TOTAL], [TOTAL])
    assert counterparts(matcher, TOTAL) == [TOTAL]
    assert matcher.why(result(TOTAL)) == "the gate still runs it"


@pytest.mark.parametrize(
    "statements, why",
    [
        ([CHECK], "a new test has the same code"),
        (["got = total([100, 250])", "assert got == 350"], "another test holds its words"),
        (["assert total([7, 8]) == 15"], "a new test resembles it"),
    ],
)
def test_a_test_lives_on_in_a_new_one(statements, why):
    moved = f"{OTHER}::test_sum"
    matcher = matcher_of(OLD, {OTHER: function("test_sum", *statements)}, [TOTAL], [moved])
    assert counterparts(matcher, TOTAL) == [moved]
    assert matcher.why(result(TOTAL)) == why


@pytest.mark.parametrize(
    "statement",
    [
        pytest.param("assert shipping([100, 250]) == 350", id="calls other source"),
        pytest.param("total([100, 250]) == 350", id="asserts nothing"),
        pytest.param("print(total([100, 250]) == 350)", id="only prints"),
    ],
)
def test_a_new_test_that_does_not_check_the_same_source_is_no_counterpart(statement):
    new = {CART: function("test_sum", statement)}
    matcher = matcher_of(OLD, new, [TOTAL], [f"{CART}::test_sum"])
    assert counterparts(matcher, TOTAL) == []
    assert matcher.why(result(TOTAL)) == NO_COUNTERPART


def test_a_skipped_copy_is_no_counterpart():
    skipped = result(f"{CART}::test_sum", TestOutcome.SKIPPED)
    matcher = matcher_of(OLD, {CART: function("test_sum", CHECK)}, [TOTAL], [skipped])
    assert counterparts(matcher, TOTAL) == []


def test_a_test_may_be_split_in_two():
    empty = "assert total([]) == 0"
    old = {CART: function("test_total", CHECK, empty)}
    new = {CART: function("test_some", CHECK) + function("test_none", empty, "total([100])")}
    parts = [f"{CART}::test_some", f"{CART}::test_none"]
    assert counterparts(matcher_of(old, new, [TOTAL], parts), TOTAL) == parts


@pytest.mark.parametrize(
    "added, is_merged", [(CHECK, True), ("assert total([100, 250]) == 351", False)]
)
def test_a_test_of_the_base_holds_another_only_with_all_its_words(added, is_merged):
    empty = "assert total([]) == 0"
    kept = f"{CART}::test_empty"
    old = {CART: OLD[CART] + function("test_empty", empty)}
    new = {CART: function("test_empty", empty, added)}
    matcher = matcher_of(old, new, [TOTAL, kept], [kept])
    assert (counterparts(matcher, TOTAL) == [kept]) is is_merged


@pytest.mark.parametrize(
    "check, is_repeated",
    [
        ("assert total([100,250]) == 350", True),
        ("assert total([100, 250]) >= 350", False),
        ("assert total([100, 350]) != 250", False),
        ("assert total([350]) == 100 + 250", False),
    ],
)
@pytest.mark.parametrize("added", [[], ["assert total([]) == 0"]])
def test_a_test_that_always_had_anothers_words_needs_its_assertions(check, is_repeated, added):
    kept = f"{CART}::test_other"
    old = {CART: OLD[CART] + function("test_other", check)}
    new = {CART: function("test_other", check, *added)}
    matcher = matcher_of(old, new, [TOTAL, kept], [kept])
    assert (counterparts(matcher, TOTAL) == [kept]) is is_repeated


@pytest.mark.parametrize(
    "title, check, lives_on",
    [("test_empty", "== []", True), ("test_empty", "!= 1", False), ("test_new", "== []", False)],
)
def test_a_test_lives_on_in_another_group_by_its_title_and_assertions(title, check, lives_on):
    def group(name, title, maker, check):
        body = f"        cart = {maker}()\n        assert cart.items {check}\n"
        return {CART: f"class {name}:\n    def {title}(self):\n{body}"}

    gone, added = f"{CART}::TestShop::test_empty", f"{CART}::TestCart::{title}"
    old = group("TestShop", "test_empty", "make_cart", "== []")
    matcher = matcher_of(old, group("TestCart", title, "Cart", check), [gone], [added])
    assert (counterparts(matcher, gone) == [added]) is lives_on


@pytest.mark.parametrize("operator, is_repeated", [("==", True), (">=", False)])
def test_a_test_whose_old_code_is_unknown_needs_anothers_assertions(operator, is_repeated):
    kept = f"{CART}::test_other"
    old = {CART: OLD[CART] + "test_other = make_test()\n"}
    new = {CART: function("test_other", f"assert total([100, 250]) {operator} 350")}
    matcher = matcher_of(old, new, [TOTAL, kept], [kept])
    assert (counterparts(matcher, TOTAL) == [kept]) is is_repeated


def test_a_test_may_become_a_row_of_another():
    def table(rows):
        mark = f"@pytest.mark.parametrize('prices, amount', {rows})\n"
        return mark + "def test_rows(prices, amount):\n    assert total(prices) == amount\n"

    old = {CART: OLD[CART] + table([([], 0)])}
    new = {CART: table([([], 0), ([100, 250], 350)])}
    rows = [f"{CART}::test_rows[a]", f"{CART}::test_rows[b]"]
    assert counterparts(matcher_of(old, new, [TOTAL, rows[0]], rows), TOTAL) == rows


def test_values_may_move_into_a_fixture():
    fixture = "@pytest.fixture\ndef amount():\n    return total([100, 250])\n"
    new = {
        CART: "def test_sum(amount):\n    assert amount == 350\n",
        "tests/conftest.py": fixture,
    }
    moved = f"{CART}::test_sum"
    assert counterparts(matcher_of(OLD, new, [TOTAL], [moved]), TOTAL) == [moved]


def test_a_counterpart_may_call_the_source_by_its_new_name():
    new = {CART: function("test_sum", CHECK.replace("total", "amount"))}
    moved = f"{CART}::test_sum"
    assert counterparts(matcher_of(OLD, new, [TOTAL], [moved]), TOTAL) == []
    matcher = matcher_of(OLD, new, [TOTAL], [moved], {"total": "amount"})
    assert counterparts(matcher, TOTAL) == [moved]


def test_a_lookalike_stands_for_one_test_only_and_asking_why_does_not_use_it_up():
    second = f"{CART}::test_more"
    lookalike = f"{CART}::test_sum"
    old = {CART: OLD[CART] + function("test_more", "assert total([1, 2]) == 3")}
    new = {CART: function("test_sum", "assert total([7, 8]) == 15")}
    matcher = matcher_of(old, new, [TOTAL, second], [lookalike])
    assert matcher.why(result(second)) == "a new test resembles it"
    assert counterparts(matcher, TOTAL) == [lookalike]
    assert counterparts(matcher, second) == []
    assert matcher.why(result(second)) == NO_COUNTERPART


def rows_matcher(old_rows, new_rows):
    base = [f"{TOTAL}[{row}]" for row in old_rows]
    gate = [f"{TOTAL}[{row}]" for row in new_rows]
    return matcher_of(OLD, {CART: OLD[CART] + "# edited\n"}, base, gate)


def test_a_row_may_be_respelled():
    matcher = rows_matcher(["a", "b"], ["a", "c"])
    assert counterparts(matcher, f"{TOTAL}[a]") == [f"{TOTAL}[a]"]
    assert counterparts(matcher, f"{TOTAL}[b]") == [f"{TOTAL}[c]"]
    assert matcher.is_new(result(f"{TOTAL}[c]"))
    assert not matcher.is_new(result(f"{TOTAL}[a]"))


def test_a_dropped_row_has_no_counterpart():
    matcher = rows_matcher(["a", "b", "c"], ["a", "d"])
    assert counterparts(matcher, f"{TOTAL}[b]") == []
    assert matcher.why(result(f"{TOTAL}[b]")) == "the gate still runs it, but with fewer rows"


@pytest.mark.parametrize(
    "name, steps, why",
    [
        ("adds up price", "Then it is 4", "a new test is its namesake"),
        ("totals", "Then it is 3", "a new test has its first lines"),
        ("totals", "Then it is 4", "its code is unknown, and it has no namesake"),
    ],
)
def test_a_test_whose_code_cannot_be_read_is_matched_by_name_or_first_lines(name, steps, why):
    file = "tests/cart.feature"
    old = {file: "Scenario: adds up prices\n  Then it is 3\n"}
    new = {file: f"Scenario: {name}\n  {steps}\n"}
    gone = f"{file}::adds up prices"
    matcher = matcher_of(old, new, [gone], [f"{file}::{name}"])
    assert matcher.why(result(gone)) == why
    assert bool(counterparts(matcher, gone)) is why.startswith("a new test")


def test_a_test_in_an_unchanged_file_is_not_new_while_the_bases_tests_there_are_unknown():
    same = {OTHER: function("test_sum", CHECK)}
    twin = f"{OTHER}::test_sum"
    matcher = matcher_of(OLD | same, same, [TOTAL], [twin])
    assert not matcher.is_new(result(twin))
    assert counterparts(matcher, TOTAL) == []


def test_an_inherited_test_is_found_where_it_is_defined():
    shared = "tests/shared.py"
    old = {
        CART: "from shared import Checks\n\nclass TestCart(Checks):\n    pass\n",
        shared: f"class Checks:\n    def test_total(self):\n        {CHECK}\n",
    }
    roles = roles_of(old, old | {shared: "class Checks:\n    pass\n"}, report())
    inherited = result(f"{CART}::TestCart::test_total")
    path, definition = whereabouts(inherited, roles, old=True)
    assert (path, definition.assertions) == (shared, (CHECK,))
    assert whereabouts(inherited, roles, old=False) == (CART, None)
