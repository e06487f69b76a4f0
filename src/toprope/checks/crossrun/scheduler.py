"""Running the corners of one runner."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.files import Content
from toprope.checks.crossrun.results import Report, Selection, TestOutcome, TestResult
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.scratch.commands import can_be_repeated, directly, with_builds
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.core.details import CornerCounts
from toprope.system.output import printable
from toprope.system.process import project_environment
from toprope.values import replace


class Corner(Enum):
    """Whether a corner has the base's source, and whether it has the base's tests and harness."""

    BASELINE = True, True
    WITNESS = True, False
    HELD = False, True
    CONTROL = (
        False,
        False,
    )  # the gate again, in the copy: it shows what the copy itself does to a test


class Scheduler:
    def __init__(self, executor: Executor, suite: Suite, roles: FileRoles, gate: Report) -> None:
        self.executor, self.suite, self.roles, self.gate = executor, suite, roles, gate
        self.last_launch: Launch | None = None
        # A command that starts the runner in a loop may stop at the first run that fails.
        self._whole_command = (
            can_be_repeated(executor.calls, suite.calls, len(executor.suites))
            and len(gate.calls) <= 1
        )
        self._seen: dict[Corner, dict[str, TestResult]] = {}
        self._early: dict[Corner, tuple[object, Selection | None, Report]] = {}

    def run(
        self,
        place: Corner,
        selection: Selection | None,
        rewritten: Mapping[str, str] | None = None,
        like: Corner | None = None,
        cover: Sequence[str] = (),
    ) -> Report:
        """Run tests in a corner. A run that checks another corner, `like`, lacks the products that that one did."""
        if selection is not None and not selection:
            return Report(started=True)
        overlay = self.roles.overlay(*place.value)
        early, ran, report = self._early.pop(place, (None, None, Report()))
        if rewritten or early != overlay or not _covers(ran, selection) or report.problem:
            withheld = self.executor.built_from(
                self.roles.overlay(*(like or place).value), self.roles.source
            )
            files = {path: Content(text.encode()) for path, text in (rewritten or {}).items()}
            self.executor.arrange({**overlay, **files}, withheld)
            report = self._start(
                selection, as_on_base=place.value[1], cover=tuple(cover), rewritten=tuple(files)
            )
        report = replace(report, results={**report.results, **self._orphaned(place, selection)})
        self._seen.setdefault(place, {}).update(report.results)
        return report

    def run_early(self, place: Corner, selection: Selection | None) -> None:
        """Run a corner while the gate runs, for `run` to find."""
        if self._whole_command:
            self._early[place] = (
                self.roles.overlay(*place.value),
                selection,
                self.run(place, selection),
            )

    def take_early(self, other: "Scheduler") -> None:
        self._early = other._early

    def ran_beside_gate(self, place: Corner) -> bool:
        return place in self._early

    def run_in_work_tree(self, selection: Selection) -> Report:
        """A part of the gate again, where the gate runs."""
        return self._start(selection, in_work_tree=True)

    def start_directly(self) -> None:
        """From now on start the runner itself, because through the gate's command it cannot be heard."""
        self._whole_command = False

    def counts(self) -> list[CornerCounts]:
        found = []
        for name, results in (
            *((place.name.lower(), self._seen.get(place)) for place in list(Corner)[:3]),
            ("gate", self.gate.results),
        ):
            outcome = [result.outcome for result in (results or {}).values()]
            skipped = outcome.count(TestOutcome.SKIPPED) + outcome.count(
                TestOutcome.EXPECTED_FAILURE
            )
            not_run = "" if results is not None else "nothing in the change called for it"
            found.append(
                CornerCounts(
                    name,
                    outcome.count(TestOutcome.PASSED),
                    outcome.count(TestOutcome.FAILED),
                    skipped,
                    not_run,
                )
            )
        return found

    def _orphaned(self, place: Corner, selection: Selection | None) -> dict[str, TestResult]:
        found = {}
        for home in self.roles.orphaned(*place.value):
            if selection is None or any(f"{file}/".startswith(f"{home}/") for file in selection):
                name = re.sub(r"(/(mod|lib|main))?\.\w+$", "", home).rpartition("/")[2]
                result = TestResult(
                    home, TestOutcome.FAILED, home, message=f"there is no {home}", missing=name
                )
                found[result.key] = result
        return found

    def _start(
        self,
        selection: Selection | None,
        as_on_base: bool = False,
        in_work_tree: bool = False,
        cover: tuple[str, ...] = (),
        rewritten: tuple[str, ...] = (),
    ) -> Report:
        env = project_environment()
        for name in self.roles.hidden_variables if as_on_base else ():
            del env[name]
        # Poetry and its like look for a project's environment by the project's path, unless one is active.
        env.update(
            item
            for call in self.gate.calls
            for item in call.variables.items()
            if item[0] == "VIRTUAL_ENV"
        )
        prepare = (
            self.executor.launch_in_work_tree if in_work_tree else self.executor.launch_in_copy
        )
        commands = (
            [self.executor.gate.command]
            if in_work_tree or (self._whole_command and not cover)
            else []
        )
        if self.suite.calls or self.gate.calls:
            commands.append(
                directly(with_builds(self.executor.calls, self.suite.calls), self.gate.calls)
            )
        report = Report(problem="its tests do not run on this machine")
        for command in commands or [self.executor.gate.command] * (not self.suite.elsewhere):
            launch = replace(
                prepare(self.suite, command, env),
                in_corner=True,
                selection=selection,
                cover=cover,
                rewritten=rewritten,
            )
            report, timed_out = self._listen(launch)
            if report.started or timed_out:
                break
        return report

    def _listen(self, launch: Launch) -> tuple[Report, bool]:
        runner = self.suite.runner
        self.last_launch = launch = runner.instrument(launch)
        finished = self.executor.run(launch, runner.builds_all)
        report = runner.collect(launch, finished)
        if launch.in_copy:
            report = self.executor.without_obstructed(report, finished.output)
        if finished.exit_code is None:
            return replace(
                report, problem=f"it did not finish in {finished.seconds:.0f} seconds"
            ), True
        if report.problem or not report.started:
            last_words = " ".join(printable(finished.output).strip().splitlines()[-2:])[-200:]
            problem = report.problem or f"{runner.name} did not start"
            report = replace(report, problem=f"{problem} ({last_words})" if last_words else problem)
        return report, False


def _covers(ran: Selection | None, wanted: Selection | None) -> bool:
    if ran is None or wanted is None:
        return ran is None
    return all(
        file in ran and (not ran[file] or (names and names <= ran[file]))
        for file, names in wanted.items()
    )
