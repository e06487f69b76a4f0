"""What a verdict says differently in a pull request, whose ledger is gone after the run."""

from toprope.core.advice import Advice, command, sentence
from toprope.core.context import RuleContext, Statements
from toprope.core.policy.declared import trusted_ci
from toprope.core.records import Kind
from toprope.core.rules.review import awaits_review
from toprope.core.spec import SPEC_TESTS
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Reason, advice_for
from toprope.values import dataclass, replace

PULL_REQUEST_RUN = "pull-request"  # the name of the record


@dataclass(frozen=True)
class PullRequestRun:
    on_github: bool = False  # elsewhere, other jobs cannot be read
    lone_maintainer: bool = False  # the base's policy lets the author approve
    notices: tuple[Notice, ...] = ()  # what could not be read, made or counted
    reasons: tuple[Reason, ...] = ()  # why the gates' results may not be the commit's
    on_gitlab: bool = False


def gaps_named(context: RuleContext) -> Statements:
    if context.state.run_context is RunContext.PULL_REQUEST:
        run = _latest_run(context)
        yield from run.reasons
        yield from run.notices


def advised(context: RuleContext, reason: Reason, for_a_person: bool) -> Reason:
    """Return the reason with advice that can be followed in a pull request, if this is one."""
    if context.state.run_context is not RunContext.PULL_REQUEST:
        return reason
    run = _latest_run(context)
    if for_a_person:
        return reason.advised(_how_to_approve(run, reason.id))

    reason = replace(reason, log="")
    if reason.disclosable and (run.on_github or run.on_gitlab):
        where = ", as a line of the pull request's description"
        return reason.advised(sentence(advice_for(reason), where))
    if reason.code is Code.SPEC_FAILED:
        dispute = command("dispute", SPEC_TESTS, fill_in='"why"')
        offer = "fix the code; if the test contradicts the task or the docs, add to the description"
        return reason.advised(sentence(f"{offer}: ", dispute))
    if advice_for(reason).names("dispute"):
        return reason.advised(advice_for(reason).noting("a dispute is a line of the description"))
    if reason.subject == SPEC_TESTS and not reason.tests:
        configure = (
            "describe the task in the pull request, and give the job that runs it TOPROPE_WITNESS,"
            " TOPROPE_WORKER and the provider's key;"
            " or set model_review = false under [pull_request] on the target branch"
        )
        return reason.advised(sentence(configure))
    has_no_result = reason.code in (Code.GATE_MISSING, Code.GATE_BLOCKED)
    if run.on_github and has_no_result and reason.subject in context.policy.ci_steps:
        job = trusted_ci(context.policy).job
        wait = f"have job {job} finish first in this workflow (needs:), and run it again"
        return reason.advised(sentence(wait))
    if awaits_review(reason):
        configure = (
            "give the job that decides TOPROPE_VERIFIER, TOPROPE_WORKER and the provider's key,"
            " or set model_review = false under [pull_request] on the target branch"
        )
        return reason.advised(sentence(configure))
    return reason


def _how_to_approve(run: PullRequestRun, id: str) -> Advice:
    if run.on_gitlab:
        how = "an approval since the last push, from a Developer or above"
        if not run.lone_maintainer:
            how += " who is not the author"
        return sentence(how, "; then retry this job")
    if not run.on_github:
        return sentence("a reviewer decides; approvals are read only on GitHub and GitLab")
    how = "an approving review of this head, from someone with write access who is not the author"
    if run.lone_maintainer:
        return sentence(how, "; or a review comment from the author: ", command("approve", id))
    return sentence(how)


def _latest_run(context: RuleContext) -> PullRequestRun:
    records = context.all(Kind.OBSERVATION, PULL_REQUEST_RUN)
    if not records:
        return PullRequestRun()
    return records[-1].read(PullRequestRun)
