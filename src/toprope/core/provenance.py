"""Where a CI result came from, and the chain that ties it to one commit."""

import posixpath

from toprope.core.codec import decode
from toprope.core.policy.declared import trusted_ci
from toprope.core.policy.model import Policy
from toprope.core.records import Record, Status
from toprope.values import dataclass

SUCCESS = "success"
FAILURES = ("failure", "timed_out")


@dataclass(frozen=True)
class Step:
    name: str
    conclusion: str | None = None


@dataclass(frozen=True)
class CiSource:
    """The `ci` key of a CI record's detail. Down to `steps`, it is also evidence/3's `source`."""

    repository: str | None = None
    run_id: int | None = None
    run_attempt: int | None = None
    workflow: str | None = None
    job: str | None = None
    job_run_id: int | None = None
    job_run_attempt: int | None = None
    job_head_sha: str | None = None
    event: str | None = None
    head_sha: str | None = None
    steps: tuple[Step, ...] = ()  # of a matrix: what its legs come to together
    branch: str = ""
    saved: bool = False  # read from a file, not from the API
    # For the run that toprope itself was part of: the commit that the job checked out.
    own_commit: str = ""

    def conclusion(self, step: str) -> str | None:
        ends = [one.conclusion for one in self.steps if one.name == step]
        if not ends:
            return None
        if len(ends) > 1:
            return "ambiguous"
        return ends[0]


def source_of(record: Record) -> CiSource:
    return decode(CiSource, record.detail.get("ci", {}))


def status_of(conclusion: str | None) -> Status:
    """Return the status for a step's conclusion. Only success is a pass."""
    if conclusion == SUCCESS:
        return Status.PASS
    if conclusion in FAILURES:
        return Status.FAIL
    return Status.BLOCKED


def undeclared(policy: Policy) -> str:
    """Return what the policy's [ci] table fails to name; empty if it is complete."""
    missing = [key for key, value in vars(trusted_ci(policy)).items() if not value]
    if missing:
        return f"the policy's [ci] table does not name the {', '.join(missing)} to trust"
    return ""


def is_workflow(path: str | None, policy: Policy) -> bool:
    wanted = posixpath.normpath(trusted_ci(policy).workflow)
    return path is not None and (path == wanted or path.startswith(f"{wanted}@"))


def wrong_run(source: CiSource, policy: Policy, head: str) -> str:
    """Return why a run does not speak of the commit `head`; empty if it does."""
    tested = source.own_commit or source.head_sha
    if tested != head:
        return f"the run tested commit {tested}, not {head}"
    if source.event in policy.ci_head_events or source.own_commit:
        return ""
    fault = f"the run's event is {source.event}"
    if str(source.event).startswith("pull_request"):
        fault += " (such a run tests a merge commit)"
    return f"{fault}, and ci_head_events allows {', '.join(policy.ci_head_events)}"


def broken_link(source: CiSource, policy: Policy, head: str) -> str:
    """Return the first broken link between policy, run, job and commit; empty if all hold."""
    trusted = trusted_ci(policy)
    fault = wrong_run(source, policy, head) or undeclared(policy)
    if fault:
        return fault
    if (source.repository or "").lower() != trusted.repository.lower():
        fault = f"the run belongs to the repository {source.repository}"
        return f"{fault}, and the policy names {trusted.repository}"
    if not is_workflow(source.workflow, policy):
        fault = f"the run is of the workflow {source.workflow}"
        return f"{fault}, and the policy names {trusted.workflow}"
    if source.job != trusted.job:
        return f"the job is {source.job!r}, and the policy names {trusted.job!r}"
    for key, said, of_job, of_run in (
        ("job_run_id", "belongs to run", source.job_run_id, source.run_id),
        ("job_run_attempt", "belongs to attempt", source.job_run_attempt, source.run_attempt),
        ("job_head_sha", "ran commit", source.job_head_sha, source.head_sha),
    ):
        if of_job is None:
            return f"there is no {key}, so the job cannot be tied to its run and commit"
        if of_job != of_run:
            return f"the job {said} {of_job}, not {of_run}"
    return ""
