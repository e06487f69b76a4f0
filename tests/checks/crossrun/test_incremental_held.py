"""Under an incremental gate, the base's whole suite is carried over in the held corner too."""

import pytest

from tests.checks.crossrun.starts import NOTING, Turn, two_cores  # noqa: F401
from tests.isolation import use
from tests.repository import policy
from tests.shop import fix_with_test

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("two_cores")]

SETTINGS = 'incremental = true\n[checks]\ntest-weakened = "off"'  # which would see the mock at once
FILES = policy("python -m pytest -q", SETTINGS) | {
    "shop/tax.py": "def tax(cents):\n    return cents // 5\n",
    "tests/test_tax.py": "from shop import tax\n\ndef test_tax():\n    assert tax.tax(5) == 1\n",
}
HIDING = """
    @pytest.fixture(autouse=True)
    def known_tax(monkeypatch):
        monkeypatch.setattr("shop.tax.tax", lambda cents: 1)
"""


def test_a_later_turn_runs_the_old_tests_of_what_it_edits_even_if_new_harness_hides_that(
    repo, home, monkeypatch
):
    use("overlay", monkeypatch)
    times = home / "times"
    monkeypatch.setenv("TEST_TIMES", str(times))
    repo.begin(NOTING | FILES).append("tests/conftest.py", HIDING)
    assert Turn(repo).codes == set()
    assert times.read_text().count("test_postcode") == 4

    times.write_text("")
    fix_with_test(repo)
    assert Turn(repo).codes == set()
    assert times.read_text().count("test_light_parcel") == 2
    assert "test_tax" not in times.read_text()

    repo.replace("shop/tax.py", "// 5", "// 6")
    assert Turn(repo).codes == {"harness-changed"}
