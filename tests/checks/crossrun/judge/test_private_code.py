"""A test that goes together with private code is a notice only if it tested nothing else."""

import pytest

from tests.checks.crossrun.compiled import flagged
from tests.checks.crossrun.javascript_shop import CART, Shop
from tests.checks.crossrun.runners import test_cargo as cargo
from tests.checks.crossrun.runners import test_go as go
from tests.programs import need
from tests.shop import GREEN

pytestmark = pytest.mark.slow
FEES = "RATE = 10\n\ndef total(cents):\n    return cents // RATE\n"


def assert_only_these_are_removed(answer, public, private):
    assert flagged(answer) == dict.fromkeys(public, "test-removed")
    (notice,) = (each for each in answer["notices"] if each["code"] == "private-tests-removed")
    assert sorted(notice["tests"]) == sorted(private)


def test_python(repo):
    public = {
        "dotted": "assert fees.total(300) == 30",
        "bare": "assert total(300) == 30",
        "stored": "got = total(300)\n    assert got == 30",
        "aliased": "assert charge(300) == 30",
        "constant": "assert fees.RATE == 10",
        "unchanged": "assert post.shipping(1) == 500",
        "helper": "check(300, 30)",
        "public_and_gone": "assert fees.tip() == 2",
    }
    private = {
        "alone": "assert fees._reset() == 0",
        "variable": "shipping = fees._reset()\n    assert shipping == 0",
    }
    text = "from shop import fees, post\nfrom shop.fees import total, total as charge\n\n"
    text += "def check(cents, fee):\n    assert total(cents) == fee\n"
    for name, body in public.items():
        text += f"\ndef test_{name}():\n    fees._reset()\n    {body}\n"
    text += "\ndef test_fixture(fee):\n    fees._reset()\n    assert fee == 30\n"
    fixture = (
        "import pytest\nfrom shop import fees\n\n"
        "@pytest.fixture\ndef fee():\n    return fees.total(300)\n"
    )
    own = "from shop import fees\n"
    for name, body in private.items():
        own += f"\ndef test_{name}():\n    {body}\n"
    files = {"tests/test_fees.py": text, "tests/test_reset.py": own, "tests/conftest.py": fixture}
    source = FEES + "\ndef _reset():\n    return 0\n\ndef tip():\n    return 2\n"
    repo.begin(GREEN | files | {"shop/fees.py": source})
    repo.write("shop/fees.py", FEES.replace("10", "100"))
    repo.git("rm", "-q", "tests/test_fees.py", "tests/test_reset.py")
    assert_only_these_are_removed(
        repo.verify(),
        [f"tests/test_fees.py::test_{name}" for name in (*public, "fixture")],
        [f"tests/test_reset.py::test_{name}" for name in private],
    )


def test_a_private_module_goes_with_its_tests(repo):
    test = "from shop._text import pad\n\ndef test_pad():\n    assert pad('a') == ' a'\n"
    source = "def pad(text):\n    return ' ' + text\n"
    repo.begin(GREEN | {"shop/_text.py": source, "tests/test_text.py": test})
    repo.git("rm", "-q", "shop/_text.py", "tests/test_text.py")
    assert_only_these_are_removed(repo.verify(), [], ["tests/test_text.py::test_pad"])


def test_a_test_whose_code_is_unknown_is_not_dismissed(repo):
    test = (
        "from shop import fees\n\n"
        "test_fee = lambda: fees._reset() or 1 / (fees.total(300) == 30) and None\n"
    )
    source = FEES + "\ndef _reset():\n    return 0\n"
    repo.begin(GREEN | {"shop/fees.py": source, "tests/test_fees.py": test})
    repo.write("shop/fees.py", FEES.replace("10", "100"))
    repo.git("rm", "-q", "tests/test_fees.py")
    assert repo.verify().codes == {"test-removed"}


def test_javascript(repo):
    shop = Shop(repo, "node")
    helper = "export function _reset() {\n  return 0;\n}\n"
    tests = """
        it("stored", () => {
          _reset();
          const got = total([1, 2]);
          same(got, 3);
        });
        it("alone", () => {
          const got = _reset();
          same(got, 0);
        });
    """
    shop.green().append(CART, helper)
    repo.write("test/reset.test.js", shop.test_file("_reset, total", tests))
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.git("rm", "-q", "test/reset.test.js")
    shop.replace(CART, helper, "")
    answer = repo.verify()
    (stored,) = flagged(answer)
    assert stored.endswith("stored")
    assert_only_these_are_removed(answer, [stored], [stored.replace("stored", "alone")])


def test_go(repo, monkeypatch):
    need("go")
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    helper = "\nfunc reset() int {\n\treturn 0\n}\n"
    public = go.case("Stored", 2, 512).replace("\tif got", "\treset()\n\tif got")
    private = go.case("Alone", 0, 0).replace("Shipping(0)", "reset()")
    repo.begin(go.module(go.LIGHT, public, private) | {go.POST: go.SOURCE + helper})
    repo.write(go.POST, go.SOURCE.replace("12*", "13*"))
    repo.write(go.TESTS, go.file_of(go.LIGHT))
    answer = repo.verify()
    (stored,) = flagged(answer)
    assert stored.endswith("TestStored")
    assert_only_these_are_removed(answer, [stored], [stored.replace("Stored", "Alone")])


def test_rust(repo):
    need("cargo")
    helper = "fn reset() -> i64 {\n    0\n}\n"
    public = (
        "#[test]\nfn stored() {\n    reset();\n"
        "    let got = shipping(2);\n    assert_eq!(got, 512);\n}\n"
    )
    private = "#[test]\nfn alone() {\n    let got = reset();\n    assert_eq!(got, 0);\n}\n"
    tests = cargo.inline(cargo.LIGHT, public, private)
    repo.begin(cargo.crate() | {cargo.LIB: cargo.SOURCE + helper + tests})
    repo.write(cargo.LIB, cargo.SOURCE.replace("12 *", "13 *") + cargo.inline(cargo.LIGHT))
    assert_only_these_are_removed(repo.verify(), ["tests::stored"], ["tests::alone"])
