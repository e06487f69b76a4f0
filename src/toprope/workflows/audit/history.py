"""Auditing a range of commits on workers. Each result is kept, so a run can be resumed."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from itertools import islice

from toprope.core.codec import canonical, decode, digest
from toprope.core.verdict import Code, Reason
from toprope.store.folder import CACHES
from toprope.store.policy.parse import POLICY_FILE
from toprope.store.snapshot import read_file
from toprope.system.errors import Refusal
from toprope.system.executors import Workers
from toprope.system.git import Git, GitFailed
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass, replace
from toprope.version import __version__
from toprope.workflows.audit.commit import Audited, Finding, blocked
from toprope.workflows.audit.job import BUNDLED_REF, Job, audit_commit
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
    needs_explanation: int = 0


@dataclass(frozen=True)
class Audit:
    range: str
    commits: tuple[Audited, ...]  # oldest first
    totals: Totals
    schema: str = "toprope.audit/1"
    repository: str = ""  # the name of its folder

    def causes(self, outcome: Finding) -> list[tuple[str, int]]:
        """Return each reason code, with the number of commits of this outcome that have it."""
        counts = Counter[str]()
        for audited in self.commits:
            if audited.outcome is outcome:
                counts.update(sorted({reason.code.value for reason in audited.reasons}))
        return counts.most_common()


class History:
    def __init__(
        self, workspace: Workspace, revisions: str, command: str, full: bool, first_parent: bool
    ) -> None:
        self._git = workspace.git
        self._store = workspace.store
        self._revisions = revisions
        self._roots = set()
        self._authorship = {}
        self.jobs = []
        policy = read_file(workspace.root, POLICY_FILE)
        for commit, parents, author, date, subject in self._listed(first_parent):
            self._authorship[commit] = (author, date)
            self.jobs.append(Job(commit, subject, command, policy, full))
            if not parents:
                self._roots.add(commit)

    def _listed(self, first_parent: bool) -> list[list[str]]:
        """Return the id, parents, author, date and subject of each commit, oldest first."""
        options = ["--reverse", "--topo-order", "--format=%H%x00%P%x00%aN%x00%as%x00%s"]
        if first_parent:
            options.append("--first-parent")
        try:
            text = self._git.text("rev-list", *options, "--end-of-options", self._revisions, "--")
        except GitFailed as error:
            message = f"{self._revisions!r} is no range of commits here"
            raise Refusal(message, "toprope audit HEAD~20..HEAD") from error
        listed = [line.split("\0", 4) for line in text.split("\n") if "\0" in line]
        if not listed:
            message = f"{self._revisions!r} holds no commit"
            raise Refusal(message, "put the older end first: OLD..NEW")
        return listed

    def remembered(self, again: Sequence[Finding]) -> dict[str, Audited]:
        """Return the results that need no run, by commit. Those with an outcome in `again` do."""
        found = {}
        for job in self.jobs:
            if job.commit in self._roots:
                reason = Reason(Code.NO_BASE, "", "it has no parent here to be compared with")
                found[job.commit] = blocked(job.commit, job.subject, reason)
                continue
            kept = self._store.recall(_cache_name(job))
            if kept:
                audited = decode(Audited, json.loads(kept))
                if audited.outcome not in again:
                    found[job.commit] = audited
        return found

    def run(self, jobs: Sequence[Job], workers: Workers, each: Callable[[Audited], None]) -> None:
        """Run the jobs, and call `each` with every result as it comes."""
        waiting = iter(jobs)
        running: dict[Future[Audited], Job] = {}
        while True:
            # Only a few jobs are handed out ahead, because each may carry a bundle.
            most_running = 2 * max(workers.count(), 1)
            for job in islice(waiting, max(0, most_running - len(running))):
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
        except Exception as error:
            # Such as a job that killed each worker that tried it. The next run tries it again.
            reason = Reason(Code.GATE_BLOCKED, "", f"its worker failed: {error!r}")
            return blocked(job.commit, job.subject, reason)
        self._store.remember(_cache_name(job), canonical(audited).encode())
        return audited

    def _sent(self, job: Job, workers: Workers) -> Job:
        if workers.share_disk:
            return replace(job, repository=str(self._git.root))
        return replace(job, bundle=self._bundle(job.commit))

    def _bundle(self, commit: str) -> bytes:
        """Return a bundle of a commit's tree and its parent's, without writing in `.git`."""
        objects = self._git.root / self._git.text("rev-parse", "--git-path", "objects")
        with scratch_folder() as folder:
            git = Git.create(folder, like=commit, bare=True)
            (folder / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
            old = self._git.text("rev-parse", f"{commit}^^{{tree}}")
            new = self._git.text("rev-parse", f"{commit}^{{tree}}")
            parent = git.text("commit-tree", "--no-gpg-sign", "-m", "parent", old)
            child = git.text("commit-tree", "--no-gpg-sign", "-m", commit, "-p", parent, new)
            git.text("update-ref", BUNDLED_REF, child)
            return git.raw("bundle", "create", "--quiet", "-", BUNDLED_REF)

    def summed(self, results: dict[str, Audited]) -> Audit:
        commits = []
        for commit, (author, date) in self._authorship.items():
            commits.append(replace(results[commit], author=author, date=date))
        counts = Counter(each.outcome for each in commits)
        totals = Totals(*(counts[outcome] for outcome in Finding))
        return Audit(self._revisions, tuple(commits), totals, repository=self._git.root.name)


def _cache_name(job: Job) -> str:
    key = digest([job.commit, job.command, repr(job.policy), job.full, __version__])
    return f"{CACHES}/audit/{key[-24:]}.json"


def _finished(running: dict[Future[Audited], Job], workers: Workers) -> Iterator[Future[Audited]]:
    done, _ = wait(running, PATIENCE_SECONDS, FIRST_COMPLETED)
    if not done and not workers.count():
        raise Refusal(
            "the cluster has no worker", f"start one with `dask worker ADDRESS`, then {_RESUME}"
        )
    return iter(done)
