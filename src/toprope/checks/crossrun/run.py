"""One gate's cross-run, from listening to the gate to what the corners showed."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from toprope.checks.crossrun.baseline_cache import Baseline
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.change.selection import for_held, for_witness
from toprope.checks.crossrun.change.untracked_config import untracked_config_digest
from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.joining import joined, saying
from toprope.checks.crossrun.judge.findings import Items
from toprope.checks.crossrun.judge.held import Held
from toprope.checks.crossrun.judge.special_cases import SpecialCases
from toprope.checks.crossrun.judge.unreadable import find_unreadable, judge_unreadable
from toprope.checks.crossrun.judge.witnesses import Witnesses
from toprope.checks.crossrun.options import Options
from toprope.checks.crossrun.results import Report, TestOutcome
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.scratch.tree import left_out_notices
from toprope.checks.crossrun.static.lint_config import loosened_settings
from toprope.core.details import CornerCounts, CrossRun, Execution
from toprope.core.policy.model import CrossRunPolicy, WitnessDemand
from toprope.core.records import Claim
from toprope.core.verdict import Code, Notice, Reason, counted, join_truncated
from toprope.store.checkout import CheckoutFailed
from toprope.store.folder import Store
from toprope.system.process import Finished, project_environment, side_by_side
from toprope.values import replace


class CrossRunner:
    def __init__(
        self,
        found: DetectedTools,
        change: GitChange,
        policy: CrossRunPolicy,
        depth: Options,
        store: Store,
        folder: Path,
        protected: Sequence[str] = (),
    ) -> None:
        self._depth = depth
        self._found, self._change, self._policy, self._store = found, change, policy, store
        self.executor = Executor(change, found.gate, found.calls, found.suites, folder, protected)
        self._heard: dict[str, Report] = {}
        self._early: dict[str, Scheduler] = {}
        self._rewritten: tuple[str, ...] = ()
        self._began = time.time_ns()

    def run_gate(self, run: Callable[..., Finished]) -> Finished:
        """Have `run(gate, env=...)` run the gate so that it reports each test; corners run beside it if allowed."""
        launch = self.executor.launch_in_work_tree(
            Suite(""), self._found.gate.command, project_environment()
        )
        here = [suite for suite in self._found.suites if not suite.elsewhere]
        for suite in here:
            launch = suite.runner.instrument(replace(launch, calls=suite.calls))
        done: list[Finished] = []
        early = [
            partial(self._run_early, [suite for suite in here if suite.certain])
        ] * self._policy.parallel
        side_by_side(
            [
                lambda: done.append(
                    run(replace(launch.gate, command=launch.command), env=launch.env)
                ),
                *early,
            ]
        )
        self._heard = {
            suite.module: suite.runner.collect(replace(launch, calls=suite.calls), done[0])
            for suite in here
        }
        self.executor.gate_seconds = done[0].seconds
        self.executor.suites = [
            suite
            for suite in self._found.suites
            if suite.certain or self._heard[suite.module].started
        ]
        return done[0]

    def _run_early(self, suites: Sequence[Suite]) -> None:
        for suite in suites if self._change.paths else ():
            corners = self._early[suite.module] = self.corners(suite, Report())
            with suppress(CheckoutFailed):  # `conclude` meets it again, and reports it
                corners.run_early(
                    Corner.HELD, None if self._depth.full else for_held(corners.roles)
                )
                if corners.roles.source:
                    selection = None if self._depth.full else for_witness(corners.roles, Report())
                    corners.run_early(Corner.WITNESS, selection)

    def describe(self, run: Execution) -> Execution:
        """The gate's execution, with what its runners said."""
        heard = [report for report in self._heard.values() if report.started]
        return replace(
            run,
            runner=replace(
                self._found, suites=[replace(suite, certain=True) for suite in self.executor.suites]
            ).names,
            tests_run=sum(
                len(report.tests(TestOutcome.PASSED, TestOutcome.FAILED)) for report in heard
            )
            if heard
            else None,
            failed_tests=tuple(
                test.id
                for report in heard
                for test in report.having(TestOutcome.FAILED, TestOutcome.CUT_OFF)
            ),
        )

    def rewrites(self, moved: Sequence[str]) -> bool:
        """Whether these files, touched during the gate and as they were, are data that its tests write and put back.

        They are if the tests do the same in a copy, where nobody else works, and end there as they did in the gate.
        """
        for suite in self.executor.suites:
            corners = self.corners(suite, gate := self._heard.get(suite.module, Report()))
            roles = corners.roles
            if gate.results and all(
                roles.role(path) is Role.TESTS and not roles.is_code(path) for path in moved
            ):
                again = corners.run(Corner.CONTROL, None)
                alike = all(
                    again.outcome(test) is TestOutcome.PASSED
                    for test in gate.tests(TestOutcome.PASSED)
                )
                self._rewritten = (
                    tuple(moved)
                    if alike and all(map(self.executor.tree.folder.was_written, moved))
                    else ()
                )
        return bool(self._rewritten)

    def corners(self, suite: Suite, gate: Report) -> Scheduler:
        roles = FileRoles(self._change, suite.runner, self._policy, self._found.scripts, gate)
        return Scheduler(self.executor, suite, roles, gate)

    def conclude(self, execution: str, passed: bool) -> CrossRun:
        run = CrossRun(execution, full=self._depth.full, searched_all=True)
        try:
            for suite in self.executor.suites:
                run = joined(run, self._examine(suite, passed))
            for checker in self._found.checkers if passed else ():
                run = joined(run, saying(list(loosened_settings(self.executor, checker))))
        except OSError as error:  # such as a temporary folder that is too small for the copy
            message = f"the corners could not be built: {error.strerror or error}"
            reason = Reason(
                Code.CROSSRUN_UNAVAILABLE,
                self._found.names,
                message,
                "remove the cause, then: toprope verify --again",
            )
            run = joined(
                run, saying([reason.about(self._change.snapshot.content, self._change.base)])
            )
        run = joined(run, saying(left_out_notices(self.executor.left_out)))
        if self._rewritten:
            message = f"the tests rewrite {join_truncated(self._rewritten)}, so they ran again in a copy; list it in the gate's outputs"
            run = joined(run, saying([Notice("rewritten", message)]))
        return replace(run, ambient=untracked_config_digest(self._change.root, run.hidden))

    def _examine(self, suite: Suite, passed: bool) -> CrossRun:
        corners = self.corners(suite, self._heard.get(suite.module, Report()))
        if suite.elsewhere:
            return _out_of_reach(corners)
        if passed and not corners.gate.started:
            corners = self._heard_in_a_copy(corners)
        if early := self._early.get(suite.module):
            corners.take_early(early)
        gate, roles = corners.gate, corners.roles
        hidden = (*roles.hidden_files, *(f"${name}" for name in roles.hidden_variables))
        baseline = Baseline(corners, self._store, self._depth.afresh)
        if not self._change.paths and not hidden and gate.started:
            baseline.learn(gate)
        run = CrossRun("", source_changed=roles.needs_witness, hidden=hidden, searched_all=True)
        if passed and (silence := _no_tests_ran(suite, gate)):
            return joined(run, saying([silence]))
        if passed:
            run = joined(run, saying(_all_skipped(suite, gate, list(self._heard.values()))))
        failures = [
            test for test in gate.having(TestOutcome.FAILED) if test.file in self._change.tree
        ]
        base = baseline.about(failures) if self._change.paths else gate
        run = replace(
            run,
            failed_on_base=tuple(
                test.id for test in failures if base.outcome(test) is TestOutcome.FAILED
            ),
        )
        if gate.started and not gate.problem and (self._change.paths or hidden):
            held = Held(corners, baseline, self._depth.full)
            held.examine()
            run = joined(run, saying([*Items(roles).all(held), *SpecialCases(roles).all()]))
            unreadable = find_unreadable(roles, [*gate.results.values(), *held.old.results])
            run = joined(run, saying(list(judge_unreadable(unreadable, passed))))
        has_only_old_failures = (
            0 < len(run.failed_on_base) == len(gate.having(TestOutcome.FAILED)) and not gate.problem
        )
        if passed or has_only_old_failures:
            run = joined(run, self._witnessed(corners, baseline))
            if self._depth.cover or self._policy.coverage_floor is not None:
                from toprope.checks.crossrun.static.coverage import measure

                run = replace(run, coverage=measure(corners, self._began))
        return replace(run, corners=tuple(corners.counts()))

    def _heard_in_a_copy(self, corners: Scheduler) -> Scheduler:
        """A gate may clear its environment, and the probe with it. Then its runner is asked on its own."""
        corners.start_directly()
        report = corners.run(Corner.CONTROL, None)
        if failed := report.having(TestOutcome.FAILED):
            report = replace(
                report,
                problem=f"it reported nothing, and run on its own {counted(len(failed), 'test')} fail",
            )
        heard = self.corners(corners.suite, report)
        heard.start_directly()
        return heard

    def _witnessed(self, corners: Scheduler, baseline: Baseline) -> CrossRun:
        demand = self._depth.claim if self._depth.claim in (Claim.FIX, Claim.FEATURE) else None
        if self._policy.witness is WitnessDemand.ALWAYS and corners.roles.needs_witness:
            demand = demand or Claim.FEATURE
        witnesses = Witnesses(corners, baseline)
        try:
            witnesses.seek(demand, self._depth.full)
        except CheckoutFailed as error:
            return replace(saying([]), witness_problem=str(error))
        return replace(
            saying(witnesses.statements),
            witnesses=tuple(test.id for test in witnesses.found if not test.missing),
            name_witnesses=tuple(test.id for test in witnesses.found if test.missing),
            searched_all=witnesses.searched_all,
            witness_problem=witnesses.problem,
        )


