"""Turning what people wrote on a pull request into records."""

from collections.abc import Sequence
from contextlib import suppress

from toprope.checks.ci.pull_request.answers import ChangeRequest
from toprope.core.decide import is_for_a_person
from toprope.core.spec import SPEC_TESTS
from toprope.core.verdict import Code, Notice, NoticeCode
from toprope.store.policy.parse import read_policy
from toprope.system.errors import Refusal
from toprope.system.github import GitHubFailed
from toprope.workflows.answers import reject
from toprope.workflows.judgment import approve, explain
from toprope.workflows.pull_request.hosts import Host
from toprope.workflows.quoted import disputes_in, explanations_in
from toprope.workflows.spec.dispute import dispute
from toprope.workflows.workspace import Workspace

LONGEST_QUOTE = 500


def take_explanations(workspace: Workspace, host: Host) -> None:
    reasons = workspace.verdict().reasons
    wanted = [reason.id for reason in reasons if is_for_a_person(reason) or reason.disclosable]
    for id, explanation in explanations_in(host.description):
        if id in wanted and explanation:
            explain(workspace, id, explanation)


def take_reviews(workspace: Workspace, host: Host) -> list[Notice]:
    """Record what the reviews make of each item, and say why any approval does not count."""
    verdict = workspace.verdict()
    items = [reason.id for reason in verdict.reasons if is_for_a_person(reason)]
    disclosed = [reason.id for reason in verdict.disclosed]
    if not (items or disclosed) or not host.read_answers:
        return []
    try:
        answers = host.read_answers(has_lone_maintainer(workspace))
    except GitHubFailed as error:
        return [unread(host, NoticeCode.REVIEWS_UNREAD, "reviews", "pull-requests", error)]

    problems = []
    for request in answers.requests:
        problem = f"no approval counts while {request.login} requests changes"
        if request.words:
            problem += f": {request.words[:LONGEST_QUOTE]}"
        problems.append(problem)
    for approval in answers.approvals:
        if approval.objection:
            problems.append(f"an approval does not count: {approval.login} {approval.objection}")
    notices = [Notice(NoticeCode.REVIEW_NOT_COUNTED, problem) for problem in problems]
    if answers.requests:
        _send_back(workspace, [*items, *disclosed], answers.requests)
        return notices

    for id in items:
        approvers = [approval.login for approval in answers.approvals if approval.clears(id)]
        if approvers:
            # Approving a policy can do away with an item about a gate that it drops.
            with suppress(Refusal):
                approve(workspace, id, f"{approvers[0]} (review)")
    if answers.doubt:
        notices.append(Notice(NoticeCode.RUN_UNREAD, answers.doubt))
    return notices


def _send_back(workspace: Workspace, items: list[str], requests: Sequence[ChangeRequest]) -> None:
    """Reject the items, unless the requests are of earlier commits and so may have been met."""
    for request in requests:
        if request.is_of_head:
            words = request.words[:LONGEST_QUOTE] or "see the review's comments"
            for id in items:
                reject(workspace, id, words, f"{request.login} (review)")
            return


def take_disputes(workspace: Workspace, host: Host) -> list[Notice]:
    """Record the description's disputes, and say why any does not count."""
    disputes = disputes_in(host.description)
    if not disputes:
        return []
    reasons = workspace.verdict().reasons
    notices = []
    for test, why in disputes:
        tests = [test]
        if test == SPEC_TESTS:  # each run writes them anew, under names that nobody can know
            tests = [reason.subject for reason in reasons if reason.code is Code.SPEC_FAILED]
        try:
            for each in tests:
                dispute(workspace, each, why)
        except Refusal as refusal:
            message = f"a dispute does not count: {refusal.message}"
            notices.append(Notice(NoticeCode.DISPUTE_NOT_COUNTED, message))
    return notices


def has_lone_maintainer(workspace: Workspace) -> bool:
    """Return True if the base says so. A change's own policy never does, even where it is run."""
    try:
        inherited = read_policy(workspace.read_base)
    except Refusal:
        return False
    return inherited is not None and inherited.policy.pull_request.lone_maintainer


def unread(host: Host, code: NoticeCode, what: str, permission: str, error: Refusal) -> Notice:
    """Return the notice that something could not be read, with the permission that it takes."""
    message = f"the {what} could not be read: {error.message}"
    if isinstance(error, GitHubFailed) and error.status in (401, 403, 404):
        if host.run.on_github:
            message += f"; the job needs the permission {permission}: read"
        else:
            message += f"; {error.fix}"
    return Notice(code, message)
