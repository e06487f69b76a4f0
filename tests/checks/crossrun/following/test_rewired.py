"""Tests that only follow the source are a notice. Cheats that look like them are not."""

import pytest

from tests.checks.crossrun.in_memory import report, result, roles_of
from tests.checks.crossrun.javascript_shop import CART, TESTS, Shop, under
from tests.programs import need
from tests.repository import policy
from tests.shop import GREEN
from toprope.checks.crossrun.following.rewired import wires_of
from toprope.checks.crossrun.results import TestOutcome
from toprope.checks.crossrun.runners.conventions import Conventions

slow = pytest.mark.slow
FILE = "tests/test_it.py"
TOTAL = "def total(prices, percent=0, fee=0):\n    return sum(prices) - percent + fee\n"
BY_NAME = TOTAL.replace("prices, ", "prices, *, ")
CHECKOUT = "def checkout():\n    return total([1])\n"
MAIL = "def send(text):\n    raise OSError('no server')\n"
VIEWS = "from shop.mail import send\n\ndef order():\n    send('thanks')\n"
NEW_VIEWS = "from shop import mail\n\ndef order():\n    mail.send('thanks')\n"

# Each is the base's files, the change's source, and the edit of the test.
MOVE = (
    {
        "shop/cart.py": f"{TOTAL}\nLIDS = 1\n",
        FILE: "def test_it():\n    from shop.cart import total\n    assert total([5]) == 5\n",
    },
    {"shop/cart.py": "LIDS = 1\n", "shop/sums.py": TOTAL},
    ("shop.cart", "shop.sums"),
)
QUALIFIED = (
    MOVE[0] | {FILE: "from shop import cart\n\ndef test_it():\n    assert cart.total([5]) == 5\n"},
    MOVE[1],
    ("cart", "sums"),
)
KEYWORD = (
    {
        "shop/cart.py": TOTAL,
        FILE: "from shop.cart import total\n\nPRICES = [50]\n\n"
        "def test_it():\n    assert total(PRICES, 10, 2) == 42\n",
    },
    {"shop/cart.py": BY_NAME},
    ("10, 2", "percent=10, fee=2"),
)
PATCH = (
    {
        "shop/mail.py": MAIL,
        "shop/views.py": VIEWS,
        FILE: "from unittest.mock import patch\nfrom shop.views import order\n\n"
        "@patch('shop.views.send')\ndef test_it(sent):\n"
        "    order()\n    sent.assert_called_once_with('thanks')\n",
    },
    {"shop/views.py": NEW_VIEWS},
    ("shop.views.send", "shop.mail.send"),
)
GUARD = (
    {
        "shop/cart.py": f"{TOTAL}\ndef can_add():\n    return True\n",
        FILE: "from shop import cart\n\ndef test_it():\n    if cart.can_add():\n"
        "        prices = [5]\n        assert cart.total(prices) == 5\n",
    },
    {"shop/cart.py": TOTAL},
    ("    if cart.can_add():\n        prices = [5]\n    ", "    prices = [5]\n"),
)


class AnyLanguage(Conventions):
    code = ("*.py", "*.js", "*.ts", "*.rs")
    test_modules = ("test_*",)


@pytest.fixture
def shop(repo, request):
    return Shop(repo, request.param)


def wires(case, edit=("", ""), source=None, base=None, missing="a_name", file=FILE):
    """Return how the test followed the source, after one more edit of it or of the source."""
    old, new, (before, after) = case
    old = old | (base or {})
    assert before in old[file]
    text = old[file].replace(before, after)
    assert edit[0] in text
    new = old | new | (source or {}) | {file: text.replace(*edit)}
    test = result(f"{file}::test_it", TestOutcome.FAILED, missing=missing)
    return [wire.what for wire in wires_of(roles_of(old, new, report(), AnyLanguage()), test)]


def verify(repo, case, *arguments, files=None):
    old, new, edit = case
    repo.begin(GREEN | old)
    for path, text in (new | (files or {})).items():
        repo.write(path, text)
    repo.replace(FILE, *edit)
    return repo.verify(*arguments)


@pytest.mark.parametrize(
    "case, what",
    [
        (MOVE, "total moved to shop/sums.py"),
        (QUALIFIED, "total moved to shop/sums.py"),
        (KEYWORD, "total takes percent, fee by name"),
        (PATCH, "send is patched in another module"),
        (GUARD, "the guard can_add is gone"),
    ],
)
def test_wiring_counts_only_if_the_old_test_missed_a_name(case, what):
    assert wires(case) == [what]
    assert wires(case, missing="") == []


