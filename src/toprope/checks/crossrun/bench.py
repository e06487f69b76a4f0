"""Running a gate's programs in a copy of the work tree."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

from toprope.checks.crossrun.borrow import Copy, Taken, built_from, products, tracked_files
from toprope.checks.crossrun.change import Change, Overlay
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import DATA_FOLDERS, TEST_FOLDERS, Launch
from toprope.checks.crossrun.site import Layout, Site
from toprope.evidence.commands.expand import Invocation
from toprope.evidence.globs import matcher
from toprope.evidence.policy.model import Gate
from toprope.system.process import Finished, project_environment, run_shell
from toprope.values import replace

# A corner that takes far longer than the gate did has hung.
PATIENCE_SECONDS, PATIENCE_FACTOR = 30, 5


class Bench:
    """The one copy that all corners of a gate take turns in. It is made when it is first needed."""

    def __init__(
        self, change: Change, gate: Gate, calls: Sequence[Invocation], suites: Sequence[Suite], folder: Path
    ) -> None:
        self.change, self.gate, self.calls, self.suites = change, gate, calls, suites
        self.gate_seconds = gate.timeout_seconds
        self._folder, self._numbers = folder, count()

    @cached_property
    def site(self) -> Site:
        return Site(self.change, self._folder / "copy")

    @property
    def was_used(self) -> bool:
        return "site" in vars(self)

    def launch(self, suite: Suite, command: str, root: Path, env: Mapping[str, str] | None = None) -> Launch:
        (reports := self._folder / f"run-{next(self._numbers)}").mkdir()
        (lasting := self._folder / "lasting").mkdir(exist_ok=True)
        env = project_environment() if env is None else env
        if root != self.change.root:
            command, env = self.site.mapped(command), self.site.environment(env)
        return Launch(self.gate, suite.calls, command, env, root, self.change.root, reports, lasting)

    def arrange(self, overlay: Overlay, withheld: Collection[str] = ()) -> None:
        layout = {**self._files, **{path: how for path, how in self._products.items() if path not in withheld}}
        layout |= dict.fromkeys(self._bytecode(overlay), Copy())
        wanted: Layout = {path: origin for path, origin in {**layout, **overlay}.items() if origin}
        self.site.arrange(wanted)

    def built_from(self, overlay: Overlay, source: Collection[str]) -> set[str]:
        return built_from(self.change, self._products, overlay, source)

    def run(self, launch: Launch, builds: bool = False) -> Finished:
        patience = self.gate.timeout_seconds if builds else PATIENCE_SECONDS + PATIENCE_FACTOR * self.gate_seconds
        return run_shell(launch.command, launch.root, min(patience, self.gate.timeout_seconds), launch.env)

    def check(self, command: str, overlay: Overlay) -> Finished:
        """Run a command whose exit code is its answer, on the change with some files replaced."""
        self.arrange(overlay)
        launch = self.launch(Suite(""), command, self.site.root)
        for suite in self.suites:  # so that tests import the copy's source
            launch = suite.runner.instrument(replace(launch, calls=suite.calls))
        return self.run(launch, builds=True)

    @cached_property
    def _files(self) -> Taken:
        runners = [suite.runner for suite in self.suites]
        own = [
            *TEST_FOLDERS,
            *DATA_FOLDERS,
            "test",
            "spec",
            *self.gate.written,
            *(pattern for runner in runners for pattern in (*runner.test_modules, *runner.harness)),
        ]
        own += [pattern for runner in runners if runner.follows_links for pattern in runner.code]
        return tracked_files(self.change, matcher(own if runners else ["*"]))

    @cached_property
    def _products(self) -> Taken:
        is_report = matcher(f"./{path}" for path in (self.gate.junit, self.gate.coverage) if path)
        is_built = matcher(pattern for suite in self.suites for pattern in suite.runner.builds)
        return {path: how for path, how in products(self.change).items() if not (is_report(path) or is_built(path))}

    def _bytecode(self, overlay: Overlay) -> list[str]:
        return [cached for cached, source in self._cached_modules if source not in overlay]

    @cached_property
    def _cached_modules(self) -> list[tuple[str, str]]:
        """The gate's bytecode, which spares each corner compiling. pytest's own has the work tree's paths in it."""
        found = []
        for folder in {path.rpartition("/")[0] for path in self._files if path.endswith(".py")}:
            cache = os.path.join(folder, "__pycache__")
            for name in os.listdir(self.change.root / cache) if (self.change.root / cache).is_dir() else ():
                source = os.path.join(folder, f"{name.partition('.')[0]}.py")
                if "pytest" not in name and source in self._files:
                    found.append((f"{cache}/{name}", source))
        return found
