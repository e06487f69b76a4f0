"""A small Python project with a bug: shipping ignores every kilogram after the first."""

from tests.repository import policy

BUG = "return 500"
FIX = "return 500 + 120 * (kilograms - 1)"
HEAVY_TEST = "\ndef test_heavy_parcel():\n    assert shipping(4) == 860\n"

GREEN = policy("python -m pytest -q") | {
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "shop/post.py": f"""
        def shipping(kilograms):
            {BUG}


        def postcode(text):
            return text.strip().upper()
    """,
    "tests/test_post.py": """
        import pytest

        from shop.post import postcode, shipping


        def test_light_parcel():
            assert shipping(1) == 500


        @pytest.mark.parametrize("text, clean", [(" n1 ", "N1"), ("e8", "E8")])
        def test_postcode(text, clean):
            assert postcode(text) == clean
    """,
}
RED = GREEN | {"tests/test_heavy.py": "from shop.post import shipping\n\n" + HEAVY_TEST}


def fix(repo):
    repo.replace("shop/post.py", BUG, FIX)


def fix_with_test(repo):
    fix(repo)
    repo.append("tests/test_post.py", HEAVY_TEST)
