"""The person and the reviewer see a filtered file as it is checked out."""

from tests.repository import policy
from tests.store.test_checkout import with_filter
from toprope.checks.review.diff import patches
from toprope.workflows.history.diff import diff_of

FILES = {".gitattributes": "a filter=crypt\n", "a": "one\ntwo\n"}


def both_views(repo):
    workspace = repo.workspace()
    tree = workspace.git.tree(repo.base)
    (patch,) = patches(workspace.git, workspace.snapshot, tree, ["a"])
    (file,) = diff_of(workspace, {})
    return patch, file


def test_only_the_edit_of_a_filtered_file_is_shown(repo):
    with_filter(repo).begin(policy() | FILES)
    repo.write("a", "one\nthree\n")
    patch, file = both_views(repo)
    assert patch.lines == ["@@ -1,2 +1,2 @@", " one", "-two", "+three"]
    assert [line.text for line in file.hunks[0]] == ["one", "two", "three"]


def test_a_failing_filter_is_named(repo):
    with_filter(repo, smudge="false").begin(policy() | FILES)
    patch, file = both_views(repo)
    assert not patch.is_shown
    assert "git cannot check out the base's version" in patch.lines[0]
    assert file.note.startswith("git cannot check out the base's version")


def test_a_large_file_behind_a_pointer_is_not_fetched(repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize {10**9}\n"
    repo.begin(policy() | {".gitattributes": "a filter=lfs\n", "a": pointer})
    with_filter(repo, "false", "false", "lfs").write("a", "small")
    patch, file = both_views(repo)
    assert patch.lines == ["[changed, but too large to show]"]
    assert file.note == "too large to show"
