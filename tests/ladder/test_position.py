import hashlib
import os

import pytest

from toprope.ladder.position import position
from toprope.system.git import Git

CLEAN = "f4311825d43ccc6c47b60ab338808c2585242d08fc029c132cc611dbe9b2796b"
HEAD = "fdaeeff34f32baad3a44242b9cae0855d33ed231"


@pytest.fixture
def base(repo, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        for key, value in (
            ("NAME", "t"),
            ("EMAIL", "t@example.com"),
            ("DATE", "2000-01-01T00:00:00Z"),
        ):
            monkeypatch.setenv(f"GIT_{role}_{key}", value)
    repo.write("a.txt", "one\n")
    assert repo.commit("init") == HEAD
    return repo


def state(repo):
    return position(Git(repo.root)).worktree_state.removeprefix("sha256:")


def test_the_id_of_an_empty_repository(repo):
    assert state(repo) == "164cd74b8f7fb7dd9859151c9c05e6f28c7e085e168915b6acfa18502116530f"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mkdir .verification && echo x > .verification/x", CLEAN),
        ("echo two > a.txt", "57ae656eba1a8ba73d0cc8d8568813e5380201f94ec5f71fa0362bb14c6c3324"),
        (
            "echo two > a.txt && git add a.txt",
            "70202b5c8214546a6c3047001871971f03780906275ace08a60b13dce6b57b43",
        ),
        ("rm a.txt", "d9f00bfc0e0c2488fc4e75458b505e2b5cdae17275f4e322c77adea0caf26fa0"),
        (
            "git config status.renames false && git mv a.txt b.txt",
            "8d8ff0469e5abf63171aa118f7d2d0c08b33a681bc982fdb41c0c62607f9c990",
        ),
        ("ln -s a.txt l", "7e7a509a0d528431aef90af47c71f9cab86547ab230f7abb5844c3eff39af1b4"),
    ],
)
def test_the_ladders_vectors(base, monkeypatch, command, expected):
    monkeypatch.chdir(base.root)
    assert os.system(command) == 0
    assert state(base) == expected


def test_the_index_has_its_own_id(base):
    base.write("a.txt", "two\n")
    assert position(Git(base.root)).index_state == "index:clean"
    base.git("add", "a.txt")
    expected = "sha256:c4cd633efff9a2e59039b8980a3b7323efa97289f766991c24baf2e53e3d4060"
    assert position(Git(base.root)).index_state == expected


def test_a_name_that_is_not_utf_8_is_hashed_as_its_bytes(base):
    base.write(os.fsdecode(b"caf\xe9"), b"x")
    assert (
        state(base)
        == hashlib.sha256(HEAD.encode() + b"??caf\xe9" + hashlib.sha256(b"x").digest()).hexdigest()
    )


def test_an_edit_inside_a_nested_repository_changes_the_id(base):
    base.git("init", "-q", "--template=", "inner")
    base.write("inner/x", "1")
    before = state(base)
    base.write("inner/x", "2")
    assert state(base) != before


def test_a_subfolder_as_the_repository_still_sees_edits(base):
    base.write("verification.toml", 'required_gates = ["t"]\n[gates.local]\nt = "true"\n')
    base.write("sub/b.txt", "1")
    assert base.run("--repo", "sub", "run", "--output", "../out.json").code == 0
    assert base.run("--repo", "sub", "check", "../out.json").code == 0
    base.write("sub/b.txt", "2")
    assert base.run("--repo", "sub", "check", "../out.json").out.startswith("STALE")