def _no_tests_ran(suite: Suite, gate: Report) -> Reason | None:
    if gate.started and not gate.problem and gate.results:
        return None
    message = gate.problem or "it found no tests"
    fix = "make the gate run its tests to the end, then: toprope verify (a gate without tests sets crossrun = false)"
    return Reason(Code.NO_TESTS_RAN, suite.runner.name, f"the gate exits 0, but {message}", fix)


def _all_skipped(suite: Suite, own: Report, reports: Sequence[Report]) -> list[Reason | Notice]:
    """What to say if a runner ran none of its tests. `reports` are those of all the gate's runners."""
    ran = (TestOutcome.PASSED, TestOutcome.FAILED, TestOutcome.CUT_OFF)
    if own.having(*ran):
        return []
    fact = "every test was skipped"
    if own.having(TestOutcome.EXPECTED_FAILURE):
        fact += " or expected to fail"
    if any(report.having(*ran) for report in reports):
        return [Notice("all-skipped", f"under {suite.runner.name}, {fact}")]
    fix = "give the tests what they need to run, then: toprope verify"
    tests = tuple(test.id for test in own.results.values())
    return [
        Reason(
            Code.NO_TESTS_RAN, suite.runner.name, f"the gate exits 0, but {fact}", fix, tests=tests
        )
    ]


def _out_of_reach(corners: Scheduler) -> CrossRun:
    roles, problem = (
        corners.roles,
        "the tests run in a container or on another machine, where no copy can follow",
    )
    statements: list[Reason | Notice] = list(SpecialCases(roles).all())
    statements += judge_unreadable(find_unreadable(roles, []), gate_passed=True)
    if for_held(roles) != {}:
        statements.append(Items(roles).unavailable(problem, []))
    run = CrossRun(
        "", source_changed=roles.needs_witness, searched_all=True, witness_problem=problem
    )
    return joined(
        replace(run, corners=(CornerCounts("gate", not_run=problem),)), saying(statements)
    )