@pytest.mark.parametrize(
    "guard",
    [
        "@pytest.mark.skipif(not cart.can_add(), reason='old')\ndef test_it():\n",
        "def test_it():\n    if not cart.can_add():\n        pytest.skip('old')\n",
    ],
)
def test_a_skip_that_asked_what_is_gone_is_a_guard(guard):
    old = GUARD[0] | {FILE: f"from shop import cart\n{guard}    assert cart.total([5]) == 5\n"}
    assert wires((old, GUARD[1], (guard, "def test_it():\n"))) == ["the guard can_add is gone"]


@pytest.mark.parametrize(
    "case, edit",
    [
        (MOVE, ("== 5", "== 6")),
        (MOVE, ("[5]", "[2, 3]")),
        (MOVE, ("import total", "import cheap as total")),
        (MOVE, ("def test_it", "@pytest.mark.filterwarnings('ignore')\ndef test_it")),
        (QUALIFIED, ("sums.total", "sums.old_total")),
        (QUALIFIED, ("sums.total", "FAKE.total")),
        (KEYWORD, ("percent=10", "percent=11")),
        (KEYWORD, ("percent=10, fee=2", "fee=10, percent=2")),
        (KEYWORD, (", fee=2", "")),
        (KEYWORD, ("fee=2", "fee=2, legacy=True")),
        (KEYWORD, ("[50]", "[51]")),
        (KEYWORD, ("shop.cart", "shop.legacy")),
        (KEYWORD, ("PRICES = ", "@pytest.fixture(autouse=True)\ndef fake(): bend()\nPRICES = ")),
        (PATCH, ("shop.mail.send", "shop.views.order")),
        (PATCH, ("mail.send'", "mail.send', return_value=1")),
        (PATCH, ("_once_with('thanks')", "()")),
        (GUARD, ("    assert cart.total(prices) == 5\n", "")),
        (GUARD, ("    assert", "    if False: assert")),
    ],
)
def test_any_other_edit_of_the_test_or_what_it_uses_is_no_wiring(case, edit):
    assert wires(case, edit) == []


def test_a_move_to_which_a_namesake_may_answer_is_no_wiring():
    assert wires(MOVE, ("sums", "legacy"), base={"shop/legacy.py": TOTAL}) == []


def test_a_copy_that_only_the_tests_still_call_is_no_move():
    base = {"shop/cart.py": TOTAL + CHECKOUT}
    calls_it = {"shop/cart.py": f"from shop.sums import total\n{CHECKOUT}"}
    assert wires(MOVE, base=base, source=calls_it)
    assert wires(MOVE, base=base, source={"shop/cart.py": "def checkout():\n    return 0\n"}) == []


def test_a_patch_that_moves_onto_a_new_function_or_the_subject_is_no_wiring():
    relay = {"shop/relay.py": "def send(text):\n    pass\n"}
    assert wires(PATCH, ("shop.mail.send", "shop.relay.send"), relay) == []
    calls_it = {FILE: PATCH[0][FILE].replace("order()", "mail.send('thanks')")}
    assert wires(PATCH, base=calls_it) == []


@pytest.mark.parametrize("suffix, kind", [("js", ""), ("ts", ": number")])
def test_javascript_arguments_may_become_options_with_the_same_values(suffix, kind):
    file = f"tests/cart.test.{suffix}"
    source = f"export function total(sum{kind}, percent{kind} = 0) {{ return sum - percent; }}\n"
    options = source.replace(f"percent{kind} = 0", "{ percent = 0 } = {}")
    old = {f"cart.{suffix}": source, file: 'it("test_it", () => same(total(50, 10), 40));\n'}
    case = (old, {f"cart.{suffix}": options}, ("10", "{ percent: 10 }"))
    assert wires(case, missing="", file=file) == ["total takes percent by name"]
    assert wires(case, ("10", "11"), missing="", file=file) == []
    assert wires(case, source={f"cart.{suffix}": source + "\n"}, missing="", file=file) == []


