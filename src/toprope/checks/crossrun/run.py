"""One gate's cross-run: which judges are asked, in which order, and what goes into its record."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from toprope.checks.crossrun.base_doubt import base_environment, without_doubtful_failures
from toprope.checks.crossrun.baseline import KnownBaseline
from toprope.checks.crossrun.baseline_cache import BaselineCache
from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.hidden_harness import with_hidden_harness
from toprope.checks.crossrun.change.selection import for_held
from toprope.checks.crossrun.change.untracked_config import untracked_config_digest
from toprope.checks.crossrun.counts import count_tests
from toprope.checks.crossrun.detection import DetectedTools
from toprope.checks.crossrun.early import EarlyRuns
from toprope.checks.crossrun.environment.mismatch import environment_mismatches
from toprope.checks.crossrun.examination import Examination
from toprope.checks.crossrun.following.items import held_findings
from toprope.checks.crossrun.following.witnesses import is_same_code, without_followers
from toprope.checks.crossrun.gate_results import GateResults
from toprope.checks.crossrun.hollow.loaded import missing_from_a_clone
from toprope.checks.crossrun.hollow.source import hollow_source
from toprope.checks.crossrun.joining import from_findings, joined
from toprope.checks.crossrun.judge.findings import unavailable
from toprope.checks.crossrun.judge.gate import all_skipped, failed_on_base, no_tests_ran
from toprope.checks.crossrun.judge.held import HeldJudgment, judge_held
from toprope.checks.crossrun.judge.special_cases import SpecialCases
from toprope.checks.crossrun.judge.unreadable import find_unreadable, judge_unreadable
from toprope.checks.crossrun.judge.witnesses import WitnessJudgment, judge_witnesses
from toprope.checks.crossrun.matrix import Corner, Matrix, RunRequest
from toprope.checks.crossrun.options import Options
from toprope.checks.crossrun.rehearsal import Prospects, Rehearsal, guessed_gate, once_started
from toprope.checks.crossrun.results import Report, TestOutcome, TestResult, ids_of
from toprope.checks.crossrun.run_cache import RunCache
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.runners.protocol import Launch
from toprope.checks.crossrun.scheduler import Scheduler
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.checks.crossrun.scratch.tree import left_out_notices
from toprope.checks.crossrun.special.run import special_cases
from toprope.checks.crossrun.static.lint_config import loosened_settings
from toprope.core.advice import VERIFY_AGAIN
from toprope.core.details import CornerCounts, CrossRun
from toprope.core.policy.checks import Level
from toprope.core.policy.model import Policy, WitnessDemand
from toprope.core.records import Claim
from toprope.core.verdict import Code, Notice, NoticeCode, Reason, counted, join_truncated
from toprope.store.checkout import CheckoutFailed
from toprope.store.folder import Store
from toprope.system import debug_log
from toprope.system.debug_log import debug
from toprope.system.process import Finished, side_by_side
from toprope.values import dataclass, field, replace

if TYPE_CHECKING:
    from toprope.checks.crossrun.incremental.held import IncrementalHeld


@dataclass(frozen=True)
class FinishedGate:
    """All that the cross-run is told of the gate that it follows."""

    execution: str  # the id of its record
    passed: bool
    began_ns: int
    results: GateResults
    rewritten_data: Sequence[str] = ()


@dataclass(frozen=True)
class CrossRunner:
    tools: DetectedTools
    executor: Executor
    policy: Policy
    options: Options
    store: Store
    early: EarlyRuns
    incremental: "IncrementalHeld | None" = None
    _schedulers: list[Scheduler] = field(default_factory=list)  # whose results may be kept

    def beside_gate(self, launch: Launch, run_gate: Callable[[], Finished]) -> Finished:
        """Run the gate, and meanwhile start the corners that are likely to be needed."""
        if not self._may_start_early():
            return run_gate()
        finished: list[Finished] = []
        has_ended = Event()

        def gate() -> None:
            try:
                finished.append(run_gate())
            finally:
                has_ended.set()

        side_by_side([gate, partial(self._start_early, launch, has_ended)])
        return finished[0]

    def _may_start_early(self) -> bool:
        suites = self.tools.suites
        if len(suites) != 1 or not suites[0].certain or suites[0].elsewhere:
            return False
        if not self.executor.change.paths or self.executor.may_run_steps:
            return False
        return self.policy.crossrun.parallel or self._may_hold(suites[0])

    def _may_hold(self, suite: Suite) -> bool:
        is_allowed = self.policy.crossrun.start_early is not False
        return is_allowed and suite.runner.can_be_held and (os.cpu_count() or 1) > 1

    def _start_early(self, launch: Launch, gate_has_ended: Event) -> None:
        suite = self.tools.suites[0]
        seen = Report()
        if self._may_hold(suite):
            seen = once_started(suite, launch, gate_has_ended)
        # Whatever fails here fails again in the cross-run, which says so.
        with suppress(OSError, ImportError):
            self.early.known_products = self.executor.product_times.keys()
            gate = guessed_gate(self._roles(suite, Report()))
            gate = replace(gate, calls=seen.calls, isolated=seen.isolated)
            roles = self._roles(suite, gate)
            cache = RunCache(self.store, self.executor, roles, self.options.afresh)
            rehearsal = Rehearsal(
                self.executor, suite, roles, gate, self.early, cache, incremental=self.incremental
            )
            rehearsal.prospects = Prospects(
                may_hold=seen.started,
                may_run_beside_gate=self.policy.crossrun.parallel,
                changes_behaviour=roles.needs_witness and self.options.claim is not Claim.REFACTOR,
                gate_has_ended=gate_has_ended,
            )
            held_judge = partial(judge_held, roles=roles, full=self.options.full)
            _, matrix = rehearsal.complete(held_judge, Matrix(gate))
            rehearsal.complete(self._witness_judge(roles, []), matrix)
        self.early.wait_for_the_unheld()

    def tests_rewrite(self, paths: Sequence[str], results: GateResults) -> bool:
        """Return True if these files, which were written and put back, are the tests' own data.

        They are if the tests do the same in a copy, where nobody else works, and still pass.
        """
        for suite in results.tools.suites:
            gate = results.of(suite)
            scheduler = self._scheduler(suite, gate)
            roles = scheduler.roles
            is_data = [roles.role(path) is Role.TESTS and not roles.is_code(path) for path in paths]
            if not gate.results or not all(is_data):
                continue
            request = RunRequest(Corner.CONTROL, None, "do the tests rewrite their own data?")
            again = scheduler.run(request).report
            passes_alike = all(map(again.passed, gate.tests(TestOutcome.PASSED)))
            if passes_alike and all(map(self.executor.tree.folder.was_written, paths)):
                return True
        return False

    def run(self, gate: FinishedGate) -> CrossRun:
        """Examine each of the gate's runners and checkers, and join what they show."""
        change = self.executor.change
        parts = [CrossRun(gate.execution, full=self.options.full, searched_all=True)]
        try:
            # A new product may be a link, and lead where the early runs' sandbox does not guard.
            if (
                self.early.started
                and self.executor.product_times.keys() - self.early.known_products
            ):
                self.early.discard()
            roles = []
            for suite in gate.results.tools.suites:
                examination = self._examination(suite, gate)
                parts.append(self._examine(examination, gate))
                roles.append(examination.roles)
            checkers = self.tools.checkers if gate.passed else ()
            for checker in checkers:
                parts.append(from_findings(loosened_settings(self.executor, checker)))
            parts.append(from_findings(hollow_source(self.executor, roles, checkers, self.policy)))
        except (OSError, ModuleNotFoundError) as error:
            # Such as a temporary folder that is too small, or an install without dependencies.
            cause = getattr(error, "strerror", None) or error
            message = f"the corners could not be built: {cause}"
            reason = Reason(Code.CROSSRUN_UNAVAILABLE, self.tools.names, message)
            reason = reason.advised(VERIFY_AGAIN.after("remove the cause"))
            parts.append(from_findings([reason.about(change.snapshot.content, change.base)]))
        parts.append(from_findings(left_out_notices(self.executor.left_out)))
        if gate.rewritten_data:
            message = (
                f"the tests rewrite {join_truncated(gate.rewritten_data)}, so they ran again in a"
                " copy; list it in the gate's outputs"
            )
            parts.append(from_findings([Notice(NoticeCode.REWRITTEN, message)]))
        run = joined(parts)
        return replace(run, ambient=untracked_config_digest(change.root, run.hidden))

    def keep_results(self) -> None:
        """Keep what the corners showed for later turns. The work tree must have stood still."""
        for scheduler in self._schedulers:
            scheduler.keep_results()

    def _roles(self, suite: Suite, gate: Report) -> FileRoles:
        change = self.executor.change
        roles = FileRoles(change, suite.runner, self.policy.crossrun, self.tools.scripts, gate)
        return with_hidden_harness(roles, change, gate)

    def _scheduler(
        self, suite: Suite, gate: Report, bypass_gate_command: bool = False
    ) -> Scheduler:
        roles = self._roles(suite, gate)
        cache = RunCache(self.store, self.executor, roles, self.options.afresh)
        return Scheduler(
            self.executor,
            suite,
            roles,
            gate,
            self.early,
            cache,
            bypass_gate_command,
            self.incremental,
        )

    def _examination(self, suite: Suite, gate: FinishedGate) -> Examination:
        report = gate.results.of(suite)
        is_silent = gate.passed and not report.started and not suite.elsewhere
        if is_silent:
            report = self._run_on_its_own(suite)
        scheduler = self._scheduler(suite, report, is_silent)
        return Examination(
            suite,
            report,
            gate.passed,
            gate.began_ns,
            scheduler,
            self.executor,
            self.policy,
            self.options,
            self.store,
        )

    def _examine(self, examination: Examination, gate: FinishedGate) -> CrossRun:
        """Return what one runner's corners show."""
        suite = examination.suite
        report = examination.gate
        roles = examination.roles
        _log_roles(suite, roles)
        if suite.elsewhere:
            return _out_of_reach(roles)

        hidden = (*roles.hidden_files, *(f"${name}" for name in roles.hidden_variables))
        cache = BaselineCache(
            self.store, self.executor.change.base, self.tools.gate.command, suite.module
        )
        environment = partial(base_environment, examination)
        remembered = KnownBaseline() if self.options.afresh else cache.load(environment)
        known = remembered
        if report.started and not roles.change.paths and not hidden:  # the gate ran on the base
            known = known.after_whole_run(report)
        parts, matrix = self._judge(examination, Matrix(report, known_baseline=known), gate)
        parts.append(count_tests(examination, matrix))
        parts.append(from_findings(environment_mismatches(examination)))
        parts.append(from_findings(missing_from_a_clone(examination)))
        if matrix.known_baseline != remembered:
            cache.save(matrix.known_baseline, environment)
        if gate.passed:
            self._schedulers.append(examination.scheduler)
        _log_matrix(matrix)
        about = CrossRun("", hidden, source_changed=roles.needs_witness, searched_all=True)
        run = replace(joined([about, *parts]), same_code=any(part.same_code for part in parts))
        return without_doubtful_failures(run, examination)

    def _judge(
        self, examination: Examination, matrix: Matrix, gate: FinishedGate
    ) -> tuple[list[CrossRun], Matrix]:
        """Ask each judge in turn, and return their parts of the record with the filled matrix."""
        suite = examination.suite
        scheduler = examination.scheduler
        roles = examination.roles
        report = matrix.gate
        findings: list[Reason | Notice] = []
        if gate.passed:
            silence = no_tests_ran(suite.runner.name, report)
            if silence:
                return [from_findings([silence])], matrix
            findings += all_skipped(suite.runner.name, report, list(gate.results.reports.values()))

        old_failures, matrix = scheduler.complete(partial(failed_on_base, roles=roles), matrix)
        rewired: list[TestResult] = []
        differs = roles.change.paths or roles.hidden_files or roles.hidden_variables
        if differs and report.started and not report.problem:
            held_judge = partial(judge_held, roles=roles, full=self.options.full)
            held, matrix = scheduler.complete(held_judge, matrix)
            _log(held.explanations)
            about_held, rewired = held_findings(scheduler, report, held)
            findings += about_held
            if gate.passed:
                findings += self._weaker_tests(scheduler, report, held)
            findings += special_cases(examination)
            unreadable = find_unreadable(roles, [*report.results.values(), *held.old.results])
            findings += judge_unreadable(unreadable, gate.passed)
        parts = [replace(from_findings(findings), failed_on_base=ids_of(old_failures))]

        failures = report.having(TestOutcome.FAILED)
        has_only_old_failures = failures and failures == old_failures and not report.problem
        if gate.passed or has_only_old_failures:
            witnessed, matrix = self._seek_witnesses(scheduler, matrix, rewired)
            parts.append(witnessed)
            if self.options.cover or self.policy.crossrun.coverage_floor is not None:
                from toprope.checks.crossrun.static.coverage import measure  # seldom needed

                coverage = measure(scheduler, self.executor, suite, gate.began_ns)
                parts.append(replace(from_findings([]), coverage=coverage))
        return [*parts, replace(from_findings([]), corners=tuple(matrix.counts()))], matrix

    def _run_on_its_own(self, suite: Suite) -> Report:
        """Start a runner directly, because its gate cleared the environment and our plugin too."""
        scheduler = self._scheduler(suite, Report(), bypass_gate_command=True)
        request = RunRequest(Corner.CONTROL, None, "the gate reported no tests")
        report = scheduler.run(request).report
        failed = report.having(TestOutcome.FAILED)
        if not failed:
            return report
        problem = f"it reported nothing, and run on its own {counted(len(failed), 'test')} fail"
        return replace(report, problem=problem)

    def _witness_judge(
        self, roles: FileRoles, rewired: list[TestResult]
    ) -> Callable[[Matrix], WitnessJudgment | RunRequest]:
        demand = None
        if self.options.claim in (Claim.FIX, Claim.FEATURE):
            demand = self.options.claim
        elif self.policy.crossrun.witness is WitnessDemand.ALWAYS and roles.needs_witness:
            demand = Claim.FEATURE
        return partial(
            judge_witnesses,
            roles=roles,
            demand=demand,
            full=self.options.full,
            sift=without_followers(partial(self._sift, roles), roles, rewired),
        )

    def _seek_witnesses(
        self, scheduler: Scheduler, matrix: Matrix, rewired: list[TestResult]
    ) -> tuple[CrossRun, Matrix]:
        try:
            found, matrix = scheduler.complete(
                self._witness_judge(scheduler.roles, rewired), matrix
            )
        except CheckoutFailed as error:
            return replace(from_findings([]), witness_problem=str(error)), matrix
        _log(found.explanations)
        part = replace(
            from_findings(found.findings),
            witnesses=ids_of(test for test in found.witnesses if not test.missing),
            name_witnesses=ids_of(test for test in found.witnesses if test.missing),
            searched_all=found.searched_all,
            witness_problem=found.problem,
            same_code=not found.witnesses and is_same_code(scheduler.roles),
        )
        return part, matrix

    def _sift(
        self, roles: FileRoles, matrix: Matrix, witnesses: list[TestResult]
    ) -> tuple[list[TestResult], list[Reason | Notice]]:
        """Return the hollow tests, and the findings on the new tests and the changed functions."""
        level = self.policy.level_of(Code.HOLLOW_TEST)
        if not roles.code or level is Level.OFF:
            return [], []
        try:
            from toprope.checks.crossrun.hollow.new_tests import judge_new_tests  # needs a parser

            hollow, findings = judge_new_tests(matrix, witnesses, roles, self.options.claim)
        except ImportError as error:
            return [], [_not_checked(Code.HOLLOW_TEST, error)]
        if level is Level.NOTICE:  # which must bar nothing, as the loss of a witness may
            return [], findings
        return hollow, findings

    def _weaker_tests(
        self, scheduler: Scheduler, gate: Report, held: HeldJudgment
    ) -> Sequence[Reason | Notice]:
        if not held.old.results or self.policy.level_of(Code.TEST_WEAKENED) is Level.OFF:
            return []
        try:
            # Imported here, since it needs a parser.
            from toprope.checks.crossrun.hollow.weaker_tests import judge_weaker_tests

            judge = partial(judge_weaker_tests, roles=scheduler.roles, held=held)
            # In a matrix of their own, or the runs with a fault would count as the held corner.
            findings, _ = scheduler.complete(judge, Matrix(gate))
        except ImportError as error:
            return [_not_checked(Code.TEST_WEAKENED, error)]
        return findings


