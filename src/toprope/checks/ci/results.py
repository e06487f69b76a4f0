"""What one run establishes for each of the policy's CI steps."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from toprope.checks.ci.payloads import Job, Jobs, Run
from toprope.checks.ci.workflow import Checkout, WrittenJob, written_job
from toprope.core.policy.declared import trusted_ci
from toprope.core.policy.model import Policy
from toprope.core.provenance import (
    FAILURES,
    SUCCESS,
    CiSource,
    Step,
    broken_link,
    status_of,
    wrong_run,
)
from toprope.core.records import Status
from toprope.core.verdict import join_truncated
from toprope.store.policy.parse import Reader
from toprope.store.policy.workflow_syntax import name_pattern
from toprope.system.errors import Refusal

_AMBIGUOUS = "ambiguous"


@dataclass(frozen=True)
class Result:
    conclusion: str | None
    problem: str = ""
    pending: bool = False

    @property
    def status(self) -> Status:
        return status_of(self.conclusion)


@dataclass(frozen=True)
class Reading:
    run: Run
    source: CiSource
    results: Mapping[str, Result]  # by gate


def read_run(
    policy: Policy, run: Run, jobs: Jobs, head: str, read: Reader, event_commit: str = ""
) -> Reading:
    """Return the result of each CI gate in a run.

    `read` gives the files of the commit `head`. `event_commit` is GITHUB_SHA, where toprope is
    itself part of this run.
    """
    source = source_for(run, policy, jobs.saved)
    if not policy.ci_steps:
        _insist(wrong_run(source, policy, head))
        return Reading(run, source, {})
    written, is_leg = written_job(trusted_ci(policy), read)
    if event_commit:
        took_head = written.checkout is Checkout.HEAD or (
            written.checkout is Checkout.UNKNOWN and run.head_sha == head
        )
        source = replace(source, own_commit=run.head_sha if took_head else event_commit)
    _insist(broken_link(source, policy, head))
    legs = _legs(source, policy, head, jobs, is_leg)
    doubt = _doubt(run, source, written, jobs, legs)
    # During a re-run, a job that is listed only for an earlier attempt may be about to start.
    early = (
        not run.finished
        and not event_commit
        and all(leg.run_attempt != run.run_attempt for leg in legs)
    )
    results = {}
    for gate, step in policy.ci_steps.items():
        result = _together([_in_leg(leg, step) for leg in legs], step, written, doubt)
        if early or (not run.finished and not legs):
            result = replace(result, pending=True)
        results[gate] = result
    judged = {policy.ci_steps[gate]: result.conclusion for gate, result in results.items()}
    seen = {step.name: step.conclusion for step in legs[0].steps or ()} if len(legs) == 1 else {}
    steps = [Step(name, end) for name, end in (seen | judged).items() if end or name in seen]
    return Reading(run, replace(source, steps=tuple(steps)), results)


def source_for(run: Run, policy: Policy, saved: bool = False) -> CiSource:
    """The source of a run's results, supposing that its jobs are its own."""
    return CiSource(
        repository=run.repository.full_name if run.repository else None,
        run_id=run.id,
        run_attempt=run.run_attempt,
        workflow=run.path,
        job=trusted_ci(policy).job,
        job_run_id=run.id,
        job_run_attempt=run.run_attempt,
        job_head_sha=run.head_sha,
        event=run.event,
        head_sha=run.head_sha,
        branch=run.head_branch or "",
        saved=saved,
    )


def _insist(fault: str) -> None:
    if fault:
        raise Refusal(
            f"this run is not evidence here: {fault}",
            "toprope import-ci finds the run for HEAD by itself",
        )


