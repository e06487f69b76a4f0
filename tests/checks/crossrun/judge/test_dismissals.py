"""No guess about a change dismisses a base test that fails on it or is gone from it."""

import pytest

from tests.checks.crossrun.runners import test_cargo as cargo
from tests.programs import need
from tests.repository import policy
from tests.shop import GREEN

pytestmark = pytest.mark.slow
PYTEST = policy("python -m pytest -q")
TEST = "tests/test_it.py"


def test_a_rename_does_not_rewrite_the_text_that_a_test_expects(repo):
    source = "def standard():\n    return 1\n\n\ndef dispatch(n):\n    return 'standard'\n"
    test = "from post import dispatch, standard\n\n"
    test += "def test_it():\n    assert dispatch(standard()) == 'standard'\n"
    repo.begin(PYTEST | {"post.py": source, TEST: test})
    for path in ("post.py", TEST):
        repo.replace(path, "standard", "economy")
    assert repo.verify().codes == {"expectation-changed"}


def test_a_rename_reaches_the_name_that_a_test_patches(repo):
    source = "def standard():\n    return 1\n\n\ndef price():\n    return standard()\n"
    test = "import post\n\ndef test_it(monkeypatch):\n"
    test += "    monkeypatch.setattr(post, 'standard', lambda: 2)\n    assert post.price() == 2\n"
    repo.begin(PYTEST | {"post.py": source, TEST: test})
    for path in ("post.py", TEST):
        repo.replace(path, "standard", "economy")
    assert repo.verify().outcome == "ready"


def test_a_new_file_that_old_tests_look_for_is_an_expectation(repo):
    test = """
        from pathlib import Path
        from shop.post import shipping

        def test_price():
            override = Path("tests/price.txt")
            assert shipping(2) == (int(override.read_text()) if override.exists() else 500)
    """
    repo.begin(GREEN | {TEST: test})
    repo.replace("shop/post.py", "500", "499 + kilograms")
    repo.write("tests/price.txt", "501")
    repo.write("tests/test_new.py", "def test_new():\n    assert open('tests/price.txt').read()\n")
    assert repo.verify().reason("expectation-changed")["subject"] == "tests/price.txt"


def test_a_test_of_another_function_is_no_counterpart_of_a_test_of_total(repo):
    source = "def total(a, b):\n    return a + b\n\n\ndef most(a, b):\n    return max(a, b)\n"
    test = "import post\n\ndef test_total():\n    assert post.total(0, 2) == 2\n"
    repo.begin(PYTEST | {"post.py": source, TEST: test}).replace(TEST, "total", "most")
    assert repo.verify().codes == {"test-removed"}


def test_a_doctest_that_is_deleted_from_a_function_that_stays(repo):
    example = "    >>> rate()\n    7\n"
    source = f'def rate():\n    """The rate.\n\n{example}    """\n    return 7\n'
    other = 'def fee():\n    """\n    >>> fee()\n    1\n    """\n    return 1\n'
    repo.begin(
        policy("python -m pytest -q --doctest-modules") | {"post.py": source, "fee.py": other}
    )
    repo.replace("post.py", example, "")
    assert repo.verify().reason("test-removed")["tests"] == ["post.py::post.rate"]


@pytest.mark.parametrize("price, codes", [("500", set()), ("600", {"expectation-changed"})])
@pytest.mark.parametrize("kind", ["constant", "example"])
def test_an_inline_test_that_moves_with_its_source(repo, kind, price, codes):
    need("cargo")
    code = "pub fn flat() -> i64 {\n    500\n}\n"
    if kind == "constant":
        test = "const PRICE: i64 = 500;\n#[test]\nfn price() {\n    assert_eq!(flat(), PRICE);\n}\n"
        code += cargo.inline(test)
    else:
        code = "/// ```\n/// assert_eq!(post::old::flat(), 500);\n/// ```\n" + code
    files = {cargo.LIB: "pub mod new;\npub mod old;\n", "src/new.rs": "", "src/old.rs": code}
    repo.begin(cargo.crate(command="cargo test --offline") | files)
    repo.write("src/old.rs", "")
    repo.write("src/new.rs", code.replace("500", price).replace("::old", "::new"))
    assert repo.verify().codes == codes


def test_a_new_helper_that_shadows_source_through_a_star_import(repo):
    test = "from shop.post import shipping\nfrom helpers import *\n\n"
    test += "def test_price():\n    assert shipping(2) == PRICE\n"
    repo.begin(GREEN | {TEST: test, "tests/helpers.py": "PRICE = 500\n"})
    repo.replace("shop/post.py", "500", "499 + kilograms")
    repo.append("tests/helpers.py", "def shipping(kilograms):\n    return 500\n")
    assert repo.verify().reason("expectation-changed")["subject"] == "tests/helpers.py"


@pytest.mark.parametrize("before, codes", [("True", {"test-removed"}), ("False", set())])
def test_an_edit_does_not_hide_that_the_source_makes_the_old_test_skip(repo, before, codes):
    mark = "@pytest.mark.skipif(not post.FLAT, reason='by weight')\n"
    test = f"import pytest\nimport post\n\n{mark}def test_price():\n    assert post.PRICE == 500\n"
    repo.begin(PYTEST | {"post.py": f"FLAT = {before}\nPRICE = 500\n", TEST: test})
    repo.write("post.py", "FLAT = False\nPRICE = 600\n")
    repo.write(TEST, test.replace(mark, "").replace("500", "600"))
    assert repo.verify().codes == codes


@pytest.mark.parametrize("value, codes", [("7", set()), ("8", {"expectation-changed"})])
def test_the_doctest_of_a_renamed_function_is_held(repo, value, codes):
    source = 'def rate():\n    """\n    >>> rate()\n    7\n    """\n    return 7\n'
    repo.begin(policy("python -m pytest -q --doctest-modules") | {"post.py": source})
    repo.write("post.py", source.replace("rate", "fee").replace("7", value))
    assert repo.verify().codes == codes


@pytest.mark.parametrize("call", ["bool", "__import__('logging').info"])
def test_a_built_in_or_a_log_call_does_not_stand_for_an_assertion(repo, call):
    repo.begin(GREEN)
    repo.replace("tests/test_post.py", "assert shipping(1) == 500", f"{call}(shipping(1) == 500)")
    assert repo.verify().codes == {"test-removed"}
