"""The answers about plans. Their fields are the JSON contract, and include StepProof's."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from shlex import quote
from typing import Any

from toprope.checks.plans.submission import key_hints, needed_keys
from toprope.checks.plans.verifiers.contract import Answer, Verifier
from toprope.checks.plans.verifiers.registry import Registry, registry
from toprope.core.plan import Run, RunStatus, Source, Step, StepStatus
from toprope.core.rules.plans import current_step, runs_of, unanswered, why_stale
from toprope.core.verdict import RowKind
from toprope.workflows.workspace import Workspace


@dataclass(frozen=True)
class VerifierView:
    name: str
    description: str
    evidence: Mapping[str, Any]  # JSON Schema
    example: Mapping[str, Any]
    obtain: Mapping[str, str]
    expect: Mapping[str, Any]  # JSON Schema
    finds: list[str]  # the keys that it fills in when a step is submitted with no evidence


@dataclass(frozen=True, kw_only=True)
class StepGuide(Step):
    """A step as it was written, with all that it takes to finish it."""

    verifier: VerifierView | None  # None where it is no longer installed
    needs: Mapping[str, list[str]]  # each key that must be sent, and who wants it


@dataclass(frozen=True)
class RunView:
    run_id: str
    template_id: str
    template_version: str
    owner_id: str
    agent_id: str
    environment: str
    current_step: str | None
    status: RunStatus
    started_at: str | None
    ended_at: str | None


@dataclass(frozen=True)
class ResultView:
    status: str  # pass, fail or inconclusive
    reason: str
    verifier_id: str
    artifacts: Mapping[str, str]
    latency_ms: int = 0
    confidence: float = 1.0
    tier_used: str = "tier1"


@dataclass(frozen=True)
class StepView:
    run_id: str
    step_id: str
    description: str
    verification_method: str
    status: str  # pending, awaiting_verification (by a person), verified, failed, blocked or stale
    kind: RowKind | None
    evidence: Mapping[str, Any]
    verification_result: ResultView | None
    attempts: int
    started_at: str | None
    ended_at: str | None


class Viewer:
    """One run, as it stands on the present state."""

    def __init__(self, workspace: Workspace, run: Run) -> None:
        self.run, self.case, self.known = run, workspace.context(), registry(workspace.policy.plans)
        # The state says nothing about a run of another branch, or about one that was given up.
        self._is_here = run.status is not RunStatus.ABANDONED and run.id in [
            one.id for one in runs_of(self.case)
        ]
        self.current = (
            current_step(self.case, run)
            if self._is_here
            else run.open_step
            if run.is_open
            else None
        )

    def summary(self) -> RunView:
        run = self.run
        reopened = run.status is RunStatus.COMPLETED and self.current is not None
        return RunView(
            run.id,
            run.runbook.template_id,
            run.runbook.version,
            run.owner_id,
            run.agent_id,
            run.environment,
            self.current.step_id if self.current else None,
            RunStatus.ACTIVE if reopened else run.status,
            moment(run.started_at),
            None if reopened else moment(run.ended_at),
        )

    def has_passed(self, step_id: str) -> bool:
        """Return True if that step and all before it hold."""
        if self.run.status is RunStatus.ABANDONED:
            return False
        ids = [step.step_id for step in self.run.steps]
        if self.current:
            ids = ids[: ids.index(self.current.step_id)]
        return step_id in ids

    def guide(self) -> StepGuide | None:
        return guide_to(self.current, self.run.runbook.source, self.known) if self.current else None

    def step(self, step: Step) -> StepView:
        now = self.run.standing(step)
        verified, stale = (
            now.status is StepStatus.VERIFIED,
            self._is_here and why_stale(self.case, self.run, step),
        )
        waiting = "awaiting_verification" if unanswered(self.case, now.question) else ""
        status = (
            "blocked"
            if unanswered(self.case, now.escalation)
            else waiting or ("stale" if stale else now.status)
        )
        answer = Answer.PASSED if verified else Answer.FAILED
        result = (
            None
            if now.status is StepStatus.PENDING
            else result_of(answer, now.message, step, now.record)
        )
        return StepView(
            self.run.id,
            step.step_id,
            step.description,
            step.verification_method,
            status,
            now.grounds.kind if verified else None,
            now.evidence,
            result,
            now.attempts,
            moment(now.started_at),
            moment(now.ended_at),
        )


def verifier_view(verifier: Verifier) -> VerifierView:
    expect = verifier.expect.model_json_schema()
    return VerifierView(
        verifier.name,
        verifier.description,
        verifier.schema,
        verifier.example,
        verifier.obtain,
        expect,
        verifier.finds,
    )


def guide_to(step: Step, source: Source, known: Registry) -> StepGuide:
    verifier = known.verifiers.get(step.verification_method)
    needs = needed_keys(step, source, verifier)
    return StepGuide(
        **vars(step), verifier=verifier_view(verifier) if verifier else None, needs=needs
    )


def step_command(step: Step, keys: Iterable[str], verifier: Verifier | VerifierView | None) -> str:
    """Return the command that submits the step, with a gap for each key that must be sent."""
    command = f"toprope plan step {quote(step.step_id)}"
    found = verifier.finds if verifier else []
    gaps = {key: "..." for key in keys if key not in found}
    if not gaps:
        return command
    return f"{command} --evidence {quote(json.dumps(gaps))}"


def plan_hints(steps: tuple[Step, ...], known: Registry) -> list[str]:
    with_verifiers = [
        (step, verifier)
        for step in steps
        if (verifier := known.verifiers.get(step.verification_method))
    ]
    return list(
        dict.fromkeys(
            hint for step, verifier in with_verifiers for hint in key_hints(step, verifier.required)
        )
    )


def result_of(
    answer: Answer, reason: str, step: Step | None, record: str, latency_ms: int = 0
) -> ResultView:
    status = {Answer.PASSED: "pass", Answer.FAILED: "fail"}.get(answer, "inconclusive")
    artifacts = {"record": record} if record else {}
    return ResultView(
        status, reason, step.verification_method if step else "", artifacts, latency_ms
    )


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