def _legs(
    source: CiSource, policy: Policy, head: str, jobs: Jobs, is_leg: Callable[[str], bool]
) -> list[Job]:
    """The policy's job, or each leg of its matrix, as it last ran."""
    legs = [job for job in jobs.items if is_leg(job.name)]
    if jobs.saved and not legs:
        _insist(
            broken_link(
                replace(source, job=join_truncated([job.name for job in jobs.items])), policy, head
            )
        )
    for leg in legs:
        # A partial re-run leaves the other jobs at their earlier attempt.
        # Only the whole list shows that none is later.
        stands = jobs.whole and 0 < (leg.run_attempt or 0) <= (source.run_attempt or 0)
        attempt = source.run_attempt if stands else leg.run_attempt
        own = replace(
            source, job_run_id=leg.run_id, job_run_attempt=attempt, job_head_sha=leg.head_sha
        )
        _insist(broken_link(own, policy, head))
    last = {leg.name: leg.run_attempt for leg in sorted(legs, key=lambda leg: leg.run_attempt or 0)}
    newest = max(filter(None, last.values()), default=0)
    # A skipped matrix is listed once under its unexpanded name, which no later attempt replaces.
    kept = (leg for leg in legs if leg.run_attempt == newest or leg.conclusion != "skipped")
    return [leg for leg in kept if leg.run_attempt == last[leg.name]]


def _doubt(run: Run, source: CiSource, written: WrittenJob, jobs: Jobs, legs: list[Job]) -> str:
    """Why even a success in each of these legs would prove nothing."""
    if not legs:
        names = join_truncated([job.name for job in jobs.items]) or "none yet"
        return f"the run has no job {source.job!r}; it has {names}"
    if written.checkout is Checkout.OTHER:
        return "the job checks out a fixed ref, not this commit"
    if (
        written.checkout is Checkout.EVENT
        and run.event.startswith("pull_request")
        and not source.own_commit
    ):
        return (
            "the job tested a merge commit;"
            " have it check out ref: ${{ github.event.pull_request.head.sha }}"
        )
    if len(legs) < (written.legs or 0):
        return f"only {len(legs)} of the {written.legs} legs of the matrix are there"
    if written.legs is None and not jobs.whole and any(leg.name != source.job for leg in legs):
        return "these may not be all the legs of the matrix; save the run's whole list of jobs"
    now = Counter(leg.name for leg in legs)
    ever = Counter((job.name, job.run_attempt) for job in jobs.items)
    if any(count > now[name] for (name, _), count in ever.items() if name in now):
        return (
            "legs that share one name were partly run again, and cannot be told apart;"
            " re-run all jobs"
        )
    return ""


def _in_leg(leg: Job, step: str) -> Result:
    ends = [one.conclusion for one in leg.steps or () if re.fullmatch(name_pattern(step), one.name)]
    where = f"step {step!r} of job {leg.name!r}"
    if failed := [end for end in ends if end in FAILURES]:
        return Result(failed[0], f"{where}: {failed[0]}")
    if len(ends) > 1:
        return Result(
            _AMBIGUOUS,
            f"job {leg.name!r} has {len(ends)} steps named {step!r}; give each its own name",
        )
    if ends == [SUCCESS] and leg.conclusion in ("cancelled", "skipped"):
        return Result(leg.conclusion, f"job {leg.name!r}: {leg.conclusion}")
    if ends and ends[0]:
        return Result(ends[0], "" if ends[0] == SUCCESS else f"{where}: {ends[0]}")
    if leg.status not in (None, "completed"):
        return Result(None, f"{where} has not finished", pending=True)
    return Result(
        None, f"{where} is absent{f' (the job: {leg.conclusion})' if leg.conclusion else ''}"
    )


def _together(results: list[Result], step: str, written: WrittenJob, doubt: str) -> Result:
    """Every leg must pass. A failure rules, then whatever else is no pass."""
    others = [result for result in results if result.status is not Status.PASS]
    if others:
        return min(
            others, key=lambda result: (result.status is not Status.FAIL, not result.pending)
        )
    if doubt:
        return Result(_AMBIGUOUS if results else None, doubt)
    if written.forgives(step):
        return Result(
            _AMBIGUOUS,
            f"step {step!r} has continue-on-error, so GitHub reports success even if it failed",
        )
    return Result(SUCCESS)
