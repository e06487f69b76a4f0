"""What the cross-run asks of a test runner."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from toprope.checks.crossrun.incremental.observation import Observation
from toprope.checks.crossrun.results import Report, Selection
from toprope.checks.crossrun.runners.conventions import Conventions
from toprope.core.policy.model import Gate
from toprope.shell.invocation import Invocation
from toprope.system.isolation.sandbox import Sandbox, run_shell_in
from toprope.system.process import Finished, restoring_loader_variables
from toprope.values import dataclass, replace


@dataclass(frozen=True)
class Launch:
    """One run of a command that starts the runner: the gate, or a corner in a copy."""

    gate: Gate
    calls: tuple[Invocation, ...]  # where the command starts this runner
    command: str  # for `bash -c`, from `root`
    env: Mapping[str, str]
    root: Path  # as the command sees it: under an overlay, a copy has the work tree's path
    work_tree: Path
    own_files: Path  # where this process finds the files that are the run's own; see `on_disk`
    reports: Path  # an empty folder for this run
    lasting: Path  # a folder that all runs in one copy share, for build caches
    in_corner: bool = False  # then go on after a failure, and write to nothing that is borrowed
    selection: Selection | None = None
    rewritten: tuple[str, ...] = ()  # files of tests whose imports were made optional
    cover: tuple[str, ...] = ()  # files whose lines are to be measured, into `reports`/*.lcov
    sandbox: Sandbox | None = None  # every run in a copy has one
    # Set for an incremental gate: see what each test needs, and leave out these units.
    carried: frozenset[str] | None = None

    @property
    def in_copy(self) -> bool:
        return self.sandbox is not None

    def run(self, timeout: float) -> Finished:
        return run_shell_in(self.sandbox, self.command, self.root, timeout, self.env)

    def on_disk(self, path: Path) -> Path:
        """Return where this process can read the file that the command sees at `path`."""
        path = Path(os.path.normpath(path))
        if path.is_relative_to(self.root):
            own = self.own_files / path.relative_to(self.root)
            if os.path.lexists(own):
                return own
        return path

    def setting(self, **variables: str) -> "Launch":
        """Return this launch with more environment variables."""
        return replace(self, env={**self.env, **variables})

    def shimming(self, program: str, script: str) -> "Launch":
        """Have `program` run a shell script wherever it is found by PATH.

        Within the script, PATH leads to the real program.
        """
        folder = self.reports / f"shim-{program}"
        folder.mkdir()
        without_shim = f"grep -vxF {shlex.quote(str(folder))}"
        set_path = f'PATH=$(printf %s "$PATH" | tr : "\\n" | {without_shim} | paste -sd: -)'
        restore = restoring_loader_variables(self.env)
        (folder / program).write_text(f"#!/bin/sh\n{restore}{set_path}\n{script}\n")
        (folder / program).chmod(0o755)
        return self.setting(PATH=f"{folder}{os.pathsep}{self.env.get('PATH', os.defpath)}")


class Runner(Conventions):
    """How to get a result for each test from one runner."""

    follows_links = True  # it resolves a linked file's neighbours from the link's target
    # Its corners may have the work tree's own path. False if a daemon outside may do their work.
    runs_in_place = True
    keeps_builds = False  # its corners keep builds in the store, from one verification to the next
    measures_coverage = False  # it honours `Launch.cover`
    is_incremental = False  # it honours `Launch.carried`, and can `observe`
    is_incremental_in_corners = False  # it does so under an overlay too

    def instrument(self, launch: Launch) -> Launch:
        """Make the run report each test. In the work tree, change nothing else about the gate."""
        raise NotImplementedError

    def arguments_for(self, path: str) -> tuple[str, ...]:
        """Return what to add to a command line that names other tests, so that a file's run too."""
        return ()

    def collect(self, launch: Launch, finished: Finished) -> Report:
        """Return what the run reported, or `Report()` if the runner was never seen to start."""
        raise NotImplementedError

    def observe(self, launch: Launch) -> Observation | None:
        """Return what the tests of an incremental gate needed; None if that was not seen whole."""
        return None


def events_in(file: Path) -> Iterator[dict[str, Any]]:
    """Yield the events that a plugin wrote, one JSON object a line, up to a broken one.

    A killed run leaves half a line at the end. After a full disk the next event may follow it, and
    what was lost may be a failure, so the run must not be seen to end.
    """
    with file.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if not line.endswith("}\n"):
                continue
            try:
                yield json.loads(line)
            except ValueError:
                return
