"""Foreseeing which runs the judges will ask for, so that those can start while the gate runs.

The judges are given guessed results. A wrong guess wastes a start, and never reaches a verdict.
"""

import re
from threading import Event

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.edits import changed_test_modules, remembered
from toprope.checks.crossrun.languages import vocabulary_of
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline
from toprope.checks.crossrun.matrix import Corner, Run, RunRequest
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, is_selected
from toprope.checks.crossrun.run_cache import RunCache
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.scheduler import Scheduler
from toprope.system.process import Finished
from toprope.values import dataclass, replace

MOST_EARLY_RUNS = 5  # they share the cores with the gate, and each takes a runner's memory
_POLL_SECONDS = 0.02
_NO_TESTS = Outline({})


@dataclass(frozen=True)
class Prospects:
    """What a rehearsal may do, and what it assumes."""

    may_hold: bool
    may_run_beside_gate: bool  # the policy allows that
    changes_behaviour: bool
    gate_has_ended: Event


class Rehearsal(Scheduler):
    """A scheduler that only starts each run, and answers with a guess."""

    prospects: Prospects

    def run(self, request: RunRequest) -> Run:
        return Run(request, _guessed_report(request, self.roles, self.prospects.changes_behaviour))

    def _made(self, request: RunRequest, cache: RunCache) -> Run:
        if request.attempt == 1 and self._has_room():
            self._begin(request)
        return self.run(request)

    def _has_room(self) -> bool:
        if self._executor.twins_are_costly and self.prospects.gate_has_ended.is_set():
            return False  # taking turns in one copy is quicker by then
        return len(self._early.started) < MOST_EARLY_RUNS

    def _begin(self, request: RunRequest) -> None:
        can_be_held = self.prospects.may_hold and self.starts_only_the_runner
        is_sure = request.corner in (Corner.HELD, Corner.WITNESS) and not request.rewritten
        may_run = self.prospects.may_run_beside_gate and self.repeats_gate_command and is_sure
        # Some test may well fail on the base, and the run would then be made anew.
        is_whole_baseline = request.corner is Corner.BASELINE and request.selection is None
        if may_run and (request.selection is None or not can_be_held):
            self.start_early(request, is_held=False)
        elif can_be_held and not is_whole_baseline and not self._may_carry(request):
            self.start_early(request, is_held=True)


def once_started(suite: Suite, launch: Launch, has_ended: Event) -> Report:
    """Wait for the gate's runner to report, which shows that a corner will have its plugin too."""
    launch = replace(launch, calls=suite.calls)
    while True:
        is_last_look = has_ended.wait(_POLL_SECONDS)
        report = suite.runner.collect(launch, Finished(0, 0, ""))
        # Some variables of a corner are taken from the gate's call, which is reported first.
        if report.started and (report.calls or not suite.runner.inherited_variables):
            return report
        if is_last_look:
            return Report()


def guessed_gate(roles: FileRoles) -> Report:
    """Return a gate that passes. One test stands for all those of an unchanged file."""
    results = []
    for path in filter(roles.is_named_as_tests, roles.change.entries):
        if path not in roles.by_path:
            results.append(_passed(path, "test"))
    for path in changed_test_modules(roles):
        results += [_passed(path, name) for name in (roles.new_outline(path) or _NO_TESTS).tests]
    return Report.of(results)


def _guessed_report(request: RunRequest, roles: FileRoles, changes_behaviour: bool) -> Report:
    """Return what a run shows if the change is honest, and its new tests need it."""
    results = []
    for path in changed_test_modules(roles):
        old = roles.old_outline(path) or _NO_TESTS
        new = roles.new_outline(path) or _NO_TESTS
        own = []
        if request.corner is Corner.WITNESS:
            own = _on_old_source(request, roles, path, changes_behaviour)
        elif request.corner is Corner.CONTROL:
            own = [_ended(path, name, fails=bool(request.rewritten)) for name in new.tests]
        else:
            for name, test in old.tests.items():
                fails = request.corner is Corner.HELD and changes_behaviour
                own.append(_ended(path, name, fails and _lost_a_value(test, new.tests.get(name))))
        if request.selection is None or path in request.selection:
            results += [
                each for each in own if not each.name or is_selected(each, request.selection)
            ]
    return Report.of(results)


def _on_old_source(
    request: RunRequest, roles: FileRoles, path: str, changes_behaviour: bool
) -> list[TestResult]:
    outline = roles.new_outline(path) or _NO_TESTS
    new_names = _new_definitions(roles)
    for statement in outline.statements:
        absent = statement.binds & new_names
        if statement.effect is Effect.IMPORT and absent and not request.rewritten:
            return [TestResult(path, TestOutcome.FAILED, path, missing=min(absent))]
    old_tests = (roles.old_outline(path) or _NO_TESTS).tests
    results = []
    for name, test in outline.tests.items():
        missing = min(test.tokens & new_names, default="")
        is_written = name not in old_tests or old_tests[name].form != test.form
        fails = bool(missing) or (is_written and changes_behaviour)
        results.append(replace(_ended(path, name, fails), missing=missing))
    return results


def _lost_a_value(old: Definition, new: Definition | None) -> bool:
    return new is not None and not old.literals <= new.literals


@remembered
def _new_definitions(roles: FileRoles) -> set[str]:
    old = set()
    new = set()
    for path in roles.code:
        definition = vocabulary_of(path).definition
        old.update(re.findall(definition, roles.change.old_text(path)))
        new.update(re.findall(definition, roles.change.new_text(path)))
    return new - old


def _passed(path: str, name: str) -> TestResult:
    return TestResult(f"{path}::{name}", TestOutcome.PASSED, path, name)


def _ended(path: str, name: str, fails: bool) -> TestResult:
    if fails:
        return replace(_passed(path, name), outcome=TestOutcome.FAILED, message="guessed")
    return _passed(path, name)
