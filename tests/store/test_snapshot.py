import os
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.repository import Repo, policy
from toprope.store import stamps
from toprope.store.folder import Store
from toprope.store.snapshot import take_snapshot
from toprope.system.git import Git

FILES = {"a.txt": "one", "lib/b.txt": "two", ".gitignore": "*.log"}


def look(repo, *outputs, cached=True):
    return take_snapshot(
        Git(repo.root), outputs, Store(repo.root / ".verification") if cached else None
    )


def settled(repo):
    """A snapshot whose hashes the next one may reuse: those of files just written are not kept."""
    time.sleep(0.04)
    return look(repo)


def same_size_and_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_for(path, make):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    make(path)


CHANGES = {
    "same size and mtime": lambda r: same_size_and_time(r.root / "a.txt", "eno"),
    "mode": lambda r: (
        r.git("config", "core.fileMode", "false"),
        os.chmod(r.root / "a.txt", 0o755),
    ),
    "deletion": lambda r: (r.root / "a.txt").unlink(),
    "rename": lambda r: r.git("mv", "a.txt", "c.txt"),
    "empty untracked file": lambda r: r.write("lib/new", ""),
    "name that is not UTF-8": lambda r: r.write(os.fsdecode(b"caf\xe9\n"), ""),
    "link with the same text": lambda r: swap_for(
        r.root / "a.txt", lambda path: path.symlink_to("one")
    ),
    "file to folder": lambda r: swap_for(r.root / "a.txt", os.mkdir),
    "file to pipe": lambda r: swap_for(r.root / "a.txt", os.mkfifo),
    "folder to file": lambda r: swap_for(r.root / "lib", lambda path: path.touch()),
    "assume-unchanged": lambda r: (
        r.git("update-index", "--assume-unchanged", "a.txt"),
        r.write("a.txt", "x"),
    ),
    "skip-worktree": lambda r: (
        r.git("update-index", "--skip-worktree", "a.txt"),
        r.write("a.txt", "x"),
    ),
    "tracked but ignored": lambda r: (r.write(".git/info/exclude", "a.txt"), r.write("a.txt", "x")),
    "filter that hides it": lambda r: (
        r.write(".git/info/attributes", "a.txt filter=hide"),
        r.git("config", "filter.hide.clean", "printf one"),
        r.write("a.txt", "x"),
    ),
    "new HEAD": lambda r: r.commit(),
}
NO_CHANGES = {
    "touch": lambda r: os.utime(r.root / "a.txt", (1, 1)),
    "mtime in the far future": lambda r: os.utime(r.root / "a.txt", (1e10, 1e10)),
    "edit undone": lambda r: (r.write("a.txt", "x"), look(r), r.write("a.txt", "one")),
    "ignored file": lambda r: r.write("lib/run.log", "x"),
    "runner caches": lambda r: [
        r.write(n, "x") for n in ("lib/__pycache__/b.pyc", ".pytest_cache/v", ".coverage")
    ],
    "unstaging": lambda r: r.git("rm", "-q", "--cached", "a.txt"),
    "another agent's worktree": lambda r: r.git("worktree", "add", "-q", ".claude/worktrees/other"),
}


@pytest.mark.parametrize("name", CHANGES | NO_CHANGES)
def test_the_state_changes_with_the_repository_and_with_nothing_else(repo, name):
    before = settled(repo.begin(FILES))
    (CHANGES | NO_CHANGES)[name](repo)
    assert (look(repo).id != before.id) == (name in CHANGES)


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_clean_tree_has_the_entries_of_its_commit(repo, object_format):
    shutil.rmtree(repo.root / ".git")
    repo.git("init", "-q", "-b", "main", f"--object-format={object_format}")
    look(repo)
    repo.write("large", b"x" * 3_000_000)
    (repo.root / "link").symlink_to("nowhere")
    settled(repo)
    repo.begin(FILES)
    assert look(repo).entries == Git(repo.root).tree("HEAD")


def test_only_what_was_written_is_read_again(repo, monkeypatch):
    settled(repo.begin(FILES))
    read, examine = [], stamps.examine
    monkeypatch.setattr(
        stamps,
        "examine",
        lambda root, path, *more: read.append(path) or examine(root, path, *more),
    )
    look(repo)
    repo.write("a.txt", "edited")
    repo.write("added", "")
    look(repo)
    assert read == ["a.txt", "added"]


def test_an_edited_cache_is_not_believed(repo):
    before = settled(repo.begin(FILES))
    repo.write("a.txt", "edited")
    after = settled(repo)
    (cache,) = (repo.root / ".verification/cache").glob("snapshot-*")
    cache.write_bytes(cache.read_bytes().replace(after.content.encode(), before.content.encode()))
    assert look(repo).id == after.id


def test_outputs_are_out_only_while_untracked_and_the_policy_never_is(repo):
    repo.begin(FILES).write("report.txt", "")
    repo.write("verification.toml", "")
    assert set(look(repo, "*.txt", "*.toml").paths) == {*FILES, "verification.toml"}
    assert "report.txt" in look(repo).paths


def test_a_submodule_counts_with_its_commit_and_its_edits(repo, tmp_path):
    inner = Repo(tmp_path / "inner").begin({"c.txt": "three"}, "main")
    repo.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "vendor"
    )
    clean = settled(repo.begin(policy()))
    assert clean.entries == Git(repo.root).tree("HEAD")
    repo.write("vendor/c.txt", "four")
    edited = look(repo)
    assert edited.touched_since(clean) == ["vendor/c.txt"]
    repo.git("-C", "vendor", "commit", "-qam", "edit")
    assert len({clean.id, edited.id, look(repo).id}) == 3
    swap_for(repo.root / "vendor", os.mkdir)  # as in a clone that did not fetch it
    assert look(repo).id == clean.id


STEP = st.tuples(
    st.sampled_from(["a.txt", "c", "d"]), st.sampled_from(["one", "eno", "", "link", "gone", "755"])
)


@settings(max_examples=12)
@given(steps=st.lists(STEP, min_size=2, max_size=6))
def test_two_trees_have_one_state_exactly_if_they_are_the_same(tmp_path_factory, steps):
    repo = Repo(tmp_path_factory.mktemp("tree")).begin({"a.txt": "one"})
    tree, seen = {"a.txt": "one"}, {}
    for name, what in steps:
        tree[name] = what
        make = {
            "link": lambda p: p.symlink_to("one"),
            "gone": lambda p: None,
            "755": lambda p: p.touch(0o755),
        }
        swap_for(repo.root / name, make.get(what, lambda path, text=what: path.write_text(text)))
        key = frozenset(item for item in tree.items() if item[1] != "gone")
        assert seen.setdefault(key, state := look(repo).id) == state
    assert len(set(seen.values())) == len(seen)
    assert state == look(repo, cached=False).id
