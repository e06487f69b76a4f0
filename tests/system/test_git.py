import os
import shutil

import pytest

from tests.repository import policy
from toprope.system import git
from toprope.system.errors import Refusal
from toprope.system.git import Git


def test_files_are_read_from_a_commit_through_links(repo):
    repo.write("a b/\u00e9", b"\0one\n")
    (repo.root / "link").symlink_to("a b/\u00e9")
    (repo.root / "out").symlink_to("../nowhere")
    commit = repo.commit()
    names = ["link", "out", "a b", "missing 12", "a b/\u00e9"]
    assert Git(repo.root).blobs([f"{commit}:{name}" for name in names]) == [
        b"\0one\n",
        None,
        None,
        None,
        b"\0one\n",
    ]


@pytest.mark.parametrize("length", [40, 64])
@pytest.mark.parametrize("bare", [False, True])
def test_a_scratch_repository_can_commit_in_the_object_format_asked_for(tmp_path, length, bare):
    folder = tmp_path / "scratch"
    folder.mkdir()
    git = Git.create(folder, like="0" * length, bare=bare)
    commit = git.text("commit-tree", "-m", "first", git.text("mktree"))
    assert len(commit) == length
    assert (folder / "objects").is_dir() == bare
    assert not list(folder.rglob("hooks"))


def test_inherited_git_variables_reach_neither_toprope_nor_a_gate(repo, tmp_path, monkeypatch):
    repo.begin(policy("git rev-parse HEAD"))
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert repo.verify().outcome == "ready"


def test_nothing_is_written_in_the_git_folder(repo):
    repo.begin(policy() | {"a": "1"}).write("a", "2")
    before = {path: path.stat().st_ctime_ns for path in (repo.root / ".git").rglob("*")}
    repo.run("start")
    repo.verify()
    assert {path: path.stat().st_ctime_ns for path in (repo.root / ".git").rglob("*")} == before


@pytest.mark.parametrize(
    "folder, said",
    [("..", "not in a git repository"), ("gone", "not a folder"), (".git", "work tree")],
)
def test_no_repository_is_one_clear_reason(repo, folder, said):
    assert said in repo.verify("-C", folder).reason("no-repository")["message"]


def test_a_damaged_index_is_a_verdict_too(repo):
    repo.begin(policy()).write(".git/index", "rubbish")
    assert "index" in repo.status().reason("no-repository")["message"]


def test_git_that_is_missing_or_too_old_is_named(repo, tmp_path, monkeypatch):
    repo.begin(policy())
    real = shutil.which("git")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install git" in repo.verify().reason("no-repository")["next"]
    # An old rev-parse repeats a flag that it does not know.
    (tmp_path / "git").write_text(f"""#!/bin/sh
        case "$*" in
            *--version) echo git version 2.17.1;;
            *--show-object-format) {real} rev-parse --show-toplevel; echo --show-object-format;;
            *) exec {real} "$@";;
        esac""")
    os.chmod(tmp_path / "git", 0o755)
    assert repo.verify().reason("no-repository")["message"] == "git version 2.17.1 is too old"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("through", ["pairs", "file"])
def test_of_the_inherited_settings_only_safe_directory_counts(repo, monkeypatch, tmp_path, through):
    repo.begin(policy())
    os.chown(repo.root, 12345, 12345)
    monkeypatch.setattr(git, "_safe_directories", {})
    with pytest.raises(Refusal, match="dubious ownership"):
        Git.around(repo.root)
    (tmp_path / "config").write_text("[safe]\ndirectory = *\n[core]\nexcludesFile = all\n")
    given = {
        "pairs": {"COUNT": "1", "KEY_0": "include.path", "VALUE_0": str(tmp_path / "config")},
        "file": {"GLOBAL": str(tmp_path / "config")},
    }
    for name, value in given[through].items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert Git.around(repo.root).maybe("config", "core.excludesFile") is None
    assert repo.verify().outcome == "ready"
