import pytest

from toprope.core.test_paths import TEST_FOLDERS, looks_like_test


@pytest.mark.parametrize(
    "path",
    [
        "test_cart.py",
        "shop/tests.py",
        "shop/conftest.py",
        "testing/helpers.py",
        "cart_test.go",
        "src/cart.spec.ts",
        "spec/cart_spec.rb",
        "shop/src/it/java/CartIT.java",
        "src/integrationTest/java/Carts.java",
        "Shop.Tests/Carts.cs",
        "cart.bats",
    ],
)
def test_tests_and_their_helpers_look_like_tests(path):
    assert looks_like_test(path)


@pytest.mark.parametrize("pattern", TEST_FOLDERS)
def test_whatever_always_goes_with_the_tests_looks_like_one(pattern):
    path = pattern.removeprefix("**").removeprefix("/")
    if "*" in path:
        assert looks_like_test(path.replace("*", "cart"))
    else:
        assert looks_like_test(f"{path}/cart.js")


@pytest.mark.parametrize(
    "path",
    [
        "shop/latest.py",
        "shop/testing.py",
        "shop/openapi_spec.py",
        "shop/specs/cart.py",
        "src/contest/testimonials.js",
        "locales/it/cart.js",
        "src/main/java/shop/spec/CartTest.java",
    ],
)
def test_source_with_a_similar_name_does_not(path):
    assert not looks_like_test(path)
