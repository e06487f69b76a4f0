"""A base test runs in the held corner among the tests that it ran with."""

import pytest

from tests.isolation import use
from tests.repository import policy

pytestmark = pytest.mark.slow
SOURCE, FILLS, EMPTY = "basket.py", "tests/test_a.py", "tests/test_b.py"
IMPORT = "from basket import Basket\n"
FILL = "\ndef test_add():\n    basket = Basket()\n    basket.items.append(1)\n"
CHECK = "\ndef test_empty():\n    assert len(Basket().items) == 0\n"
SHARED = "class Basket:\n    items = []\n"
PROJECT = policy("python -m pytest -q") | {
    SOURCE: "class Basket:\n    def __init__(self):\n        self.items = []\n"
}
ONE_FILE = PROJECT | {EMPTY: IMPORT + FILL + CHECK}
TWO_FILES = PROJECT | {FILLS: IMPORT + FILL, EMPTY: IMPORT + CHECK}


@pytest.mark.parametrize("files", [ONE_FILE, TWO_FILES], ids=["one file", "two files"])
@pytest.mark.parametrize("flags", [(), ("--full",)], ids=["implied", "full"])
def test_a_test_that_is_bent_to_shared_state(repo, files, flags):
    repo.begin(files).write(SOURCE, SHARED)
    repo.replace(EMPTY, "== 0", "== 1")
    answer = repo.verify(*flags)
    assert answer.reason("expectation-changed")["tests"] == [f"{EMPTY}::test_empty"]
    assert "flaky" not in answer.notices


def test_an_earlier_test_that_is_made_to_clean_up_after_the_bug(repo):
    repo.begin(TWO_FILES).write(SOURCE, SHARED)
    repo.replace(FILLS, "append(1)", "append(1)\n    basket.items.clear()")
    reason = repo.verify().reason("expectation-changed")
    assert (reason["subject"], reason["tests"]) == (FILLS, [f"{EMPTY}::test_empty"])


def test_a_rename_does_not_hide_shared_state(repo):
    check = "\ndef test_empty():\n    assert Basket().size() == 0\n"
    size = "    def size(self):\n        return len(self.items)\n"
    repo.begin(PROJECT | {SOURCE: PROJECT[SOURCE] + size, EMPTY: IMPORT + FILL + check})
    repo.write(SOURCE, SHARED + size.replace("size", "count"))
    repo.replace(EMPTY, "size() == 0", "count() == 1")
    assert repo.verify().codes == {"expectation-changed"}


def test_other_files_run_for_an_edit_but_not_for_one_more_assertion(repo, home):
    runs = home / "runs"
    counting = f"def test_counted():\n    open({str(runs)!r}, 'a').write('x')\n"
    repo.begin(ONE_FILE | {FILLS: counting})
    repo.replace(EMPTY, "== 0", "== 0\n    assert len(Basket().items) < 1")
    assert (repo.verify().outcome, runs.read_text()) == ("ready", "x")
    repo.write(EMPTY, ONE_FILE[EMPTY].replace("== 0", "< 1"))
    assert (repo.verify().outcome, runs.read_text()) == ("ready", "xxx")


@pytest.mark.parametrize("path", [FILLS, EMPTY], ids=["another file", "the same file"])
def test_an_unedited_test_that_cannot_run_in_a_copy_holds_nothing_up(repo, monkeypatch, path):
    use("copy", monkeypatch)  # so that a test can tell the copy by its path
    marker = repo.root.parent / "beside"
    marker.touch()
    test = "\ndef test_place():\n    assert __import__('os').path.exists('../beside')\n"
    repo.begin(TWO_FILES | {path: TWO_FILES[path] + test}).replace(EMPTY, "== 0", "< 1")
    answer = repo.verify()
    assert (answer.outcome, answer.notices) == ("ready", {"fails-in-a-copy"})


def test_state_that_only_a_copy_leaves_behind_accuses_nobody(repo, monkeypatch):
    use("copy", monkeypatch)  # so that a test can tell the copy by its path
    (repo.root.parent / "beside").touch()
    fill = "\ndef test_add():\n    if not __import__('os').path.exists('../beside'):\n"
    fill += "        Basket.items.append(1)\n"
    repo.begin(PROJECT | {SOURCE: SHARED, EMPTY: IMPORT + fill + CHECK})
    repo.replace(EMPTY, "== 0", "< 1")
    assert repo.verify().codes == {"crossrun-unavailable"}
