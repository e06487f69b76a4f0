"""The one place that runs a runner's tests for the cross-run. It observes, and judges nothing."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from posixpath import basename
from typing import TYPE_CHECKING, TypeVar

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import Content
from toprope.checks.crossrun.early import EarlyRun, EarlyRuns
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.masking import masked_report
from toprope.checks.crossrun.matrix import Corner, Matrix, Run, RunRequest
from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult, selecting
from toprope.checks.crossrun.run_cache import RunCache
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.runners.reads import reads_of
from toprope.checks.crossrun.scratch.commands import (
    can_be_repeated,
    directly,
    starts_only_the_runner,
    with_builds,
)
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.scratch.overlays import orphaned_in, overlay_for
from toprope.checks.crossrun.setting import Setting
from toprope.core.codec import digest
from toprope.system.debug_log import debug
from toprope.system.output import printable
from toprope.system.process import Finished, project_environment
from toprope.values import replace

if TYPE_CHECKING:
    from toprope.checks.crossrun.incremental.held import IncrementalHeld

T = TypeVar("T")

_LONGEST_LAST_WORDS = 200


class Scheduler:
    def __init__(
        self,
        executor: Executor,
        suite: Suite,
        roles: FileRoles,
        gate: Report,
        early: EarlyRuns | None = None,
        cache: RunCache | None = None,
        bypass_gate_command: bool = False,
        incremental: "IncrementalHeld | None" = None,
    ) -> None:
        """`bypass_gate_command` is for a runner that reports nothing through the gate's command."""
        self.roles = roles
        self._executor = executor
        self._suite = suite
        self._gate = gate
        self._early = early or EarlyRuns()
        self._cache = cache
        self._incremental = incremental
        self._copy_is_in_doubt = False
        # A command that starts the runner in a loop may stop at the first run that fails.
        self.repeats_gate_command = (
            not bypass_gate_command
            and len(gate.calls) <= 1
            and can_be_repeated(executor.calls, suite.calls, len(executor.suites))
        )

    def complete(
        self, judge: Callable[[Matrix], T | RunRequest], matrix: Matrix
    ) -> tuple[T, Matrix]:
        """Make the runs that a judge asks for, and return its answer with the matrix they fill."""
        while True:
            answer = judge(matrix)
            if not isinstance(answer, RunRequest):
                return answer, replace(matrix, known_baseline=matrix.learned_baseline())
            run = self._recalled_or_made(answer)
            matrix = matrix.with_run(run)
            if not self._fails_unexpectedly(run):
                continue
            self._copy_is_in_doubt |= answer.corner is Corner.CONTROL
            if run.was_held:
                debug("waiting may have failed that run, so every held run is made anew")
                self._early.discard()
                matrix = replace(matrix, runs=tuple(r for r in matrix.runs if not r.was_held))

    def run(self, request: RunRequest) -> Run:
        """Make a run now, whatever is known of it."""
        _log(request)
        if request.corner is Corner.GATE:
            report, _ = self._start(request)
            return Run(request, report)
        report, _ = self._run_in_copy(request, self._setting(request))
        return Run(request, report)

    def keep_results(self) -> None:
        """Keep what the judges' runs showed, unless something outside the files may have told."""
        if self._cache and not self._copy_is_in_doubt and not self._executor.left_out:
            self._cache.save()

    def measure_coverage(self, files: Sequence[str]) -> tuple[list[Path], str]:
        """Run the tests on the change in the copy; return LCOV files, or why there are none."""
        selection = None
        if self._gate.reach:
            old_texts = {path: self.roles.change.old_text(path) for path in files}
            tests = self._gate.reach.running(old_texts)
            if tests is not None:
                # Even if no test runs these files, only a run tells which of their lines can.
                selection = selecting(tests or self._gate.tests()[:1])
        request = RunRequest(Corner.CONTROL, selection, "which changed lines do the tests run?")
        _log(request)
        self._arrange(request, self._setting(request))
        report, launch = self._start(request, tuple(files))
        if report.problem or not launch:
            return [], report.problem
        return list(launch.reports.rglob("*.lcov")), ""

    @cached_property
    def starts_only_the_runner(self) -> bool:
        commands = self._commands(Corner.CONTROL, False)
        return bool(commands) and starts_only_the_runner(commands[0], self._executor.change.git)

    def start_early(self, request: RunRequest, is_held: bool) -> None:
        """Start a run in a copy of its own, for a later request to take up."""
        setting = self._setting(request)
        twin = Scheduler(self._executor.twin(), self._suite, self.roles, self._gate)
        twin._arrange(request, setting)
        launch = twin._launch(request, setting.commands[0])
        plan = self._plan(request, setting, is_held)
        debug("starting early: %s corner, %s", request.corner, _described(request.selection))
        self._early.start(EarlyRun(plan, launch, partial(twin._collect, launch), is_held))

    def _recalled_or_made(self, request: RunRequest) -> Run:
        if not self._cache or request.corner is Corner.GATE:
            return self.run(request)
        known, rest = self._cache.recall(request, self._setting(request))
        if known.results:
            debug("%s corner: %d results are known", request.corner, len(known.results))
        if not rest:
            return Run(request, known)
        run = self._made(rest, self._cache)
        report = replace(run.report, results={**known.results, **run.report.results})
        return replace(run, request=request, report=report)

    def _made(self, request: RunRequest, cache: RunCache) -> Run:
        """Return a run that was started early, or else a new one."""
        _log(request)
        setting = self._setting(request)
        run, launch = self._finish_early(request, setting)
        if not run and self._may_carry(request) and self._executor.tree.is_in_place:
            return Run(request, self._run_carrying(request, setting))
        if not run:
            report, launch = self._run_in_copy(request, setting)
            run = Run(request, report)
        if launch and not run.beside_gate:
            reads = None
            if self.starts_only_the_runner and not self._executor.may_run_steps:
                reads = reads_of(launch)
            cache.note(request, setting, run.report, reads)
        return run

    def _may_carry(self, request: RunRequest) -> bool:
        """Return True for the base's whole suite on the new source, under an incremental gate."""
        if not self._incremental or request != RunRequest(Corner.HELD, None):
            return False
        is_plain = self.starts_only_the_runner and not self._executor.may_run_steps
        return is_plain and self._suite.runner.is_incremental_in_corners

    def _run_carrying(self, request: RunRequest, setting: Setting) -> Report:
        assert self._incremental
        hidden = [*self.roles.hidden_files, *self.roles.hidden_variables, *setting.withheld]
        name = digest([self._executor.change.base, sorted(hidden)])
        return self._incremental.run(setting, name, partial(self._run_in_copy, request, setting))

    def _finish_early(
        self, request: RunRequest, setting: Setting
    ) -> tuple[Run | None, Launch | None]:
        plans = [self._plan(request, setting, is_held) for is_held in (True, False)]
        early = self._early.take(plans)
        if not early:
            return None, None
        timeout = self._executor.timeout(self._suite.runner.compiles)
        report = early.finish(request.selection, timeout)
        if not report:
            return None, None
        debug("the run that was started early answers that")
        report = self._with_orphans(report, request)
        return Run(request, report, not early.is_held, early.is_held), early.launch

    def _plan(self, request: RunRequest, setting: Setting, is_held: bool) -> object:
        """Return all that must be known of a run when it starts."""
        tests: object = request.selection
        if request.selection and is_held and self._suite.runner.selects_when_released:
            tests = set(request.selection)
        return request.corner, request.attempt, tests, setting

    def _fails_unexpectedly(self, run: Run) -> bool:
        """Return True if the base or the change, as it is, fails a test that the gate passed."""
        request = run.request
        if request.corner not in (Corner.BASELINE, Corner.CONTROL) or request.rewritten:
            return False
        return any(map(run.report.failed, self._gate.tests(TestOutcome.PASSED)))

    def _setting(self, request: RunRequest) -> Setting:
        change = self._executor.change
        overlay = overlay_for(request.corner, self.roles, change)
        differing = overlay_for(request.control_for or request.corner, self.roles, change)
        rewritten = {path: Content(text.encode()) for path, text in request.rewritten.items()}
        return Setting(
            files={**dict.fromkeys(request.without), **overlay, **rewritten},
            withheld=self._executor.built_from(differing, self.roles.source),
            commands=tuple(self._commands(request.corner, False)),
            env=self._environment(request.corner),
        )

    def _arrange(self, request: RunRequest, setting: Setting) -> None:
        self._executor.arrange(setting.files, setting.withheld, request.corner)

    def _run_in_copy(
        self, request: RunRequest, setting: Setting, carried: frozenset[str] | None = None
    ) -> tuple[Report, Launch | None]:
        self._arrange(request, setting)
        report, launch = self._start(request, carried=carried)
        return self._with_orphans(report, request), launch

    def _with_orphans(self, report: Report, request: RunRequest) -> Report:
        """Add a failure for each file or package whose tests the corner has no source for."""
        results = dict(report.results)
        for place in orphaned_in(request.corner, self.roles):
            wanted = [place] if request.selection is None else list(request.selection)
            if any(f"{file}/".startswith(f"{place}/") for file in wanted):
                module = re.sub(vocabulary_of(place).module_file, "", place)
                message = f"there is no {place}"
                result = TestResult(
                    place, TestOutcome.FAILED, place, message=message, missing=basename(module)
                )
                results[result.key] = result
        return replace(report, results=results)

    def _start(
        self,
        request: RunRequest,
        cover: tuple[str, ...] = (),
        carried: frozenset[str] | None = None,
    ) -> tuple[Report, Launch | None]:
        """Try each command that can start the runner, until one does."""
        if request.corner is not Corner.GATE and self._executor.step_problem:
            return Report(problem=self._executor.step_problem), None
        report = Report(problem="its tests do not run on this machine")
        launch = None
        for command in self._commands(request.corner, bool(cover)):
            launch = self._launch(request, command, cover, carried)
            finished = self._executor.run(launch, self._suite.runner.compiles)
            report = self._collect(launch, finished)
            if report.started or finished.exit_code is None:
                break
        return report, launch

    def _launch(
        self,
        request: RunRequest,
        command: str,
        cover: tuple[str, ...] = (),
        carried: frozenset[str] | None = None,
    ) -> Launch:
        prepare = self._executor.launch_in_copy
        if request.corner is Corner.GATE:
            prepare = self._executor.launch_in_work_tree
        launch = replace(
            prepare(self._suite, command, self._environment(request.corner)),
            in_corner=True,
            selection=request.selection,
            cover=cover,
            carried=carried,
            rewritten=tuple(request.rewritten),
        )
        return self._suite.runner.instrument(launch)

    def _commands(self, corner: Corner, measures_coverage: bool) -> list[str]:
        """Return the gate's own command where it may be repeated, then the runner's alone."""
        own = self._executor.gate.command
        commands = []
        if corner is Corner.GATE or (self.repeats_gate_command and not measures_coverage):
            commands.append(own)
        if self._suite.calls or self._gate.calls:
            written = with_builds(self._executor.calls, self._suite.calls)
            commands.append(directly(written, self._gate.calls))
        if not commands and not self._suite.elsewhere:
            commands.append(own)
        return commands

    def _environment(self, corner: Corner) -> dict[str, str]:
        env = project_environment()
        if corner.has_base_tests:
            for name in self.roles.hidden_variables:
                del env[name]
        for call in self._gate.calls:
            for name in call.variables.keys() & self._suite.runner.inherited_variables:
                env[name] = call.variables[name]
        return env

    def _collect(self, launch: Launch, finished: Finished) -> Report:
        runner = self._suite.runner
        report = masked_report(runner.collect(launch, finished))
        if launch.in_copy:
            report = self._executor.without_obstructed(report, finished.output)
        if finished.exit_code is None:
            return replace(report, problem=f"it did not finish in {finished.seconds:.0f} seconds")
        if report.started and not report.problem:
            return report
        problem = report.problem or f"{runner.name} did not start"
        lines = [line.strip() for line in printable(finished.output).splitlines()]
        # A traceback underlines its code, which says nothing without the line above.
        last_words = " ".join([line for line in lines if line.strip("^~")][-2:])
        if last_words:
            problem += f" ({last_words[-_LONGEST_LAST_WORDS:]})"
        return replace(report, problem=problem)


def _log(request: RunRequest) -> None:
    debug("%s corner, %s: %s", request.corner, _described(request.selection), request.purpose)


def _described(selection: Selection | None) -> str:
    if selection is None:
        return "all tests"
    parts = []
    for file, names in selection.items():
        parts.append(f"{file} ({len(names) or 'all'} of its tests)")
    return ", ".join(parts)
