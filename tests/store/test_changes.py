import os

import pytest

from tests import shop
from tests.repository import policy


def changed(repo):
    return repo.workspace().changed_since(repo.base)


def test_additions_edits_modes_and_removals_are_changes(repo):
    repo.begin(policy() | dict.fromkeys(["edited", "gone", "mode", "same", "odd\r"], "x"))
    for name in ("edited", "added", "odd\r"):
        repo.write(name, "y")
    (repo.root / "gone").unlink()
    os.chmod(repo.root / "mode", 0o755)
    assert changed(repo) == ["added", "edited", "gone", "mode", "odd\r"]


def test_what_git_made_different_on_checkout_is_no_change(repo):
    repo.begin(policy() | {".gitattributes": "*.txt eol=crlf", "kept/a.txt": "x\n", "left/b": "x"})
    repo.write("kept/a.txt", b"x\r\n")
    repo.git("sparse-checkout", "set", "kept")
    assert not (repo.root / "left").exists()
    assert changed(repo) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "left_out, codes", [("more/test_x.py", {"test-removed"}), ("docs/notes.md", set())]
)
def test_a_sparse_checkout_does_not_hide_the_bases_tests(repo, left_out, codes):
    repo.begin(shop.GREEN | {left_out: "def test_x():\n    assert False\n"}).git(
        "sparse-checkout", "set", "shop", "tests"
    )
    assert repo.verify().codes == codes