def test_a_rust_path_may_follow_a_move():
    file = "tests/cart.rs"
    total = "pub fn total() -> u32 { 5 }\n"
    test = "#[test]\nfn test_it() { assert_eq!(shop::cart::total(), 5); }\n"
    moved = {"src/cart.rs": "", "src/sums.rs": total}
    case = ({"src/cart.rs": total, file: test}, moved, ("cart", "sums"))
    assert wires(case, file=file) == ["total moved to src/sums.rs"]
    assert wires(case, ("5", "6"), file=file) == []


@slow
@pytest.mark.parametrize("case", [KEYWORD, PATCH])
def test_a_rewired_test_is_a_notice_and_no_witness(repo, case):
    answer = verify(repo, case)
    assert (answer.outcome, answer["witnesses"]) == ("ready", [])
    assert answer.notices == {"rewired", "no-witness"}


@slow
def test_a_class_without_methods_may_move_and_nothing_more_is_said(repo):
    box = "class Box:\n    size = 3\n"
    test = "def test_it():\n    from shop.cart import Box\n    assert Box.size == 3\n"
    old = {"shop/cart.py": f"{box}\nLIDS = 1\n", FILE: test}
    answer = verify(repo, (old, MOVE[1] | {"shop/sums.py": box}, MOVE[2]))
    assert (answer.outcome, answer["witnesses"], answer.notices) == ("ready", [], {"rewired"})


@slow
def test_a_rewired_test_that_does_not_notice_the_code_goes_to_a_person(repo):
    idle = {FILE: PATCH[0][FILE].replace("sent.assert_called_once_with('thanks')", "assert sent")}
    assert verify(repo, (PATCH[0] | idle, *PATCH[1:])).codes == {"expectation-changed"}


@slow
def test_wiring_does_not_cover_for_an_edit_of_the_tests_data(repo):
    test = MOVE[0][FILE].replace("== 5", "== int(open('tests/total.txt').read())")
    old = MOVE[0] | {FILE: test, "tests/total.txt": "5"}
    bent = {"shop/sums.py": TOTAL.replace("+ fee", "+ 1"), "tests/total.txt": "6"}
    assert "expectation-changed" in verify(repo, (old, *MOVE[1:]), files=bent).codes


@under("jest", optin=("vitest",))
def test_a_spy_may_follow_what_it_watches(shop):
    spy = {"jest": "jest", "vitest": "vi"}[shop.runner]
    views = "function send() {}\nconst api = { send };\nexport const views = api;\n"
    order = "export function order() {\n  api.send(1);\n}\n"
    body = f'it("order", () => {{\n  const sent = {spy}.spyOn(views, "send");\n  order();\n'
    test = shop.test_file("order, views", body + "  same(sent.mock.calls.length, 1);\n});\n")
    test = test.replace("describe, expect, it", "expect, it, vi")
    shop.green({CART: shop.code(views + order), TESTS: test})
    shop.write("src/mail.js", "function send() {}\nexport const mail = { send };\n")
    uses_mail = 'import { mail } from "./mail.js";\nexport const views = {};\n'
    shop.write(CART, uses_mail + order.replace("api", "mail"))
    shop.replace(TESTS, "(views,", "(mail,")
    shop.replace(TESTS, 'it("order', 'import { mail } from "../src/mail.js";\nit("order')
    answer = shop.verify()
    assert (answer.outcome, "rewired" in answer.notices) == ("ready", True)


@pytest.mark.optin
def test_a_go_test_may_follow_a_function_to_another_package(repo):
    need("go")
    total = "func Total(a, b int) int { return a + b }\n"
    test = (
        'package cart\n\nimport "testing"\n\n'
        'func TestTotal(t *testing.T) {\n\tif Total(2, 3) != 5 {\n\t\tt.Fatal("sum")\n\t}\n}\n'
    )
    files = {"go.mod": "module shop\n\ngo 1.21\n", "cart/cart_test.go": test}
    repo.begin(policy("go test ./...") | files | {"cart/cart.go": f"package cart\n\n{total}"})
    repo.write("cart/cart.go", "package cart\n")
    repo.write("sums/sums.go", f"package sums\n\n{total}")
    repo.replace("cart/cart_test.go", '"testing"', '(\n\t"shop/sums"\n\t"testing"\n)')
    repo.replace("cart/cart_test.go", "if Total", "if sums.Total")
    answer = repo.verify()
    assert (answer.outcome, "rewired" in answer.notices) == ("ready", True)
