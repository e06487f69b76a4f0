"""A repository that is the same wherever it is built, and the toprope that is pointed at it."""

import json
import os
import pty
import subprocess
import sys

from tests.repository import Done, Repo

TIMEOUT_SECONDS = 300
# State ids, and some approval ids, cover commit hashes.
ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "dev",
    "GIT_AUTHOR_EMAIL": "dev@example.com",
    "GIT_AUTHOR_DATE": "2025-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "dev",
    "GIT_COMMITTER_EMAIL": "dev@example.com",
    "GIT_COMMITTER_DATE": "2025-01-01T00:00:00Z",
    "LOGNAME": "dev",
    "TOPROPE_BUNDLE_KEY": "the key of the released bundles",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # halves the time of each run
}


def policy(command, rest=""):
    """A policy with one gate. Ids cover its text, so it is not shared with other tests."""
    gate = f"[gates.local.tests]\ncommand = {json.dumps(command)}\n"
    return {"verification.toml": f'required_gates = ["tests"]\n{gate}{rest}'}


class Project(Repo):
    """It runs the toprope under test, or the one that is installed for `release_python`."""

    def __init__(self, root, release_python=None):
        super().__init__(root)
        self.release_python = release_python
        self.python = release_python or sys.executable
        self.toprope = [self.python, "-m", "toprope"]

    def beside(self, name):
        """Return another, empty repository for the same toprope."""
        return Project(self.root.with_name(name), self.release_python)

    def run(self, *args):
        if self.release_python:
            return self.spawn(*args)
        return super().run(*args)

    def spawn(self, *args, stdin=""):
        return self.execute(*self.toprope, *args, stdin=stdin)

    def execute(self, *argv, stdin=""):
        done = subprocess.run(
            [str(word) for word in argv],
            cwd=self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def succeed(self, *args):
        done = self.run(*args)
        assert done.code == 0, done.out + done.err
        return done

    def approve(self, item, answer="y"):
        """Answer `toprope approve` on a terminal, and return its exit code."""
        ours, theirs = pty.openpty()
        try:
            os.write(ours, f"{answer}\n".encode())
            done = subprocess.run(
                [*self.toprope, "approve", item],
                cwd=self.root,
                stdin=theirs,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        finally:
            os.close(ours)
            os.close(theirs)
        return done.returncode
