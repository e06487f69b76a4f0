import os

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
