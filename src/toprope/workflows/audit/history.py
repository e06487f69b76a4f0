"""Auditing a range of commits on an executor, and remembering each result so that a run can be resumed."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from itertools import islice

from toprope.core.codec import canonical, decode, digest
from toprope.core.verdict import Code
from toprope.store.folder import CACHES
from toprope.store.policy.parse import POLICY_FILE
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.executors import Workers
from toprope.system.git import Git, GitFailed
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass, replace
from toprope.version import __version__
from toprope.workflows.audit.commit import BUNDLED_REF, Audited, Finding, Job, audit_commit, blocked
from toprope.workflows.workspace import Workspace

# How long a cluster may be without any worker.
PATIENCE_SECONDS = 60
_RESUME = "run the same command again; it goes on where it stopped"


@dataclass(frozen=True)
class Totals:
    witnessed: int
    unwitnessed: int
    needs_human: int
    blocked: int


@dataclass(frozen=True)
class Audit:
    range: str
    commits: tuple[Audited, ...]  # oldest first
    totals: Totals
    schema: str = "toprope.audit/1"

    def causes(self, outcome: Finding) -> list[tuple[str, int]]:
        """Each reason code, with the number of commits of this outcome that have it."""
        having = (
            {reason.code.value for reason in each.reasons}
            for each in self.commits
            if each.outcome is outcome
        )
        return Counter(code for codes in having for code in sorted(codes)).most_common()


class History:
    def __init__(
        self, workspace: Workspace, revisions: str, command: str, full: bool, first_parent: bool
    ) -> None:
        self._git, self._store, self._revisions = workspace.git, workspace.store, revisions
        policy, self._roots = read_file(workspace.root, POLICY_FILE), set()
        self.jobs = []
        for commit, parents, subject in self._listed(first_parent):
            self.jobs.append(Job(commit, subject, command, policy, full))
            self._roots |= set() if parents else {commit}

    def _listed(self, first_parent: bool) -> list[list[str]]:
        options = [
            "--reverse",
            "--topo-order",
            "--format=%H%x00%P%x00%s",
            *["--first-parent"] * first_parent,
        ]
        try:
            lines = self._git.text(
                "rev-list", *options, "--end-of-options", self._revisions, "--"
            ).split("\n")
        except GitFailed as error:
            raise Refusal(
                f"{self._revisions!r} is no range of commits here", "toprope audit HEAD~20..HEAD"
            ) from error
        if not (listed := [line.split("\0", 2) for line in lines if "\0" in line]):
            raise Refusal(
                f"{self._revisions!r} holds no commit", "put the older end first: OLD..NEW"
            )
        return listed

    def remembered(self, again: Sequence[Finding]) -> dict[str, Audited]:
        found = {}
        for job in self.jobs:
            if job.commit in self._roots:
                found[job.commit] = blocked(
                    job, Code.NO_BASE, "it has no parent here to be compared with"
                )
            elif kept := self._store.recall(_name(job)):
                found[job.commit] = decode(Audited, json.loads(kept))
        return {
            commit: old
            for commit, old in found.items()
            if old.outcome not in again or commit in self._roots
        }

    def run(self, jobs: Sequence[Job], workers: Workers, each: Callable[[Audited], None]) -> None:
        """Only a few jobs are handed out ahead, because each may carry a bundle."""
        waiting, running = iter(jobs), dict[Future[Audited], Job]()
        while True:
            for job in islice(waiting, max(0, 2 * max(workers.count(), 1) - len(running))):
                running[workers.submit(audit_commit, self._sent(job, workers))] = job
            if not running:
                return
            for future in _finished(running, workers):
                each(self._result(running.pop(future), future))

    def _result(self, job: Job, future: Future[Audited]) -> Audited:
        try:
            audited = future.result()
        except (BrokenExecutor, CancelledError) as error:
            raise Refusal("a worker was killed, or the scheduler went away", _RESUME) from error
        except Exception as error:  # such as a job that killed each worker that tried it; it is tried again next time
            return blocked(job, Code.GATE_BLOCKED, f"its worker failed: {error!r}")
        self._store.remember(_name(job), canonical(audited).encode())
        return audited

    def _sent(self, job: Job, workers: Workers) -> Job:
        if workers.share_disk:
            return replace(job, repository=str(self._git.root))
        return replace(job, bundle=self._bundle(job.commit))

    def _bundle(self, commit: str) -> bytes:
        """The trees of a commit and its parent, without the history behind them. Nothing is written in `.git`."""
        objects = self._git.root / self._git.text("rev-parse", "--git-path", "objects")
        with scratch_folder() as folder:
            git = Git.create(folder, like=commit, bare=True)
            (folder / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
            old, new = self._git.text(
                "rev-parse", f"{commit}^^{{tree}}", f"{commit}^{{tree}}"
            ).split()
            parent = git.text("commit-tree", "--no-gpg-sign", "-m", "parent", old)
            child = git.text("commit-tree", "--no-gpg-sign", "-m", commit, "-p", parent, new)
            git.text("update-ref", BUNDLED_REF, child)
            return git.raw("bundle", "create", "--quiet", "-", BUNDLED_REF)

    def summed(self, results: dict[str, Audited]) -> Audit:
        commits = tuple(results[job.commit] for job in self.jobs)
        counts = Counter(each.outcome for each in commits)
        return Audit(self._revisions, commits, Totals(*(counts[outcome] for outcome in Finding)))


def _name(job: Job) -> str:
    return f"{CACHES}/audit/{digest([job.commit, job.command, repr(job.policy), job.full, __version__])[-24:]}.json"


def _finished(running: dict[Future[Audited], Job], workers: Workers) -> Iterator[Future[Audited]]:
    done, _ = wait(running, PATIENCE_SECONDS, FIRST_COMPLETED)
    if not done and not workers.count():
        raise Refusal(
            "the cluster has no worker", f"start one with `dask worker ADDRESS`, then {_RESUME}"
        )
    return iter(done)
