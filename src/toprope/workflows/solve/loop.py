"""The loop: baseline, implement, witness, verify, review, repair."""

from dataclasses import dataclass, replace

from toprope.checks.crossrun.scratch.tree import left_out_notices
from toprope.checks.review.agents import agent_for, run_agent
from toprope.checks.review.models import Budget
from toprope.checks.review.roles import ModelRoles
from toprope.core.decide import FOR_A_PERSON, verdict_from
from toprope.core.events import Stage, Stop
from toprope.core.policy.model import REVIEW
from toprope.core.records import Claim
from toprope.core.reviews import Basis, Review
from toprope.core.rules.crossrun import crossruns
from toprope.core.rules.review import awaits_review, grading
from toprope.core.verdict import Code, Outcome, Reason, Verdict, counted
from toprope.workflows.judgment import explain
from toprope.workflows.review.run import give_review, is_red
from toprope.workflows.review.trial import Ending, try_test
from toprope.workflows.solve.journal import Journal
from toprope.workflows.solve.prompt import worker_prompt
from toprope.workflows.solve.witness import author_witness
from toprope.workflows.solve.worktrees import Worktrees
from toprope.workflows.status import verdict_or_blocked
from toprope.workflows.verify import Request, verify

LONGEST_EXPLANATION = 4000
_BEYOND_THE_AGENT = (
    *(
        Code.ESCALATED,
        Code.CROSSRUN_UNAVAILABLE,
        Code.VERIFIER_NOT_INDEPENDENT,
        Code.WITNESS_NOT_INDEPENDENT,
    ),
    *(Code.GATE_MISSING, Code.INADMISSIBLE, Code.BAD_LEDGER, Code.NO_BASE),
)
# A review comes before these: it answers the first two, and a repair would void an attestation.
_AFTER_REVIEW = (Code.REVIEW_FAILED, Code.FINDING_OPEN, Code.RUNG_MISSING, Code.STALE)


@dataclass(frozen=True)
class Job:
    task: str
    agent: str  # a preset's name, or a command
    revisions: int = 2
    claim: Claim | None = None


