import os
import signal
import subprocess
import sys

import pytest

from toprope.system.files import write_atomically, write_output

WRITER = """
import os, pathlib, signal, sys
from toprope.system.files import write_atomically

{setup}
real = os.{call}
def interrupted(*arguments):
    {interruption}
    return real(*arguments)
os.{call} = interrupted
write_atomically(pathlib.Path(sys.argv[1]), b"theirs")
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
WITHOUT_UNNAMED_FILES = "vars(os).pop('O_TMPFILE', None)"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "settings.json"
    path.write_bytes(b"old")
    return path


def writer(path, call, interruption, setup=""):
    script = WRITER.format(call=call, interruption=interruption, setup=setup)
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", script, path], stdin=pipe, stdout=pipe)


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="it needs files without a name")
def test_a_kill_while_writing_leaves_no_draft(path):
    with writer(path, "fsync", KILL) as killed:
        assert killed.wait() == -signal.SIGKILL
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"old")


@pytest.mark.parametrize("write", [write_atomically, write_output])
@pytest.mark.parametrize("setup", ["", WITHOUT_UNNAMED_FILES])
def test_the_next_write_removes_a_killed_writers_draft_and_nothing_else(path, setup, write):
    with writer(path, "replace", KILL, setup) as killed:
        killed.wait()
    assert len(list(path.parent.glob(".*.draft"))) == 1
    users_own = path.with_name(".settings.json.my.draft")
    users_own.touch()
    write(path, b"new")
    assert (set(path.parent.iterdir()), path.read_bytes()) == ({path, users_own}, b"new")


@pytest.mark.parametrize("setup", ["", WITHOUT_UNNAMED_FILES])
def test_the_draft_of_a_live_writer_is_left_alone(path, setup):
    with writer(path, "replace", "print(flush=True); sys.stdin.read()", setup) as other:
        other.stdout.readline()
        write_atomically(path, b"ours")
    assert (other.returncode, path.read_bytes()) == (0, b"theirs")


def test_a_secret_gets_the_mode_that_was_asked_for(path):
    write_atomically(path, b"key", mode=0o600)
    assert path.stat().st_mode & 0o777 == 0o600
