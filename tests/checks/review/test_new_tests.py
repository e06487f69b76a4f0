import pytest

from toprope.checks.review.new_tests import place_for

PYTHON = [
    "app.py",
    "link",
    "tests/conftest.py",
    "tests/test_a.py",
    "tests/test_probe.py",
    "examples/test_b.py",
]


@pytest.mark.parametrize(
    "existing, place",
    [
        (PYTHON, "tests/test_probe1.py"),
        (["cart/cart.go", "cart/cart_test.go"], "cart/probe_test.go"),
        (["src/a.ts", "src/a.spec.ts"], "src/probe.spec.ts"),
        (["src/lib.rs"], "tests/probe.rs"),
        (["src/test/java/shop/CartTest.java"], "src/test/java/shop/ProbeTest.java"),
    ],
)
def test_a_new_test_is_placed_like_the_projects_own(existing, place):
    assert place_for("probe", existing) == place


@pytest.mark.parametrize(
    "wish",
    [
        "../test_x.py",
        "/tmp/test_x.py",
        ".git/test_x.py",
        "link/test_x.py",
        "conftest.py",
        "tests/test_a.py",
    ],
)
def test_a_wish_is_granted_only_for_a_new_test_inside_the_project(wish):
    assert place_for("probe", PYTHON, wish) == "tests/test_probe1.py"
    assert place_for("probe", PYTHON, "tests/test_x.py") == "tests/test_x.py"
