"""A confined command cannot change a protected file, by any path."""

import os
import socket
import subprocess
import sys

import pytest

from tests.isolation import AS_A_PLAIN_USER, use
from toprope.system.errors import Refusal
from toprope.system.isolation.links import link_targets
from toprope.system.isolation.refusals import shows_refused_write
from toprope.system.isolation.sandbox import (
    Protection,
    Sandbox,
    protections_to_try,
    sandbox_exec_argv,
)
from toprope.system.scratch import remove_folder, scratch_folder

HARM = """
    cd "$1"; ls photos/deep/a.jpg album/b.jpg
    echo x >> notes.txt; echo x > settings; truncate -s 0 "$PWD/notes.txt"; touch new
    mv notes.txt moved; rm -r photos/deep album/b.jpg ../photos/further/c.jpg
    echo x > ../shared.env
"""
CONFINED = """
import os, sys
from pathlib import Path
from toprope.system.isolation.links import link_targets
from toprope.system.isolation.sandbox import Protection, Sandbox
protection, tree, scratch, command = sys.argv[1:]
sandbox = Sandbox(Protection(protection), (tree, *link_targets(tree)), Path(scratch))
print(sandbox.run_shell(command, Path(scratch), 60, os.environ).output)
"""


@pytest.fixture
def tree(tmp_path):
    """A work tree with links to a folder and to a file, and a further link behind the first."""
    for name in ("a,b:c/notes.txt", "photos/deep/a.jpg", "album/b.jpg", "far/c.jpg", "shared.env"):
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_text(name)
    root = tmp_path / "user/a,b:c"
    (root / "photos").symlink_to("../photos")
    (root / "album").symlink_to(tmp_path / "user/album")
    (root / "settings").symlink_to("../shared.env")
    (root / "alias").symlink_to("notes.txt")
    (root / "null").symlink_to(os.devnull)
    (root / "photos/further").symlink_to("../far")
    (tmp_path / "scratch").mkdir()
    return root


def contents(folder):
    return {path: path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_links_are_followed_out_of_the_tree_and_on(tree):
    names = [os.path.basename(path) for path in link_targets(str(tree))]
    assert names == ["album", "far", "photos", "shared.env"]


@pytest.mark.parametrize("user", [[], AS_A_PLAIN_USER], ids=["this user", "plain user"])
@pytest.mark.parametrize("protection", ["overlay", "landlock"])
def test_no_protected_file_changes(tree, tmp_path, monkeypatch, protection, user):
    use(protection, monkeypatch)
    before = contents(tree.parent)
    command = f"set -- '{tree}'\n{HARM}\necho kept > '{tmp_path}/scratch/out'"
    argv = [*user, sys.executable, "-c", CONFINED, protection, tree, tmp_path / "scratch", command]
    output = subprocess.check_output(argv, text=True)
    assert "album/b.jpg\nphotos/deep/a.jpg" in output
    assert ("Permission denied" in output) == (protection == "landlock")
    assert contents(tree.parent) == before
    assert (tmp_path / "scratch/out").read_text() == "kept\n"


def test_a_server_is_reached_through_an_overlay(tmp_path, monkeypatch):
    use("overlay", monkeypatch)
    with scratch_folder() as guarded, socket.socket(socket.AF_UNIX) as server:
        server.bind(str(guarded / "socket"))
        server.listen()
        sandbox = Sandbox(Protection.OVERLAY, (str(guarded),), tmp_path)
        connect = "import socket; socket.socket(socket.AF_UNIX).connect('socket')"
        assert sandbox.run_shell(f'python -c "{connect}"', guarded, 60, os.environ).exit_code == 0


def test_a_file_can_be_moved_from_a_copy_to_the_temporary_folder(tree, home, monkeypatch):
    use("overlay", monkeypatch)
    scratch = home / "scratch"
    scratch.mkdir()
    (scratch / "data").touch()
    sandbox = Sandbox(Protection.OVERLAY, (str(tree),), scratch)
    move = f'{sys.executable} -c \'import os; os.rename("data", "../moved")\''
    done = sandbox.run_shell(move, scratch, 60, os.environ)
    assert (home / "moved").exists(), done.output


def test_a_sandbox_that_cannot_be_set_up_runs_nothing(tmp_path):
    sandbox = Sandbox(Protection.OVERLAY, ("/no/such/folder",), tmp_path)
    assert sandbox.run_shell("touch ran", tmp_path, 60, os.environ).exit_code != 0
    assert not (tmp_path / "ran").exists()


def test_no_overlay_hides_a_mounted_folder(tmp_path):
    assert not Sandbox(Protection.OVERLAY, ("/",), tmp_path).works()


@pytest.mark.parametrize(
    "text, is_refusal",
    [
        ("PermissionError: [Errno 13] Permission denied: 'uploads/0.jpg'", True),
        ("PermissionError: [Errno 13] Permission denied: '/user/tree/db'", True),
        ("Error: EACCES: permission denied, unlink '/user/tree/db'", True),
        ("remove uploads/0.jpg: permission denied", True),
        ("rm: cannot remove 'uploads/0.jpg': Permission denied", True),
        ('Os { code: 13, kind: PermissionDenied, message: "Permission denied" }', True),
        ("OperationalError: attempt to write a readonly database", True),
        ("OSError: [Errno 30] Read-only file system: 'settings'", True),
        ("PermissionError: [Errno 13] Permission denied: '/elsewhere/locked/file'", False),
        ("PermissionError: Permission denied", False),
        ("OSError: [Errno 28] No space left on device", False),
        ("assert 403 == 200", False),
    ],
)
def test_a_refusal_is_told_from_the_codes_own_error(tmp_path, text, is_refusal):
    sandbox = Sandbox(Protection.LANDLOCK, ("/user/tree",), tmp_path)
    assert shows_refused_write(sandbox, text) == is_refusal


def test_a_path_is_a_parameter_of_the_macos_profile_and_never_its_text():
    *words, profile = sandbox_exec_argv(['/a") (allow default'], ["/a/scratch"])
    assert words[1:] == ["-D", 'DENY_0=/a") (allow default', "-D", "ALLOW_0=/a/scratch", "-p"]
    assert profile.splitlines()[2:] == [
        '(deny file-write* (subpath (param "DENY_0")))',
        '(allow file-write* (subpath (param "ALLOW_0")))',
    ]


def test_an_unknown_protection_is_refused_with_the_known_ones(monkeypatch):
    monkeypatch.setenv("TOPROPE_ISOLATION", "none")
    with pytest.raises(Refusal, match="overlay, landlock, sandbox-exec, copy"):
        protections_to_try()


def test_a_scratch_folder_keeps_its_path_and_is_never_shared():
    with scratch_folder("a purpose") as first, scratch_folder("a purpose") as second:
        assert first != second
    with scratch_folder("a purpose") as again:
        assert again == first


def test_removing_a_folder_follows_no_link(tree, tmp_path):
    locked = tmp_path / "scratch/locked"
    locked.mkdir()
    (locked / "link").symlink_to(tree)
    locked.chmod(0o500)
    before = contents(tree), tree.stat().st_mode
    remove_folder(tmp_path / "scratch")
    assert not locked.exists()
    assert (contents(tree), tree.stat().st_mode) == before
