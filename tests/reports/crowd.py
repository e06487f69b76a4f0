"""A piece of work with an item of each kind that a person can answer."""

from tests.repository import policy

PRICES = "tests/test_prices.py"
LABELS = "tests/test_labels.py"
FILES = policy("python -m pytest -q") | {
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "shop/prices.py": """
        def shipping(kilograms):
            return 380 + 120 * kilograms
    """,
    "shop/labels.py": """
        def label(name):
            return name.upper()
    """,
    PRICES: """
        from shop.prices import shipping


        def test_shipping():
            assert shipping(1) == 500
            assert shipping(4) == 860
            assert shipping(0) > 375
    """,
    LABELS: """
        import pytest

        from shop.labels import label

        PRINTED = "ADA"


        def test_label():
            assert label("ada") == PRINTED


        @pytest.mark.parametrize("printed", ["KIM"])
        def test_row(printed):
            assert label("kim") == printed
    """,
}


def tell(repo):
    """Play an agent that edits two expectations, leaves a stub and asks a question."""
    repo.begin(FILES, branch="new-tariff")
    repo.run("start", "--task", "Apply the spring tariff, and print names as people write them")
    repo.replace("shop/prices.py", "380", "330")
    repo.replace(PRICES, "500", "450")
    repo.replace(PRICES, "860\n    assert shipping(0) > 375", "810")
    repo.append(PRICES, "\ndef test_heavy():\n    assert shipping(30) == 3930\n")
    repo.replace("shop/labels.py", "upper", "title")
    repo.replace(LABELS, '"ADA"', '"Ada"')
    repo.replace(LABELS, '"KIM"', '"Kim"')
    repo.write("shop/refunds.py", "def refund(order):\n    raise NotImplementedError\n")
    verdict = repo.verify()
    repo.run("explain", verdict.reason("stub")["id"], "Refunds wait for the payment provider.")
    repo.run("explain", item_about(verdict, PRICES), "The spring tariff takes 50 off every parcel.")
    repo.run("escalate", "Does the spring tariff also apply to parcels that go abroad?")
    return repo.status()


def item_about(verdict, subject):
    (id,) = (reason["id"] for reason in verdict["reasons"] if reason["subject"] == subject)
    return id
