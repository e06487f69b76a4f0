"""Which corners a later turn of the same change repeats."""

import pytest

from tests.checks.crossrun.starts import NOTING, Turn, two_cores  # noqa: F401
from tests.repository import policy
from tests.shop import BUG, FIX, GREEN, fix, fix_with_test

POST = "tests/test_post.py"
WITNESS = f"{POST}::test_heavy_parcel"
TAX = {"shop/tax.py": "def tax(cents):\n    return 0\n", "README.md": "Shop\n"}
TAX_TEST = "from shop.tax import tax\n\ndef test_tax():\n    assert tax(500) == 100\n"

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("two_cores")]


def test_later_turns_repeat_only_what_they_can_affect(repo, home, monkeypatch):
    times = home / "times"
    monkeypatch.setenv("TEST_TIMES", str(times))
    fix_with_test(repo.begin(NOTING | TAX))
    assert Turn(repo).finished == 3

    repo.append("README.md", "Prices are in cents.\n")
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.finished) == ([WITNESS], 1)

    repo.commit()
    repo.git("switch", "-q", "main")
    repo.append("shop/tax.py", "RATE = 20\n")
    repo.write("shop/other.py", "")
    repo.commit()
    repo.git("rebase", "-q", "main", "work")
    turn = Turn(repo)
    assert (turn.verdict["witnesses"], turn.finished) == ([WITNESS], 1)

    times.write_text("")
    repo.replace("shop/tax.py", "return 0", "return cents // 5")
    repo.write("tests/test_tax.py", TAX_TEST)
    assert set(Turn(repo).verdict["witnesses"]) == {WITNESS, "tests/test_tax.py::test_tax"}
    assert times.read_text().count("test_heavy_parcel") == 1
    assert Turn(repo, "--again").finished == 3


# The base's test needs "500" from somewhere. The change takes that check out of it.
WAYS_TO_READ = {
    "prose": ("README.md", "open('README.md').read()"),
    "a program": ("README.md", "__import__('subprocess').getoutput('cat README.md')"),
    "a module": ("shop/rate.py", "str(__import__('importlib').import_module('shop.rate').RATE)"),
    "an ignored file": ("ignored.txt", "open('ignored.txt').read()"),
}


@pytest.mark.parametrize("way", WAYS_TO_READ)
def test_an_old_test_is_run_again_when_what_it_reads_changes(repo, way):
    path, read = WAYS_TO_READ[way]
    check = f"    assert '500' in {read}\n"
    files = {
        ".gitignore": "__pycache__/\nignored.txt\n",
        path: "RATE = 500\n",
        "test_rate.py": f"def test_rate():\n{check}    assert len('a') == 1\n",
    }
    repo.begin(files | policy("python -m pytest -q")).replace("test_rate.py", check, "")
    assert "expectation-changed" not in Turn(repo).codes
    repo.write(path, "RATE = 60\n")
    repo.write("NEWS.md", "")
    assert "expectation-changed" in Turn(repo).codes


@pytest.mark.parametrize(
    "check", ["not find_spec('shop.extra')", "'extra.py' not in os.listdir('shop')"]
)
def test_an_old_test_is_run_again_when_a_module_that_it_looked_for_appears(repo, check):
    head = "import os\nfrom importlib.util import find_spec\n\ndef test_plain():\n"
    test = f"{head}    assert {check}\n    assert os.sep\n"
    repo.begin({"shop/__init__.py": "", "test_plain.py": test} | policy("python -m pytest -q"))
    repo.replace("test_plain.py", f"    assert {check}\n", "")
    assert "expectation-changed" not in Turn(repo).codes
    repo.write("shop/extra.py", "")
    assert "expectation-changed" in Turn(repo).codes


def test_a_failure_on_the_base_is_not_kept_if_the_control_failed_too(repo, home):
    down = str(home / "down")
    test = f"""
        def test_server():
            import os
            assert shipping(1) == 500 and not os.path.exists({down!r})
            if not os.path.exists({str(home / "stable")!r}):
                open({down!r}, "w").close()
    """
    fix(repo.begin(GREEN))
    repo.append(POST, test)
    assert Turn(repo).verdict["witnesses"] == []
    (home / "down").unlink()
    (home / "stable").touch()
    repo.replace("shop/post.py", FIX, f"{BUG} * kilograms")
    assert Turn(repo).verdict["witnesses"] == []
