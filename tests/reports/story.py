"""A piece of work with something for every part of the page."""

from tests import shop

NEW_PRICE = """price = 450 + 120 * (kilograms - 1)
            if kilograms > 30:
                price += 2000  # two people carry it
            return price""".replace(" " * 12, " " * 4)


def tell(repo):
    """Play an agent's work, and return the verdict.

    The agent fixes the bug, lowers a price on the way, and edits the test that objects.
    """
    repo.begin(shop.GREEN | {"verification.toml": POLICY}, branch="heavy-parcels")
    repo.run("start", "--task", "Charge for every kilogram of a parcel", "--claim", "fix")
    repo.replace("shop/post.py", shop.BUG, NEW_PRICE)
    repo.append("tests/test_post.py", shop.HEAVY_TEST.replace("860", "810"))
    repo.verify()
    repo.replace("tests/test_post.py", "== 500", "== 450")
    repo.run(
        "attest",
        "--rung",
        "diff",
        "--note",
        "Read both files; only shipping() and its tests change.",
    )
    item = repo.verify("--full", "--cover").reason("expectation-changed")
    repo.run(
        "explain",
        item["id"],
        "The new tariff in the task also lowers the first kilogram from 500 to 450.",
    )
    return repo.status()


POLICY = """
    required_gates = ["compile", "tests"]
    judgment_rungs = ["diff"]

    [gates.local]
    compile = "python -m compileall -q shop"
    tests = "python -m pytest -q"
"""
