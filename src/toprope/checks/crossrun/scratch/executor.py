"""Running a gate's programs in a copy of the work tree."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

from toprope.checks.crossrun.change.files import Overlay
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.matrix import Corner
from toprope.checks.crossrun.results import Report, TestOutcome
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.scratch.artifacts import (
    Borrowed,
    Copy,
    bound_to_the_work_tree,
    built_from,
    ignored_files,
    never_borrowed,
    product_times,
    rebuilt_on_import,
    tracked_files,
)
from toprope.checks.crossrun.scratch.manifests import INSTALLED_FROM, changed_requirements
from toprope.checks.crossrun.scratch.steps import CornerSteps, StepFailed, StepSettings
from toprope.checks.crossrun.scratch.tree import Files, ScratchTree
from toprope.core.details import Execution, Packages
from toprope.core.globs import matcher
from toprope.core.policy.model import BUILD, SETUP
from toprope.core.test_paths import DATA_FOLDERS, TEST_FOLDERS
from toprope.core.verdict import join_truncated
from toprope.store.folder import BUILDS, FOLDER
from toprope.store.package_folders import package_folders
from toprope.system.isolation.refusals import shows_refused_write
from toprope.system.isolation.sandbox import Sandbox
from toprope.system.process import Finished, project_environment
from toprope.values import replace

# A corner that takes far longer than the gate did has hung.
PATIENCE_SECONDS = 30
PATIENCE_FACTOR = 5
_MOST_FILES_IN_A_CHEAP_COPY = 500
# A daemon that the gate started sees the work tree's files at their path, and not a corner's.
_NO_DAEMONS = {"NX_DAEMON": "false", "TURBO_DAEMON": "false"}


class Executor:
    """A copy that a gate's corners take turns in. It is made when first needed."""

    def __init__(
        self,
        change: GitChange,
        tools: DetectedTools,
        folder: Path,
        protected: Sequence[str] = (),
        settings: StepSettings | None = None,
    ) -> None:
        """With `settings`, corners get the setup and the build of its policy."""
        self.change = change
        self._tools = tools
        self.gate = tools.gate
        self.calls = tools.calls
        self.suites = tools.suites
        self._gate_seconds = tools.gate.timeout_seconds
        self._folder = folder
        self._protected = protected
        self._numbers = count()
        self._settings = settings
        self._began_ns = time.time_ns()
        self._has_own_packages = False
        self.builds = settings is not None and BUILD in settings.policy.steps
        self.sets_up = settings is not None and SETUP in settings.policy.steps
        self.packages: Sequence[str] = package_folders(change.root, tools.gate.command, tools.calls)
        self.step_problem = ""  # why the corner that was arranged last cannot run
        self.stamps: tuple[Packages, ...] = ()  # of the packages that the gate ran with
        self._twins: list[Executor] = []
        self._like: Sandbox | None = None

    def twin(self) -> "Executor":
        """Return an executor with a copy of its own, and without the policy's setup and build."""
        folder = self._folder / f"early-{len(self._twins)}"
        folder.mkdir()
        twin = Executor(self.change, self._tools, folder, self._protected)
        if self._twins:
            twin._like = self._twins[0].tree.sandbox
        self._twins.append(twin)
        return twin

    @property
    def twins_are_costly(self) -> bool:
        """True once a twin has shown that each must copy many files."""
        is_large = len(self.change.entries) > _MOST_FILES_IN_A_CHEAP_COPY
        return is_large and any(not twin.tree.is_in_place for twin in self._twins)

    def follow_gate(self, suites: Sequence[Suite], execution: Execution) -> None:
        """Take note of which runners the gate started, how long it took, and with what packages."""
        self.suites = suites
        self.packages = [each.folder for each in execution.packages]
        self.stamps = execution.packages
        self._gate_seconds = execution.seconds
        self.change.forget_ignored()
        for name in ("_ignored", "_products", "product_times"):  # the gate may have written some
            vars(self).pop(name, None)

    @cached_property
    def tree(self) -> ScratchTree:
        runners = [suite.runner for suite in self.suites]
        in_place = all(runner.runs_in_place for runner in runners)
        writable = []
        store = self.change.root / FOLDER
        if store.is_dir() and any(runner.keeps_builds for runner in runners):
            (store / BUILDS).mkdir(exist_ok=True)
            writable.append(os.path.realpath(store / BUILDS))
        protected = self._protected
        return ScratchTree(self.change, self._folder, in_place, protected, writable, self._like)

    @cached_property
    def steps(self) -> CornerSteps | None:
        if not self._settings or not self._settings.policy.steps:
            return None
        return CornerSteps(self._settings, self.change, self.tree, self._lay_out, self._began_ns)

    @property
    def step_commands(self) -> Mapping[str, str]:
        if not self._settings:
            return {}
        return self._settings.policy.steps

    @cached_property
    def may_run_steps(self) -> bool:
        """True if the policy's build or setup may have to run in a corner."""
        if self.builds or not self.sets_up:
            return self.builds
        change = self.change
        return bool(changed_requirements(change, INSTALLED_FROM) or rebuilt_on_import(change))

    @property
    def was_used(self) -> bool:
        return "tree" in vars(self)

    @property
    def why_base_borrowed(self) -> str:
        """Why a corner of the base had to run with the change's packages, if one did."""
        if not self.was_used or not self.steps:
            return ""
        return self.steps.why_base_borrowed

    @property
    def left_out(self) -> list[str]:
        """The files and folders that the copy lacks, because they were too large."""
        used = [each for each in (self, *self._twins) if each.was_used]
        return sorted({path for each in used for path in each.tree.folder.left_out})

    def launch_in_work_tree(self, suite: Suite, command: str, env: Mapping[str, str]) -> Launch:
        reports = self._folder / f"run-{next(self._numbers)}"
        reports.mkdir()
        lasting = self._folder / "lasting"
        lasting.mkdir(exist_ok=True)
        root = self.change.root
        return Launch(self.gate, suite.calls, command, env, root, root, root, reports, lasting)

    def launch_in_copy(self, suite: Suite, command: str, env: Mapping[str, str]) -> Launch:
        tree = self.tree
        command = tree.mapped(command, self._has_own_packages)
        env = tree.environment(env, self._has_own_packages)
        launch = self.launch_in_work_tree(suite, command, env)
        launch = replace(launch, root=tree.root, own_files=tree.folder.path, sandbox=tree.sandbox)
        return launch.setting(**_NO_DAEMONS)

    def arrange(
        self, overlay: Overlay, withheld: Collection[str] = (), corner: Corner = Corner.CONTROL
    ) -> None:
        """Make the copy the change with `overlay`, and without the `withheld` build products.

        It is set up and built as the policy says. If that fails, `step_problem` says why.
        """
        self.step_problem = ""
        if not self.steps:
            self._lay_out(overlay, withheld)
            return
        try:
            self._has_own_packages = self.steps.arrange(corner, overlay, withheld, self.packages)
        except StepFailed as failure:
            self.step_problem = str(failure)

    def _lay_out(self, overlay: Files, withheld: Collection[str]) -> None:
        """Place the files, and run nothing. `withheld` may name folders too."""
        self._has_own_packages = False
        if self.tree.is_in_place:
            hidden = [path for path in self._hidden if not self._holds_packages(path)]
            self.tree.arrange_in_place([*hidden, *withheld], overlay)
            return
        borrowed = dict(self._files)
        absent = {*withheld, *self._unfit_for_a_build}
        folders = tuple(f"{path}/" for path in absent - self._products.keys())
        for path, how in self._products.items():
            if path not in absent and not path.startswith(folders):
                borrowed[path] = how
        for path in absent:  # such as a link to packages that git does not ignore
            borrowed.pop(path, None)
        for cached, source in self._bytecode:
            if source not in overlay:
                borrowed[cached] = Copy()
        self.tree.arrange(borrowed, overlay)

    def _holds_packages(self, folder: str) -> bool:
        """Return True if the gate ran in an environment in this folder, as it does under tox."""
        return any(each.startswith(f"{folder}/") for each in self.packages)

    def built_from(self, overlay: Overlay, source: Collection[str]) -> set[str]:
        """Return the products to withhold from a corner that has these files of its own."""
        if not self.builds:
            return built_from(self.change, self._products, overlay, source)
        # A build replaces what is out of date, but leaves the products of files that are gone.
        absent = [path for path, content in overlay.items() if not content]
        return built_from(self.change, self._products, absent, ())

    def run(self, launch: Launch, builds: bool = False) -> Finished:
        return launch.run(self.timeout(builds))

    def timeout(self, builds: bool) -> float:
        timeout = self.gate.timeout_seconds
        if builds:
            return timeout
        return min(timeout, PATIENCE_SECONDS + PATIENCE_FACTOR * self._gate_seconds)

    def check(self, command: str, overlay: Overlay) -> Finished:
        """Run a command whose exit code is its answer, on the change with some files replaced."""
        self._lay_out(overlay, ())
        launch = self.launch_in_copy(Suite(""), command, project_environment())
        for suite in self.suites:  # so that tests import the copy's source
            launch = suite.runner.instrument(replace(launch, calls=suite.calls))
        finished = self.run(launch, builds=True)
        if finished.exit_code and self._obstacle_in(finished.output):
            return replace(finished, exit_code=None)
        return finished

    def without_obstructed(self, report: Report, output: str) -> Report:
        """Return a copy's report, with no observation for the tests that its protection failed."""
        failed = report.having(TestOutcome.FAILED)
        obstacles = {test.key: self._obstacle_in(test.message) for test in failed}
        # A program that a test starts tells of a refusal only in the output.
        if not any(obstacles.values()) and self.tree.sandbox.refuses_writes:
            obstacles = dict.fromkeys(obstacles, self._obstacle_in(output))
        results = dict(report.results)
        problem = report.problem
        for test in failed:
            if obstacles[test.key]:
                results[test.key] = replace(test, outcome=TestOutcome.CUT_OFF)
                problem = problem or f"{test.id} {obstacles[test.key]}"
        return replace(report, results=results, problem=problem)

    def _obstacle_in(self, text: str) -> str:
        if shows_refused_write(self.tree.sandbox, text):
            return f"was refused a write in the copy (protection: {self.tree.sandbox.protection})"
        lacking = [path for path in self.left_out if os.path.basename(path) in text]
        if lacking:
            return f"needs {join_truncated(lacking)}, which is too large for the copy"
        return ""

    @cached_property
    def _files(self) -> Borrowed:
        runners = [suite.runner for suite in self.suites]
        if not runners or self.builds:  # a build may write in any folder
            return tracked_files(self.change, matcher(["*"]))
        patterns = [*TEST_FOLDERS, *DATA_FOLDERS, "test", "spec", *self.gate.written]
        for runner in runners:
            patterns += [*runner.test_modules, *runner.harness]
            if runner.follows_links or not self.tree.is_guarded:
                patterns += runner.code
        return tracked_files(self.change, matcher(patterns))

    @cached_property
    def _ignored(self) -> Borrowed:
        return ignored_files(self.change)

    @cached_property
    def _products(self) -> Borrowed:
        """The ignored files that a corner may use: not the gate's reports, nor what it builds."""
        is_made_anew = matcher(self._made_anew())
        return {path: how for path, how in self._ignored.items() if not is_made_anew(path)}

    @cached_property
    def product_times(self) -> dict[str, int]:
        """When each of those was last written, other than installed packages."""
        return product_times(self.change, self._made_anew())

    def _made_anew(self) -> list[str]:
        patterns = [f"./{path}" for path in (self.gate.junit, self.gate.coverage) if path]
        for suite in self.suites:
            patterns += suite.runner.builds
        return patterns

    @cached_property
    def _hidden(self) -> list[str]:
        made_anew = self._ignored.keys() - self._products.keys()
        return [*never_borrowed(self.change, self.builds), *made_anew]

    @cached_property
    def _unfit_for_a_build(self) -> set[str]:
        if not self.builds:
            return set()
        return bound_to_the_work_tree(self._products)

    @cached_property
    def _bytecode(self) -> list[tuple[str, str]]:
        """The gate's bytecode and its sources. pytest's own has the work tree's paths in it."""
        found = []
        folders = {os.path.dirname(path) for path in self._files if path.endswith(".py")}
        for folder in folders:
            cache = os.path.join(folder, "__pycache__")
            if not (self.change.root / cache).is_dir():
                continue
            for name in os.listdir(self.change.root / cache):
                source = os.path.join(folder, f"{name.partition('.')[0]}.py")
                if "pytest" not in name and source in self._files:
                    found.append((f"{cache}/{name}", source))
        return found
