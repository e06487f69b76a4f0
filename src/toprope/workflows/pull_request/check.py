"""The check's two halves, running the change and deciding, in one job or in a job each."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from toprope.checks.ci.pull_request.description import claim_in
from toprope.checks.review.settings import load_settings
from toprope.core.codec import encode
from toprope.core.records import Authority, Claim, Kind
from toprope.core.rules.pull_request import PULL_REQUEST_RUN, PullRequestRun
from toprope.core.rules.review import awaits_review
from toprope.core.state import RunContext
from toprope.core.verdict import Notice, NoticeCode, Verdict
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.json_file import write_object
from toprope.system.scratch import scratch_folder
from toprope.workflows.history.report import Report, report
from toprope.workflows.judgment import approve
from toprope.workflows.own_files import make_room
from toprope.workflows.pin import make_claim
from toprope.workflows.progress import Progress
from toprope.workflows.pull_request.checkout import (
    copy_to_read,
    require_no_credentials,
    uncommitted,
)
from toprope.workflows.pull_request.hosts import Host
from toprope.workflows.pull_request.people import (
    has_lone_maintainer,
    take_disputes,
    take_explanations,
    take_reviews,
    unread,
)
from toprope.workflows.pull_request.result import (
    LARGEST_RESULT,
    SCHEMA,
    Result,
    admit,
    evidence_of,
    parse_result,
)
from toprope.workflows.quoted import without_commands
from toprope.workflows.review.run import is_red, review
from toprope.workflows.spec.tasks import note_prompt
from toprope.workflows.verify import Request, verify
from toprope.workflows.workspace import Workspace


def run_and_decide(folder: Path, host: Host, request: Request, progress: Progress) -> Report:
    """Return the report of a job that does it all."""

    def verdict_of(workspace: Workspace) -> Verdict:
        notices = _take_policy_approval(workspace, host)
        _run_change(workspace, host, request, progress)
        reasons, left_over = uncommitted(workspace)
        run = replace(host.run, reasons=reasons, notices=(*host.run.notices, *notices, *left_over))
        return _decide(workspace, host, run, progress, may_run_code=True)

    with scratch_folder() as store:
        return _report(host, lambda: _open_checkout(folder, host, store), verdict_of)


def run_and_export(
    folder: Path, host: Host, request: Request, path: Path, progress: Progress
) -> Report:
    """Run the change, and write the result for another job. The report holds no approval."""
    with scratch_folder() as store:
        workspace = _open_checkout(folder, host, store)
        if host.run.on_github:
            require_no_credentials(workspace.git)
        make_room(workspace, path)
        _run_change(workspace, host, request, progress)
        evidence = evidence_of(workspace)
        reasons, notices = uncommitted(workspace)
        take_explanations(workspace, host)
        verdict = _conclude(workspace, host, replace(host.run, reasons=reasons, notices=notices))
        made = _report(host, lambda: workspace, lambda _: verdict)

        # The change's own policy runs now too, so that approving it takes no second run.
        policies = workspace.policies
        if policies.edit and policies.proposed != policies.inherited:
            approve(workspace, policies.edit.id, "nobody yet")
            workspace.refresh()
            if not is_red(workspace.verdict()):
                _run_change(workspace, host, request, progress)
            evidence |= evidence_of(workspace)
    result = Result(SCHEMA, verdict.head, verdict.base, host.target, evidence, request.claim)
    write_object(path, encode(result, stored=True))
    return made


def decide_from_file(
    folder: Path, host: Host, path: Path, claim: Claim | None, progress: Progress
) -> Report:
    """Return the report on the commit that is checked out, from the result at `path`."""
    git = Git.around(folder)
    if not path.is_file():
        message = f"the change's job has left no result at {path}"
        raise Refusal(message, "see why that job failed, and run it again")
    with path.open("rb") as file:
        result = parse_result(file.read(LARGEST_RESULT + 1))
    return decide_from(result, git, host, git.commit("HEAD") or "", claim, progress)


def decide_from(
    result: Result, git: Git, host: Host, commit: str, claim: Claim | None, progress: Progress
) -> Report:
    """Return the report on `commit`, from another job's result. None of the change's code runs."""

    def open_copy() -> Workspace:
        base = host.find_base(git)
        copy_to_read(git, commit, base, copy)
        return Workspace(copy, base, store, RunContext.PULL_REQUEST)

    def verdict_of(workspace: Workspace) -> Verdict:
        _note(workspace, host.run)
        notices = _take_policy_approval(workspace, host)
        evidence = admit(workspace, result, "the change's job")
        claimed = claim or result.claim or claim_in(host.description)
        if claimed:
            make_claim(workspace, claimed)
        run = replace(
            host.run,
            reasons=(*host.run.reasons, *evidence.reasons),
            notices=(*host.run.notices, *notices, *evidence.notices),
        )
        return _decide(workspace, host, run, progress, may_run_code=False)

    with scratch_folder() as store, scratch_folder() as copy:
        made = _report(host, open_copy, verdict_of)
    return replace(made, repository=host.repository or git.root.name)


def _open_checkout(folder: Path, host: Host, store: Path) -> Workspace:
    base = host.find_base(Git.around(folder))
    return Workspace(folder, base, store, RunContext.PULL_REQUEST)


def _report(
    host: Host, open_workspace: Callable[[], Workspace], decide: Callable[[Workspace], Verdict]
) -> Report:
    made = report(open_workspace, decide)
    return replace(
        made,
        rounds=(),  # one run has no history of repairs
        in_review=True,
        repository=host.repository or made.repository,
        branch=host.branch or made.branch,
    )


def _take_policy_approval(workspace: Workspace, host: Host) -> list[Notice]:
    """Take the approvals early if the policy is edited, since an approved one is the exam."""
    if not workspace.policies.edit:
        return []
    take_explanations(workspace, host)
    notices = take_reviews(workspace, host)
    workspace.refresh()
    return notices


def _run_change(workspace: Workspace, host: Host, request: Request, progress: Progress) -> None:
    task = without_commands(host.description).strip()
    if task and workspace.policy.review.spec_tests:
        note_prompt(workspace, PULL_REQUEST_RUN, task)
    claim = request.claim or claim_in(host.description)
    verify(workspace, replace(request, claim=claim), progress)


def _decide(
    workspace: Workspace, host: Host, run: PullRequestRun, progress: Progress, may_run_code: bool
) -> Verdict:
    """Add what the service, people and a model say to the gates' results."""
    _note(workspace, run)
    gates = workspace.verdict()
    notices = [*run.notices, *take_disputes(workspace, host), *_take_ci(workspace, host)]
    take_explanations(workspace, host)
    notices += take_reviews(workspace, host)
    if any(awaits_review(reason) for reason in gates.reasons) and not is_red(gates):
        notices += _take_review(workspace, progress, may_run_code)
    return _conclude(workspace, host, replace(run, notices=tuple(notices)))