class Loop:
    def __init__(
        self,
        job: Job,
        worktrees: Worktrees,
        model_roles: ModelRoles,
        budget: Budget,
        journal: Journal,
    ) -> None:
        self.job, self.worktrees, self.model_roles, self.budget, self.journal = (
            job,
            worktrees,
            model_roles,
            budget,
            journal,
        )
        self.judge = worktrees.judge
        self.problem = ""  # what went wrong with the agent's last turn
        self._policy = self.judge.policy
        self._baseline = verdict_from([])
        self._told: set[str] = set()  # items for a person that the agent has had its chance to undo
        self._objections: list[Reason] = []
        self._unproven: list[Reason] = []
        self._witness_sought = False
        self._accounts: dict[str, str] = {}  # what it said of those that it was sent back for

    def run(self) -> Stop:
        self.journal.begin(Stage.BASELINE)
        self._baseline = verify(self.judge, Request())
        self.journal.end(_summary(self._baseline), self._baseline)
        self._told = {reason.id for reason in self._baseline.reasons}
        todo = [reason for reason in self._baseline.reasons if reason.code is Code.GATE_FAILED]
        for revision in range(self.job.revisions + 1):
            self.journal.revision = revision
            if stop := self._turn(todo):
                return stop
            verdict = self._assess()
            todo = self._agents_work(verdict)
            if verdict.verdict is Outcome.READY:
                return Stop.READY
            if (
                not todo
                or self._objections
                or any(reason.code is Code.ESCALATED for reason in verdict.reasons)
            ):
                return Stop.BUDGET if self.budget.exhausted else Stop.PERSON
        return Stop.PERSON if verdict.verdict is Outcome.NEEDS_HUMAN else Stop.REVISIONS

    def verdict(self) -> Verdict:
        """Where the work stands. Nothing runs."""
        demands = replace(self.model_roles.demands, required=bool(self.model_roles.verifier))
        verdict = verdict_or_blocked(lambda: self.judge.verdict(demands))
        # Green gates say nothing about a task that was not attempted.
        idle = (
            []
            if self.worktrees.changed()
            else [Reason(Code.NO_WITNESS, "the task", "the agent changed nothing")]
        )
        lost = [
            Reason(Code.DRIFT, path, "a patch cannot carry edits to a submodule")
            for path in self.worktrees.left_behind
        ]
        whole = verdict_from([*verdict.reasons, *idle, *lost, *self._unproven, *self._objections])
        # Dependence that came to light late is why no review was made; the missing review is not the agent's work.
        if self._objections:
            whole = verdict_from([reason for reason in whole.reasons if not awaits_review(reason)])
        notices = (*verdict.notices, *left_out_notices(self.worktrees.workers.left_out))
        return replace(verdict, verdict=whole.verdict, reasons=whole.reasons, notices=notices)

    def _turn(self, todo: list[Reason]) -> Stop | None:
        settings, repair = self.budget.settings, bool(self.journal.revision)
        model, agent = settings.worker.model, agent_for(self.job.agent)
        prompt = worker_prompt(self.job.task, self._policy, self.worktrees.protected, todo, repair)
        if not self.budget.allows(model, prompt):
            self.journal.revision = max(0, self.journal.revision - 1)  # this one was not begun
            return Stop.BUDGET
        self.journal.begin(Stage.REPAIR if repair else Stage.IMPLEMENT)
        before, workers = self.worktrees.entries(), self.worktrees.workers
        timeout = settings.agent_timeout_seconds
        turn = run_agent(
            agent, agent.work, model, prompt, workers.root, workers.env, timeout, workers.sandbox
        )
        answer = self.budget.charge(model, turn.answer)
        self.model_roles = self.model_roles.with_worker(*answer.served_by)
        self._objections = list(self.model_roles.objections())
        restored = self.worktrees.collect()
        self._unproven = []
        self.problem = answer.problem and f"the agent failed: {answer.problem}"
        notes = [f"the patch has {counted(len(self.worktrees.changed()), 'file')}", self.problem]
        notes += [f"its edit to the witness {path} was undone" for path in restored]
        log = self.journal.keep_log(turn.log)
        self.journal.end(
            "; ".join(filter(None, notes)),
            model=", ".join(self.model_roles.worker),
            usage=answer.usage,
            log=log,
        )
        self._told |= {reason.id for reason in todo}
        self._accounts = {
            r.id: answer.text.strip()[-LONGEST_EXPLANATION:] for r in todo if r.code in FOR_A_PERSON
        }
        return Stop.ERROR if self.problem and self.worktrees.entries() == before else None

    def _assess(self) -> Verdict:
        if self.model_roles.witness and not (
            self._witness_sought or self._objections or self.job.claim is Claim.REFACTOR
        ):
            self.journal.begin(Stage.WITNESS)
            self._witness()
        self.journal.begin(Stage.VERIFY)
        verdict = self._verify()
        self.journal.end(_summary(verdict), verdict)
        repairs = [
            reason for reason in self._agents_work(verdict) if reason.code not in _AFTER_REVIEW
        ]
        if (
            self.model_roles.verifier
            and verdict.state
            and not (repairs or self._objections or is_red(verdict))
        ):
            self.journal.begin(Stage.REVIEW)
            record = give_review(
                self.judge, verdict, self.model_roles, self.budget, self.job.task, self.journal.run
            )
            self.journal.keep(record, self.judge)
            review, verdict = record.read(Review), self.verdict()
            self.problem = review.problem if review.basis is Basis.ABSTAINED else self.problem
            self.journal.end(
                f"{record.status}, {grading(review)}",
                verdict,
                model=record.source,
                usage=review.usage,
            )
        return verdict

    def _verify(self) -> Verdict:
        proven = verdict_or_blocked(lambda: verify(self.judge, Request(self.job.claim)))
        for reason in proven.reasons:
            if self._accounts.get(reason.id) and not reason.explanation:
                explain(self.judge, reason.id, self._accounts[reason.id])
        for path, text in self.worktrees.protected.items():
            # The file cannot be edited, but the harness could still skip it.
            counts = (
                not proven.state
                or is_red(proven)
                or any(test.startswith(path) for test in proven.witnesses)
            )
            if not counts and try_test(self.judge, path, text).ending is not Ending.PASSED:
                self._unproven = [
                    Reason(Code.NO_WITNESS, path, "the witness is not seen to pass", path=path)
                ]
        return self.verdict()

    def _witness(self) -> None:
        # Only a cross-run shows whether the change brought a witness. Verify then finds these results.
        proven = verdict_or_blocked(lambda: verify(self.judge, Request(self.job.claim)))
        if set(proven.witnesses) - set(self._baseline.witnesses):
            return self.journal.end("the change brings its own")
        if not proven.state or is_red(proven) or not self.worktrees.changed():
            return self.journal.end("not yet: there is no change that passes the gates")
        if not any(run.source_changed for run in crossruns(self.judge.context()).values()):
            return self.journal.end(
                "none is sought: no source changed, or no test runner is recognised"
            )
        assert self.model_roles.witness
        self._witness_sought = True
        authored = author_witness(
            self.judge, self.job.task, self.job.claim, self.model_roles, self.budget
        )
        self._objections += filter(None, [authored.objection])
        if authored.path:
            self.worktrees.protect(authored.path, authored.text)
        said = (
            f"{authored.path} fails on the base"
            if authored.path
            else f"none was written: {authored.problem}"
        )
        return self.journal.end(said, model=self.model_roles.witness.model, usage=authored.usage)

    def _agents_work(self, verdict: Verdict) -> list[Reason]:
        """The reasons that another turn could answer. An item for a person is sent back once."""
        blocked = {
            REVIEW,
            *(
                reason.subject
                for reason in self._baseline.reasons
                if reason.code is Code.GATE_BLOCKED
            ),
        }
        return [
            reason
            for reason in verdict.reasons
            if reason.code not in _BEYOND_THE_AGENT
            and not awaits_review(reason)
            and not (reason.code is Code.GATE_BLOCKED and reason.subject in blocked)
            and not (
                reason.code in FOR_A_PERSON and (reason.id in self._told or reason.explanation)
            )
        ]


def _summary(verdict: Verdict) -> str:
    reasons = (
        f"{reason.code} {reason.subject}" for reason in verdict.reasons if not awaits_review(reason)
    )
    return ", ".join(reasons) or "the gates pass"
