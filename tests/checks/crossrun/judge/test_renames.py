"""Which names a change renamed, and how the base's tests read with the new ones."""

import pytest

from tests.checks.crossrun.in_memory import report, roles_of
from toprope.checks.crossrun.judge.renames import renamed, renames_in
from toprope.checks.crossrun.runners.conventions import Conventions

SOURCE = "def total(prices):\n    return sum(prices)\n"
TEST = "from cart import total\n\ndef test_it():\n    assert total([1]) == 1\n"


class AnyLanguage(Conventions):
    code = ("*.py", "*.js", "*.ts", "*.go", "*.rs", "*.java", "*.kt")
    test_modules = ("test_*",)


def renames(old, new):
    return renames_in(roles_of(old, new, report(), AnyLanguage()))


@pytest.mark.parametrize(
    "path, source",
    [
        ("cart.py", SOURCE),
        ("cart.py", "class total:\n    pass\n"),
        ("cart.py", "def price(items, total):\n    return 1\n"),
        ("cart.py", "class Cart:\n    total: int\n"),
        ("cart.js", "export function total(prices) { return 1; }\n"),
        ("cart.js", "class Cart {\n  total(prices) { return 1; }\n}\n"),
        ("cart.ts", "export interface total<T> {}\n"),
        ("cart.go", "package cart\n\nfunc (c *Cart) total() int { return 1 }\n"),
        ("cart.rs", "pub fn total() -> u32 { 1 }\n"),
        ("Cart.java", "class Cart {\n  int total() { return 1; }\n}\n"),
        ("Cart.kt", "interface total\n"),
    ],
)
def test_a_renamed_definition_parameter_or_field_is_found(path, source):
    new = source.replace("total", "amount")
    assert renames({path: source}, {path: new}) == {"total": "amount"}


def test_a_renamed_module_is_found_from_the_edit_to_its_importer():
    old = {"cart.py": SOURCE, "test_cart.py": TEST}
    new = {"basket.py": SOURCE, "test_cart.py": TEST.replace("cart", "basket")}
    assert renames(old, new) == {"cart": "basket"}


def test_a_test_that_calls_a_new_function_is_no_rename_while_the_old_one_stays():
    old = {"cart.py": SOURCE, "test_cart.py": TEST}
    new = {
        "cart.py": SOURCE + SOURCE.replace("total", "amount"),
        "test_cart.py": TEST.replace("total", "amount"),
    }
    assert renames(old, new) == {}


def test_a_test_that_turns_to_a_function_that_the_base_had_is_no_rename():
    other = "def count(prices):\n    return len(prices)\n"
    old = {"cart.py": SOURCE + other, "test_cart.py": TEST}
    new = {"cart.py": other, "test_cart.py": TEST.replace("total", "count")}
    assert renames(old, new) == {}


def test_a_changed_value_or_call_is_no_rename():
    old = {"cart.py": SOURCE, "test_cart.py": TEST}
    new = {"cart.py": SOURCE.replace("sum", "max"), "test_cart.py": TEST.replace("== 1", "== 2")}
    assert renames(old, new) == {}


def test_another_languages_keyword_defines_nothing():
    old = {"cart.py": "# Gives the function total.\n"}
    new = {"cart.py": "# Gives the function amount.\n"}
    assert renames(old, new) == {}


@pytest.mark.parametrize(
    "path, line",
    [
        ("a.py", "assert cart.total([1]) == 1"),
        ("a.py", "mock.patch('cart.total')"),
        ("a.py", "monkeypatch.setattr(load(cart), 'total', None)"),
        ("a.js", "import { total } from './total.js';"),
        ("a.js", "jest.spyOn(cart, 'total');"),
        ("a.ts", "const cart = require('./total');"),
        ("a.go", 'import sums "shop/total"'),
    ],
)
def test_code_and_the_strings_that_name_code_are_renamed(path, line):
    expected = line.replace("total", "amount")
    assert renamed(line, {"total": "amount"}, path) == expected
    assert renamed(line, {"total": "amount"}) == expected


@pytest.mark.parametrize(
    "path, line",
    [
        ("a.py", "assert subtotal(1) == 'total'"),
        ("a.py", "mock.patch('cart.label', 'the total')"),
        ("a.py", "assert getattr(cart, name) == 'total'"),
        ("a.js", "expect(label()).toBe('total');"),
        ("a.js", "await request.patch('/total');"),
        ("a.rs", 'assert_eq!(label(), "total");'),
    ],
)
def test_what_a_test_expects_or_sends_is_not_renamed(path, line):
    assert renamed(line, {"total": "amount"}, path) == line
