"""What a module of measures is given, and what it gives back."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PYTHON = (sys.executable, "-c", "pass")
TOPROPE = str(Path(sys.executable).with_name("toprope"))
# A process inherits its parent's peak resident size, so each is started by a tiny launcher.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - began
figures = os.waitstatus_to_exitcode(status), seconds, used.ru_utime + used.ru_stime, used.ru_maxrss
print(*figures, file=open(sys.argv[1], "w"), flush=True)
"""


@dataclass(frozen=True)
class Ratio:
    what: str
    measured: float
    against: str
    reference: float
    limit: float | None = None  # must not be exceeded
    aim: float | None = None
    unit: str = "ms"

    @property
    def missed(self):
        return self.limit is not None and self.measured / self.reference > self.limit

    def __str__(self):
        bounds = ", ".join(
            f"{name} {value:g}"
            for name, value in (("limit", self.limit), ("aim", self.aim))
            if value
        )
        figures = (
            f"{self.measured:,.0f} {self.unit} / {self.reference:,.0f} {self.unit} ({self.against})"
        )
        verdict = "  MISSED" if self.missed else ""
        if bounds:
            figures += f" [{bounds}]"
        return f"{self.measured / self.reference:6.2f}  {self.what}: {figures}{verdict}"


@dataclass(frozen=True)
class Call:
    """A command to measure.

    `before` prepares each run and is not timed. Any exit code but `exit_code` stops the benchmark.
    """

    argv: Sequence[str]
    cwd: Path
    stdin: str = ""
    exit_code: int = 0
    before: Callable[[], object] | None = None


@dataclass(frozen=True)
class Cost:
    ms: float
    megabytes: float  # the peak resident size of the largest process


class Bench:
    def __init__(self, folder, rounds, cpu):
        self.folder, self.rounds, self._cpu = folder, rounds, cpu
        (home := folder / "home").mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = dev\nemail = dev@example.com\n[gc]\nauto = 0\n"
        )
        self.env = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("GIT", "XDG_", "PYTHON", "TOPROPE_"))
        }
        self.env |= {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def repository(self, name, files):
        """Make a repository with `files` (path to text) on main, and check out a branch `work`."""
        root = self.folder / name
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        for arguments in ("init -q -b main", "add -A", "commit -qm base", "switch -qc work"):
            self.once(Call(["git", *arguments.split()], root))
        return root

    def once(self, call):
        if call.before:
            call.before()
        figures = self.folder / "figures"
        launched = [sys.executable, "-ISc", _LAUNCHER, figures, *call.argv]
        done = subprocess.run(
            launched, cwd=call.cwd, env=self.env, input=call.stdin.encode(), capture_output=True
        )
        exit_code, wall, cpu, resident = (
            map(float, figures.read_text().split()) if not done.returncode else [-1] * 4
        )
        if exit_code != call.exit_code:
            command = " ".join(map(str, call.argv))
            output = (done.stdout + done.stderr).decode()
            sys.exit(f"{command} exited with {exit_code:g}:\n{output}")
        return Cost(
            (cpu if self._cpu else wall) * 1000,
            resident / (1 << 20 if sys.platform == "darwin" else 1 << 10),
        )

    def medians(self, *calls, rounds=None):
        """Return the median cost of each call.

        The calls take turns, so that a slow moment weighs on all of them.
        """
        for call in calls:
            self.once(call)  # to warm up
        taken = []
        for _ in range(rounds or self.rounds):
            taken.append([self.once(call) for call in calls])
        return [
            Cost(
                statistics.median(cost.ms for cost in costs),
                statistics.median(cost.megabytes for cost in costs),
            )
            for costs in zip(*taken, strict=True)
        ]
