"""toprope on a real pseudo-terminal, as a person meets it."""

import os
import pty
import subprocess
import sys
import time
from contextlib import suppress

from tests.repository import Done


def on_terminal(repo, *args, answer="", **variables):
    ours, theirs = pty.openpty()
    argv, env = (
        [sys.executable, "-m", "toprope", *args],
        os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables,
    )
    with subprocess.Popen(
        argv, cwd=repo.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other side is closed
            while chunk := os.read(ours, 4096):
                shown += chunk
                if shown.endswith(b"[y/N] "):
                    os.write(ours, f"{answer}\n".encode())
        os.close(ours)
    return Done(process.returncode, shown.decode().replace("\r\n", "\n"), "")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
