"""Verifiers that ask GitHub. Which repository they ask about is never taken from the evidence."""

import re
from typing import Any

from pydantic import Field

from toprope.checks.plans.verifiers.contract import (
    Evidence,
    Expect,
    Failed,
    Inquiry,
    Result,
    Verifier,
    key,
    passed,
)
from toprope.core.plan import Grounds
from toprope.core.policy.declared import trusted_ci
from toprope.core.verdict import RowKind, join_truncated
from toprope.system.errors import Refusal
from toprope.system.github import GitHub, GitHubFailed

FIND_THE_RUN = "push, then: gh run list --commit $(git rev-parse HEAD) --json databaseId"
FIND_THE_PULL_REQUEST = "gh pr view --json url"


class CiRun(Evidence):
    ci_run_id: str = key("the id of a GitHub Actions run of HEAD", FIND_THE_RUN, "8123456789")


class WhichWorkflow(Expect):
    workflow: str = Field(
        "", description="the workflow's file; by default the policy's [ci] workflow, or else any"
    )


class PullRequest(Evidence):
    branch_name: str = key(
        "the branch that you are on", "git branch --show-current", "fix-discount"
    )
    pr_url: str = key(
        "its pull request", FIND_THE_PULL_REQUEST, "https://github.com/owner/name/pull/7"
    )


class WhichTarget(Expect):
    base: str = Field("", description="the branch that it must be opened against")


def ci_green(evidence: CiRun, expect: WhichWorkflow, inquiry: Inquiry) -> Result:
    policy, state = inquiry.case.policy, inquiry.case.state
    if not re.fullmatch(r"[0-9]{1,20}", id := evidence.ci_run_id):
        raise Failed(
            f"{id[:80]!r} is not the id of a GitHub Actions run, which is a number", FIND_THE_RUN
        )
    github, path = GitHub(), f"/repos/{_repository(inquiry)}/actions/runs/{id}"
    run = _get(github, path, f"run {id}", FIND_THE_RUN)
    if run.get("head_sha") != state.head:
        raise Failed(
            f"run {id} is of commit {str(run.get('head_sha'))[:12]}, not of HEAD", FIND_THE_RUN
        )
    if uncommitted := inquiry.changed_since(state.head):
        raise Failed(
            f"run {id} did not see what is uncommitted: {join_truncated(uncommitted)}",
            f"commit and {FIND_THE_RUN}",
        )
    workflow, ran = expect.workflow or trusted_ci(policy).workflow, str(run.get("path"))
    if workflow and ran.partition("@")[0].rpartition("/")[2] != workflow.rpartition("/")[2]:
        raise Failed(f"run {id} is of {ran}, not of {workflow}", FIND_THE_RUN)
    if run.get("event") == "pull_request_target":
        raise Failed(
            f"run {id} was started by pull_request_target, which checks out the base's code",
            FIND_THE_RUN,
        )
    if run.get("status") != "completed":
        raise Refusal(
            f"run {id} has not finished", f"gh run watch {id}, then submit this step again"
        )
    if run.get("conclusion") != "success":
        raise Failed(
            f"run {id} ended in {run.get('conclusion')}", f"fix it, commit and {FIND_THE_RUN}"
        )
    _require_jobs_passed(id, github.pages(f"{path}/jobs", "jobs", filter="all"))
    if waiting := _edited_workflow(ran.partition("@")[0], inquiry):
        return waiting
    return passed(
        f"run {id} of {ran} succeeded on HEAD", Grounds(RowKind.CI_EXECUTION, state.content)
    )


def pr_opened(evidence: PullRequest, expect: WhichTarget, inquiry: Inquiry) -> Result:
    repository, state = _repository(inquiry), inquiry.case.state
    found = re.fullmatch(
        r"https?://[^/]+/([^/]+/[^/]+)/pull/([0-9]{1,12})([/?#].*)?", evidence.pr_url
    )
    if not found or found[1].lower() != repository.lower():
        raise Failed(
            f"{evidence.pr_url[:200]} is not a pull request of {repository}", FIND_THE_PULL_REQUEST
        )
    name = f"pull request {found[2]}"
    pull = _get(GitHub(), f"/repos/{repository}/pulls/{found[2]}", name, FIND_THE_PULL_REQUEST)
    head, base = pull.get("head") or {}, (pull.get("base") or {}).get("ref")
    if head.get("ref") != evidence.branch_name:
        raise Failed(
            f"{name} is from the branch {head.get('ref')}, not {evidence.branch_name[:200]}"
        )
    if pull.get("state") != "open" and not pull.get("merged"):
        raise Failed(f"{name} was closed without being merged", "reopen it, or: gh pr create")
    if expect.base and base != expect.base:
        raise Failed(f"{name} is against {base}, and the plan asks for {expect.base}")
    if head.get("sha") != state.head:
        raise Failed(f"{name} is at commit {str(head.get('sha'))[:12]}, not at HEAD", "git push")
    return passed(f"{name} holds HEAD and is {'merged' if pull.get('merged') else 'open'}")


def _edited_workflow(path: str, inquiry: Inquiry) -> Result | None:
    """Ask a person about the workflow that verifies the step, if the change edits it."""
    policy = inquiry.case.policy
    state = inquiry.case.state
    if policy.ci_steps and path == trusted_ci(policy).workflow:
        return None  # an edit to the workflow of the policy's CI gates is `policy-changed` already
    if path not in inquiry.changed_since(state.base):
        return None
    return inquiry.ask(f"the change edits {path}, which verifies this step", state.entry(path))


def _require_jobs_passed(id: str, jobs: list[Any]) -> None:
    """Fail unless the run's jobs passed.

    A run also succeeds when every job was skipped, or when one failed under continue-on-error.
    """
    ends = {
        job["name"]: job.get("conclusion")
        for job in sorted(jobs, key=lambda job: job.get("run_attempt", 1))
    }
    failed = [name for name, end in ends.items() if end not in ("success", "skipped", "neutral")]
    if failed:
        raise Failed(
            f"run {id} succeeded, but not these jobs in it: {join_truncated(failed)}",
            "fix them and push",
        )
    if "success" not in ends.values():
        raise Failed(f"no job ran in run {id}", FIND_THE_RUN)


def _get(github: GitHub, path: str, name: str, fix: str) -> dict[str, Any]:
    try:
        return dict(github.get(path))
    except GitHubFailed as error:
        if (
            error.status == 404 and github.token
        ):  # with no token, a private repository's answer is the same
            raise Failed(f"GitHub knows no {name} in this repository", fix) from error
        raise


def _repository(inquiry: Inquiry) -> str:
    policy, git = inquiry.case.policy, inquiry.git
    remote = (
        git.maybe("remote", "get-url", "upstream") or git.maybe("remote", "get-url", "origin") or ""
    )
    of_remote = re.fullmatch(r"(?:\w+://[^/]+/|[^/:]+:)([\w-]+/[\w.-]+?)(?:\.git)?/?", remote)
    if name := trusted_ci(policy).repository or (of_remote and of_remote[1]):
        return name
    fix = 'set [ci] repository = "owner/name" in the policy, or add the remote origin'
    raise Refusal("nothing says which GitHub repository this is", fix)


VERIFIERS = (
    Verifier(
        "verify_ci_green",
        "A GitHub Actions run of HEAD succeeded, with all its jobs, and nothing is uncommitted.",
        CiRun,
        ci_green,
        WhichWorkflow,
    ),
    Verifier(
        "verify_pr_opened",
        "A pull request of this repository holds HEAD, and is open or merged.",
        PullRequest,
        pr_opened,
        WhichTarget,
    ),
)
