"""A gate whose runner runs none of its tests proves nothing."""

import pytest

from tests import shop

SKIPPED = "import pytest\n\n\n@pytest.mark.skip\ndef test_database():\n    assert False\n"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "tests, words",
    [
        (SKIPPED, "every test was skipped"),
        (SKIPPED.replace("mark.skip", "mark.xfail"), "every test was skipped or expected to fail"),
    ],
)
def test_a_gate_that_runs_no_test_is_refused(repo, tests, words):
    repo.begin(shop.GREEN | {"tests/test_post.py": tests})
    shop.fix(repo)
    assert repo.verify().reason("no-tests-ran")["message"] == f"the gate exits 0, but {words}"


def test_skipping_every_test_also_names_the_tests_that_ran_on_the_base(repo):
    repo.begin(shop.GREEN)
    repo.append("tests/test_post.py", "pytestmark = pytest.mark.skip\n")
    assert repo.verify().codes == {"no-tests-ran", "test-removed"}


def test_some_skipped_tests_bar_nothing(repo):
    repo.begin(shop.GREEN | {"tests/test_database.py": SKIPPED})
    shop.fix(repo)
    assert repo.verify().outcome == "ready"
