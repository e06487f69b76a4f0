"""Turns of a project whose Python is older or newer than toprope's own."""

from pathlib import Path

import pytest

from tests.checks.crossrun.incremental.gate import counts, recorded
from tests.programs import need

pytestmark = pytest.mark.slow

SHOP = {
    "shop/fees.py": "def fee(cents):\n    return cents // 10\n",
    "shop/rates.py": """
        import functools
        import pathlib

        @functools.lru_cache()
        def rate():
            return int(pathlib.Path("rate.txt").read_text())
    """,
    "rate.txt": "19\n",
    "tests/__init__.py": "",
    "tests/test_fees.py": """
        import unittest

        from shop.fees import fee

        class Fees(unittest.TestCase):
            def test_fee(self):
                self.assertEqual(fee(300), 30)
    """,
    "tests/test_rates.py": """
        import unittest

        from shop.rates import rate

        class Rates(unittest.TestCase):
            def test_a_rate_is_positive(self):
                self.assertGreater(rate(), 0)

            def test_the_cached_rate(self):
                self.assertEqual(rate(), 19)
    """,
}
LEAST_FEE = "\n    def test_least(self):\n        self.assertEqual(fee(5), 1)\n"


@pytest.mark.parametrize("runner", ["pytest -q", "unittest"])
@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_a_fix_is_witnessed_and_a_fault_behind_a_cache_is_found(repo, version, runner):
    python = Path(need(f"python-{version}")).resolve().with_name("python")
    recorded(repo, SHOP, f"{python} -m {runner}", crossrun=True)

    repo.replace("shop/fees.py", "cents // 10", "max(cents // 10, 1)")
    with (repo.root / "tests/test_fees.py").open("a") as tests:
        tests.write(LEAST_FEE)
    answer = repo.verify("--claim", "fix")
    assert (answer.outcome, counts(answer)) == ("ready", (2, 2)), answer
    (witness,) = answer["witnesses"]
    assert witness.endswith("test_least")

    repo.write("rate.txt", "7\n")
    assert repo.verify().row("tests")["status"] == "FAIL"

    repo.write("rate.txt", "19\n")
    repo.replace("shop/fees.py", "cents // 10", "cents // 5")
    repo.replace("tests/test_fees.py", "fee(300), 30", "fee(300), 60")
    (changed,) = repo.verify().reason("expectation-changed")["tests"]
    assert changed.endswith("test_fee")