def _not_checked(code: Code, error: ImportError) -> Notice:
    message = f"{code} was not checked: {error.name} cannot be imported"
    return Notice(NoticeCode.NOT_CHECKED, f"{message}; install toprope with its dependencies")


def _out_of_reach(roles: FileRoles) -> CrossRun:
    """Return what can be said of a runner that no corner can follow."""
    problem = "the tests run in a container or on another machine, where no copy can follow"
    findings = list(SpecialCases(roles).all())
    findings += judge_unreadable(find_unreadable(roles, []), gate_passed=True)
    if for_held(roles).tests != {}:
        findings.append(unavailable(problem, [], roles))
    return replace(
        from_findings(findings),
        source_changed=roles.needs_witness,
        witness_problem=problem,
        corners=(CornerCounts(Corner.GATE.value, not_run=problem),),
    )


def _log(lines: Sequence[str]) -> None:
    for line in lines:
        debug("%s", line)


def _log_roles(suite: Suite, roles: FileRoles) -> None:
    for path, (role, why) in roles.explained.items():
        debug("%s is %s to %s: %s", path, role.name.lower(), suite.runner.name, why)
    for name in (*roles.hidden_files, *roles.hidden_variables):
        debug("%s is harness that git does not show", name)


def _log_matrix(matrix: Matrix) -> None:
    """Log the row of each test that a corner ran."""
    if not debug_log.is_enabled():
        return
    tests = {test.key: test for run in matrix.runs for test in run.report.results.values()}
    for test in tests.values():
        columns = []
        for corner, cells in matrix.row(test).items():
            columns.append(f"{corner} {', then '.join(cell.outcome for cell in cells)}")
        debug("%s: %s", test.id, "; ".join(columns))
