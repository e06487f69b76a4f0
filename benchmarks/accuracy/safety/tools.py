"""The three ways to ask whether a state's tests pass, each from a recorded green state."""

import json
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

_TOPROPE = shlex.quote(str(Path(sys.executable).with_name("toprope")))
_NO_TESTS_RAN = 5  # pytest's exit code


@dataclass(frozen=True)
class Result:
    passed: bool
    share: float = 1  # of the tests, that ran
    note: str = ""


class Suite:
    """The whole suite, up to its first failure."""

    name = "suite"

    def __init__(self, project, states):
        self._project = project
        self._states = states
        self._is_checked = False

    def result(self, fault):
        if not self._is_checked:
            _require_green(self._project, self.name, self._run(self._states[-1]))
            self._is_checked = True
        return self._run(fault.edits)

    def _run(self, edits):
        self._project.put(edits)
        done = self._project.run(f"{self._project.command} {self._project.fail_fast}")
        return Result(done.returncode == 0, note=_end_of(done))


class Selector:
    """A tool that runs some of the tests, by what it keeps in the folder `store`."""

    name: str
    store: str

    def __init__(self, project, states):
        self._project = project
        self._states = states
        self._recorded = 0  # how many of the states
        self._total = 0  # how many tests the first run had

    def result(self, fault):
        while self._recorded <= fault.turns:
            self._record(self._recorded)
            self._recorded += 1
        return self._run_after(fault.turns, fault.edits)

    def _record(self, turn):
        _require_green(self._project, self.name, self._run_after(turn - 1, self._states[turn]))
        shutil.rmtree(self._saved(turn), ignore_errors=True)
        shutil.copytree(self._project.root / self.store, self._saved(turn))

    def _run_after(self, turn, edits):
        """Run on these edits, with the store as it was after a turn. Turn -1 has none."""
        self._project.put(edits)
        store = self._project.root / self.store
        shutil.rmtree(store, ignore_errors=True)
        if turn >= 0:
            shutil.copytree(self._saved(turn), store)
        return self._run()

    def _saved(self, turn):
        return self._project.folder / f"{self.name}-after-{turn}"

    def _run(self):
        raise NotImplementedError


class Testmon(Selector):
    name = "testmon"
    store = ".testmon"

    def _run(self):
        (self._project.root / self.store).mkdir(exist_ok=True)
        variable = f"TESTMON_DATAFILE={self.store}/data"
        done = self._project.run(f"env {variable} {self._project.command} --testmon")
        summary = done.stdout.strip().rpartition("\n")[2]
        ran = sum(map(int, re.findall(r"(\d+) (?:passed|failed|skipped|xfailed)", summary)))
        self._total = self._total or ran
        share = min(1, ran / max(1, self._total))
        return Result(done.returncode in (0, _NO_TESTS_RAN), share, _end_of(done))


class Toprope(Selector):
    """The incremental gate. Every test that it does not carry over counts as run."""

    name = "toprope"
    store = ".verification"

    def _run(self):
        done = self._project.run(f"{_TOPROPE} verify --json")
        rows = json.loads(done.stdout or "{}").get("rows")
        if not rows:
            sys.exit(f"{self._project.name}: toprope gave no result:\n{done.stdout}{done.stderr}")
        (row,) = [row for row in rows if row["name"] == "tests"]
        ran = row.get("ran") or 0
        carried = row.get("carried") or 0
        self._total = self._total or ran
        share = 1 - carried / max(1, self._total, ran + carried)
        return Result(row["status"] == "PASS", share, json.dumps(row))


def _require_green(project, tool, result):
    if not result.passed:
        sys.exit(f"{project.name}: {tool} fails without a fault:\n{result.note}")


def _end_of(done):
    return (done.stdout + done.stderr)[-600:]
