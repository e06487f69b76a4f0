"""A real project, installed in a folder of its own, and put into one state after another."""

import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

MOST_CPU_SECONDS = 20  # for each process, since a fault may make a loop endless
POLICY = """required_gates = ["tests"]

[gates.local.tests]
command = {command}
outputs = {outputs}
incremental = true
crossrun = false
"""
IGNORED = "/.venv\n/node_modules\n/.testmon\n__pycache__\n"


@dataclass(frozen=True)
class Project:
    name: str
    folder: Path  # for its repository, and for what the trial keeps about it
    repository: str
    commit: str
    command: str
    fail_fast: str
    source: list[str]
    tests: list[str]
    data: list[str]
    new_test: dict[str, str]  # a path, and a text whose test passes if VALUE is 1
    additions: dict[str, str]  # files that are found without being named in any other
    pip: list[str] = field(default_factory=list)
    npm: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    testmon: bool = False

    @property
    def root(self):
        return self.folder / "repository"

    def install(self, clones):
        """Clone and install the project, unless that is done. `clones` stands in for GitHub."""
        done = self.folder / "installed"
        if done.exists():
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        self.root.mkdir(parents=True)
        origin = f"https://github.com/{self.repository}"
        if clones:
            origin = str(clones.resolve() / self.name)
        self._git("init", "-q", "-b", "main")
        self._git("fetch", "-q", "--depth=1", origin, self.commit)
        self._git("reset", "-q", "--hard", "FETCH_HEAD")
        (self.root / ".git/info").mkdir(exist_ok=True)
        (self.root / ".git/info/exclude").write_text(IGNORED)
        policy = POLICY.format(command=json.dumps(self.command), outputs=json.dumps(self.outputs))
        (self.root / "verification.toml").write_text(policy)
        self._git("add", "verification.toml")
        self._git("-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qmPolicy")
        self._git("switch", "-qc", "work")
        self._install_packages()
        done.touch()

    def _install_packages(self):
        if self.pip:
            self._check(sys.executable, "-m", "venv", ".venv")
            self._check(".venv/bin/python", "-m", "pip", "install", "-q", *self.pip)
        if self.npm:
            # Beside the project, or npm would also install its linters and bundlers.
            self._check("npm", "install", "--prefix", self.folder, "--ignore-scripts", *self.npm)
            (self.folder / "node_modules").rename(self.root / "node_modules")
            for name in ("package.json", "package-lock.json"):
                (self.folder / name).unlink(missing_ok=True)

    @cached_property
    def files(self):
        """The bytes of each committed file, less links."""
        self.put({})
        paths = self._git("ls-files", "-z").split("\0")
        found = {}
        for path in paths:
            file = self.root / path
            if file.is_file() and not file.is_symlink():
                found[path] = file.read_bytes()
        return found

    def put(self, edits):
        """Make the work tree the commit with these edits: each a path's bytes, or None."""
        added = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        changed = self._git("ls-files", "-z", "--modified").split("\0")[:-1]
        for path in [*added, *changed]:
            self._remove(self.root / path)
        self._git("checkout", "-q", ".")
        for path, content in edits.items():
            file = self.root / path
            self._remove(file)
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)

    def _remove(self, file):
        file.unlink(missing_ok=True)
        # Python would not notice an edit of the same size within the same second.
        cache = file.parent / "__pycache__"
        for compiled in cache.glob(f"{file.stem}.*.pyc"):
            compiled.unlink()
        for folder in (cache, file.parent):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()

    def run(self, command):
        """Run a command in the project, with a home of its own."""
        home = self.folder / "home"
        home.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "NO_COLOR": "1"}
        return subprocess.run(
            shlex.split(command),
            cwd=self.root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            preexec_fn=_limit_cpu,
        )

    def _git(self, *arguments):
        return self._check("git", *arguments)

    def _check(self, *argv):
        done = subprocess.run(argv, cwd=self.root, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{self.name}: {shlex.join(map(str, argv))} failed:\n{done.stderr}")
        return done.stdout


def _limit_cpu():
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
