"""Source that was only respelled has no witnesses, and no note says that it lacks one."""

import pytest

from tests.checks.crossrun.in_memory import report, result, roles_of
from tests.shop import GREEN
from toprope.checks.crossrun.following.same_code import (
    is_only_respelled,
    misses_only_a_new_spelling,
)
from toprope.checks.crossrun.runners.conventions import Conventions

TOTAL = "def total(prices):\n    for price in prices:\n        keep(price)\n    return len('a')\n"
VIEW = "class Page(View):\n    def get(self):\n        return 1\n"
SCRIPT = "export function added(a) {\n  return a + 'b';\n}\n"
OLD = {"cart.py": f"from store import keep\n{TOTAL}", "page.py": VIEW, "cart.js": SCRIPT}
OLD |= {"rates.json": "{}", "cart.go": "package cart\n"}


class AnyLanguage(Conventions):
    code = ("*.py", "*.js", "*.go")
    test_modules = ("test_*",)


def is_same(files):
    return is_only_respelled(roles_of(OLD, OLD | files, report(), AnyLanguage()))


@pytest.mark.parametrize(
    "path, old, new, same",
    [
        ("cart.py", "):\n", '):\n    """Add up."""  # all\n', True),
        ("cart.py", "len('a')", '(len(\n"a",\n))', True),
        ("cart.py", "total", "amount", True),
        ("cart.js", "'b';", '"b" // text', True),
        ("cart.js", "added", "joined", True),
        ("cart.py", "    return", "        return", False),
        ("cart.py", "'a'", "'b'", False),
        ("cart.py", "len", "max", False),
        ("cart.py", "store", "cache", False),
        ("cart.js", "+", "-", False),
        ("cart.go", "package", "//go:build linux\npackage", False),
        ("page.py", "get", "post", False),
        ("rates.json", "{}", "[]", False),
    ],
)
def test_only_comments_layout_and_names_leave_the_code_the_same(path, old, new, same):
    assert is_same({path: OLD[path].replace(old, new)}) is same


def test_code_that_moves_is_the_same_while_it_imports_the_same():
    emptied = {"cart.py": "from sums import total\n"}
    assert is_same(emptied | {"sums.py": OLD["cart.py"]})
    assert not is_same(emptied | {"sums.py": OLD["cart.py"].replace("store", "cache")})
    assert not is_same(emptied | {"sums.py": OLD["cart.py"].replace("len", "max")})


def test_a_test_that_waited_for_new_code_is_a_witness_beside_a_rename():
    tests = "def test_old():\n    assert total([])\ndef test_waits():\n    assert tax(total([]))\n"
    old = {"cart.py": TOTAL, "test_cart.py": tests}
    new = {path: text.replace("total", "amount") for path, text in old.items()}
    new["cart.py"] += "def tax(cents):\n    return 1\n"
    new["test_cart.py"] += "def test_new():\n    assert amount([2]) == 1\n"
    roles = roles_of(old, new, report())
    names = ("test_old", "test_waits", "test_new")
    tests = [result(f"test_cart.py::{name}", missing="cart.amount") for name in names]
    assert [misses_only_a_new_spelling(roles, test) for test in tests] == [True, False, False]


@pytest.mark.slow
def test_a_rename_has_no_witness_and_lacks_none_until_behaviour_changes_too(repo):
    repo.begin(GREEN)
    for path in ("shop/post.py", "tests/test_post.py"):
        repo.replace(path, "shipping", "postage")
    answer = repo.verify()
    assert (answer.outcome, answer["witnesses"], answer.notices) == ("ready", [], {"renamed"})
    repo.replace("shop/post.py", "return 500", "return 500 * kilograms")
    assert repo.verify().notices == {"renamed", "no-witness"}