def _conclude(workspace: Workspace, host: Host, run: PullRequestRun) -> Verdict:
    _note(workspace, replace(run, lone_maintainer=has_lone_maintainer(workspace)))
    return replace(workspace.verdict(), base_from=f"the target {host.target}")


def _note(workspace: Workspace, run: PullRequestRun) -> None:
    workspace.record(Kind.OBSERVATION, PULL_REQUEST_RUN, Authority.LOCAL, run)


def _take_ci(workspace: Workspace, host: Host) -> list[Notice]:
    try:
        if host.import_ci and workspace.policy.ci_steps:
            host.import_ci(workspace)
    except Refusal as error:
        return [unread(host, NoticeCode.RUN_UNREAD, "run", "actions", error)]
    return []


def _take_review(workspace: Workspace, progress: Progress, may_run_code: bool) -> list[Notice]:
    """Have the review made, or say why it was not."""
    try:
        # The description is the author's own word, so it is not given as the task.
        verdict = review(workspace, load_settings(), progress=progress, may_run_code=may_run_code)
    except Refusal as refusal:
        return [Notice(NoticeCode.REVIEW_NOT_MADE, refusal.message)]
    if verdict.rows:  # a review that is refused before it begins has none
        return []
    return [Notice(NoticeCode.REVIEW_NOT_MADE, reason.message) for reason in verdict.reasons]
