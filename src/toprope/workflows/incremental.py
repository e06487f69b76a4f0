"""An incremental gate in a workspace: its plan, and carrying it over without starting anything."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from toprope.checks.crossrun.change.untracked_config import untracked_config_digest
from toprope.checks.crossrun.incremental.plan import Plan, plan_for
from toprope.checks.crossrun.incremental.trace import TraceFile
from toprope.checks.crossrun.options import Options
from toprope.core.codec import encode
from toprope.core.details import Carrying, CrossRun, Execution
from toprope.core.globs import matcher
from toprope.core.policy.declared import declaration
from toprope.core.policy.model import Policy
from toprope.core.records import Authority, Claim, Kind, Record, Status
from toprope.core.state import RunContext
from toprope.store.policy.parse import POLICY_FILE, PYPROJECT
from toprope.store.snapshot import Snapshot
from toprope.values import replace
from toprope.workflows.harness_files import harness_files
from toprope.workflows.workspace import Workspace

if TYPE_CHECKING:
    from toprope.checks.crossrun.detection import DetectedTools
    from toprope.checks.crossrun.incremental.held import IncrementalHeld
    from toprope.checks.crossrun.incremental.turn import Turn


def keeps_traces(workspace: Workspace) -> bool:
    """Return False in a pull request and in a copy, where every test runs and no turn follows."""
    return workspace.run_context is not RunContext.PULL_REQUEST and not workspace.sandbox


class IncrementalGate:
    def __init__(
        self, workspace: Workspace, policy: Policy, name: str, options: Options, snapshot: Snapshot
    ) -> None:
        self._workspace = workspace
        self._policy = policy
        self._name = name
        self._options = options
        self._snapshot = snapshot
        self._file = TraceFile(workspace.store, name, policy.definition(name))
        patterns = [POLICY_FILE, PYPROJECT, *harness_files(), *policy.crossrun.harness]
        self._is_harness: Callable[[str], object] = matcher(patterns)
        self.why_untraced = ""
        if options.afresh or options.full:
            self._file.forget()  # a crash in this run must not leave older passes to fall back on
            self.plan = Plan(why_all_run="that was asked for")
        else:
            self.plan = plan_for(self._file.load(), snapshot, workspace.state, self._is_harness)

    def begin_turn(self, tools: "DetectedTools") -> "Turn | None":
        """Return what follows the gate's runs; None if all its tests must always run."""
        # A gate that is carried over whole does without these.
        from toprope.checks.crossrun.incremental.commands import why_no_test_is_carried
        from toprope.checks.crossrun.incremental.turn import Turn

        self.why_untraced = why_no_test_is_carried(tools)
        if declaration(self._policy, self._name).artifacts:
            self.why_untraced = "it declares artifacts, which a run of some tests may not write"
        if self.why_untraced:
            self._file.forget()
            return None
        return Turn(tools, self._snapshot, self._file, self.plan, self._is_harness)

    def in_held_corner(self, tools: "DetectedTools") -> "IncrementalHeld | None":
        """Return what carries the base's tests over as the gate's are, if they may be."""
        from toprope.checks.crossrun.incremental.held import IncrementalHeld
        from toprope.checks.crossrun.incremental.turn import Turn

        def begin(files: Snapshot, name: str) -> Turn:
            workspace = self._workspace
            file = TraceFile(
                workspace.store, self._name, self._policy.definition(self._name) + name
            )
            trace = None if self._options.afresh else file.load()
            plan = plan_for(trace, files, workspace.state, self._is_harness)
            return Turn(tools, files, file, plan, self._is_harness)

        if self.why_untraced or self._options.full:
            return None
        return IncrementalHeld(tools, self._snapshot, begin)

    def carry_over(self) -> Record | None:
        """Record the last pass and its cross-run for this state, if only unread prose changed."""
        trace = self.plan.trace
        ledger = self._workspace.ledger
        last = ledger.records(Kind.EXECUTION, self._name, last=1)
        if not (trace and self.plan.is_only_prose and last and last[0].id == trace.passed_in):
            return None
        execution = last[0].read(Execution)
        run = self._lasting_cross_run(last[0])
        if execution.runner and not run:
            return None

        target = self._workspace.state.target(self._name)
        execution = replace(execution, seconds=0.0, carrying=Carrying(execution.tests_run or 0))
        record = Record(Kind.EXECUTION, self._name, Authority.LOCAL, target, source="local")
        passed = replace(record, status=Status.PASS, definition=last[0].definition, log=last[0].log)
        passed = ledger.append(replace(passed, detail=encode(execution)))
        if execution.runner and run:
            detail = encode(replace(run, execution=passed.id), stored=True)
            ledger.append(replace(record, kind=Kind.CROSSRUN, detail=detail))
        trace.entries = self._snapshot.entries
        trace.passed_in = passed.id
        self._file.save(trace)
        return passed

    def _lasting_cross_run(self, execution: Record) -> CrossRun | None:
        """Return an execution's cross-run, if it looked far enough and prose cannot change it."""
        last = self._workspace.ledger.records(Kind.CROSSRUN, self._name, last=1)
        if not last or last[0].target.base != self._workspace.base.commit:
            return None
        run = last[0].read(CrossRun)
        if run.execution != execution.id or run.reasons:
            return None
        if run.ambient != untracked_config_digest(self._workspace.root, run.hidden):
            return None
        if any(corner.name == "held" and not corner.not_run for corner in run.corners):
            return None  # what the base's own tests read is not known
        if self._options.cover and not run.coverage:
            return None
        claim = self._options.claim
        has_witness = run.witnesses or (claim is Claim.FEATURE and run.name_witnesses)
        if claim in (Claim.FIX, Claim.FEATURE) and not (has_witness or run.searched_all):
            return None
        return run
