"""A real git repository for a test to edit, and toprope's command line pointed at it."""

import io
import json
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from toprope import cli
from toprope.workflows.workspace import Workspace

EXIT_CODES = {"ready": 0, "not_ready": 1, "blocked": 2, "needs_human": 3}


def policy(command="true", rest="", rungs=()):
    """A policy with one required gate, `tests`. `rest` continues that gate's table."""
    head = f'required_gates = ["tests"]\njudgment_rungs = {json.dumps(list(rungs))}\n'
    gate = f"[gates.local.tests]\ncommand = {json.dumps(command)}\n"
    return {"verification.toml": f"{head}{gate}{textwrap.dedent(rest)}\n"}


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Answer(dict):
    """A verdict's JSON."""

    @property
    def outcome(self):
        return self["verdict"]

    @property
    def codes(self):
        return {reason["code"] for reason in self["reasons"]}

    @property
    def notices(self):
        return {notice["code"] for notice in self["notices"]}

    def reason(self, code):
        (found,) = (reason for reason in self["reasons"] if reason["code"] == code)
        return found

    def row(self, name):
        (found,) = (row for row in self["rows"] if row["name"] == name)
        return found


class Repo:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", "--template=")

    def begin(self, files, branch="work"):
        """Commit `files` on main, and move to a branch for the work."""
        for name, text in files.items():
            self.write(name, text)
        self.base = self.commit("base")
        if branch != "main":
            self.git("switch", "-qc", branch)
        return self

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        )

    def append(self, name, text):
        with (self.root / name).open("a") as file:
            file.write("\n" + textwrap.dedent(text))

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.root, capture_output=True, text=True, check=True
        ).stdout.strip()

    def commit(self, message="work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def run(self, *args):
        """Run a command in this process, which is much quicker than starting one."""
        out, err = io.StringIO(), io.StringIO()
        with chdir(self.root), redirect_stdout(out), redirect_stderr(err):
            try:
                code = cli.run([str(arg) for arg in args])
            except SystemExit as stop:
                code = stop.code
        return Done(code, out.getvalue(), err.getvalue())

    def spawn(self, *args, stdin=""):
        """Run a command as a process of its own."""
        argv = [sys.executable, "-m", "toprope", *map(str, args)]
        done = subprocess.run(
            argv, cwd=self.root, input=stdin, capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def verify(self, *args):
        return self._answer("verify", *args)

    def status(self, *args):
        return self._answer("status", *args)

    def workspace(self):
        return Workspace(self.root)

    def _answer(self, *args):
        done = self.run(*args, "--json")
        assert done.out, done.err
        answer = Answer(done.json)
        assert done.code == EXIT_CODES[answer.outcome]
        return answer
