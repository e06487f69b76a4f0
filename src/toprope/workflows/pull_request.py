"""Verifying a pull request: everything runs again, under the target's policy, with a ledger that starts empty."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from toprope.checks.ci.pull_request.event import Event, commands, read_event
from toprope.checks.ci.pull_request.reviews import answers
from toprope.checks.ci.pull_request.target import base_for, fork_point
from toprope.checks.review.settings import load_settings
from toprope.core.decide import FOR_A_PERSON
from toprope.core.policy.declared import trusted_ci
from toprope.core.rules.review import awaits_review
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Reason, Verdict, join_truncated
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.github import GitHub, GitHubFailed
from toprope.system.scratch import scratch_folder
from toprope.workflows.history.report import Report, report
from toprope.workflows.import_ci import import_own_run
from toprope.workflows.judgment import approve, explain
from toprope.workflows.progress import Progress
from toprope.workflows.review.run import is_red, review
from toprope.workflows.verify import Request, verify
from toprope.workflows.workspace import Workspace


def verify_pull_request(
    folder: Path, target: str | None, request: Request, progress: Progress
) -> Report:
    """With a `target`, nothing is asked of GitHub. Without, the run's event says which pull request this is."""
    github = None if target else GitHub()
    hub = _Hub(github, read_event(github)) if github else None
    if hub and not request.claim:
        request = replace(request, claim=hub.event.pull_request.claim)

    def open_workspace() -> Workspace:
        git = Git.around(folder)
        base = base_for(git, hub.event) if hub else fork_point(git, target or "")
        return Workspace(folder, base, store, RunContext.PULL_REQUEST)

    def decide(workspace: Workspace) -> Verdict:
        if hub:
            hub.take_answers(
                workspace
            )  # before the gates too: an approved policy is the one to run
        notices = [*_uncommitted(workspace)]
        gates = verify(workspace, request, progress)
        if hub:
            notices += [*_take_own_run(workspace), *hub.take_answers(workspace)]
        if any(map(awaits_review, gates.reasons)) and not is_red(gates):
            notices += _take_review(workspace, progress)
        verdict = workspace.verdict()
        reasons = tuple(_for_a_pull_request(reason, workspace, hub) for reason in verdict.reasons)
        base_from = f"the target {hub.event.pull_request.base.ref if hub else target}"
        return replace(
            verdict, reasons=reasons, notices=(*verdict.notices, *notices), base_from=base_from
        )

    with scratch_folder() as store:
        made = report(open_workspace, decide)
    made = replace(made, rounds=(), in_review=True)  # one run has no history of repairs
    return (
        replace(made, repository=hub.event.repository, branch=hub.event.pull_request.head.ref)
        if hub
        else made
    )


class _Hub:
    """What people said on GitHub, turned into records."""

    def __init__(self, github: GitHub, event: Event) -> None:
        self.github, self.event = github, event
        self.lone_maintainer = False

    def take_answers(self, workspace: Workspace) -> tuple[Notice, ...]:
        """Record the accounts in the description and the approvals that count; say why others do not."""
        items = [reason.id for reason in workspace.verdict().reasons if reason.code in FOR_A_PERSON]
        if not items:
            return ()
        for line in commands(self.event.pull_request.body, "explain"):
            id, _, account = line.partition(" ")
            if id in items and account.strip(' "'):
                explain(workspace, id, account.strip(' "'))
        with suppress(
            Refusal
        ):  # the base's own word, also where it has no policy and the change's is run
            inherited = read_policy(workspace.read_base)
            self.lone_maintainer = bool(inherited and inherited.policy.pull_request.lone_maintainer)
        try:
            given = list(answers(self.github, self.event, self.lone_maintainer))
        except GitHubFailed as error:
            return (_unread("reviews", "pull-requests", error),)
        for id in items:
            if person := next((answer.login for answer in given if answer.clears(id)), None):
                with suppress(
                    Refusal
                ):  # approving a policy can do away with an item about a gate that it drops
                    approve(workspace, id, f"{person} (review)")
        refused = dict.fromkeys(f"{one.login} {one.objection}" for one in given if one.objection)
        return tuple(
            Notice("review-not-counted", f"an approval does not count: {why}") for why in refused
        )


def _uncommitted(workspace: Workspace) -> tuple[Notice, ...]:
    paths = workspace.changed_since(workspace.state.head)
    message = f"files that are not in the commit were verified with it; ignore what set-up steps write: {join_truncated(paths)}"
    return (Notice("uncommitted", message),) if paths else ()


def _take_own_run(workspace: Workspace) -> tuple[Notice, ...]:
    try:
        if workspace.policy.ci_steps:
            import_own_run(workspace)
    except Refusal as error:
        return (_unread("run", "actions", error),)
    return ()


def _take_review(workspace: Workspace, progress: Progress) -> list[Notice]:
    """Have the review made, or say why not. The description is the author's word, so it is not given as the task."""
    try:
        verdict = review(workspace, load_settings(), progress=progress)
    except Refusal as refusal:
        return [Notice("review-not-made", refusal.message)]
    was_begun = bool(verdict.rows)
    return (
        []
        if was_begun
        else [Notice("review-not-made", reason.message) for reason in verdict.reasons]
    )


def _unread(what: str, permission: str, error: Refusal) -> Notice:
    denied = isinstance(error, GitHubFailed) and error.status in (403, 404)
    advice = f"; the job needs the permission {permission}: read" if denied else ""
    return Notice(f"{what}-unread", f"the {what} could not be read: {error.message}{advice}")


def _for_a_pull_request(reason: Reason, workspace: Workspace, hub: _Hub | None) -> Reason:
    """The reason without what points into the ledger, which is gone after this run."""
    policy = workspace.policy
    if (
        reason.code in (Code.GATE_MISSING, Code.GATE_BLOCKED)
        and reason.subject in policy.ci_steps
        and hub
    ):
        job = trusted_ci(policy).job
        return replace(
            reason,
            log="",
            next=f"have job {job} finish first in this workflow (needs:), and run it again",
        )
    if awaits_review(reason):
        fix = "give the job TOPROPE_VERIFIER, TOPROPE_WORKER and the provider's key"
        return replace(
            reason,
            next=f"{fix}, or set model_review = false under [pull_request] on the target branch",
        )
    if reason.code not in FOR_A_PERSON:
        return replace(reason, log="")
    if hub is None:
        return replace(reason, next="a reviewer decides; approvals are read only in GitHub Actions")
    how = "an approving review of this head, from someone with write access who is not the author"
    alone = (
        f"; or a review comment from the author: toprope approve {reason.id}"
        if hub.lone_maintainer
        else ""
    )
    return replace(reason, next=how + alone)
