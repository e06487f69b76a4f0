"""Auditing one commit. This runs in a worker, which may be on another machine."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from toprope.checks.crossrun.detection import detect_tools
from toprope.checks.crossrun.options import Options
from toprope.checks.crossrun.scratch.commands import installs
from toprope.checks.crossrun.scratch.tree import left_out_notices
from toprope.core.decide import verdict_from
from toprope.core.policy.model import Gates, Policy
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Claim
from toprope.core.rules.crossrun import crossruns
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Notice, Outcome, Reason
from toprope.store.policy.parse import POLICY_FILE, read_policy
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.process import project_environment
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass, replace
from toprope.workflows.copies import IsolatedCopy, checked_out
from toprope.workflows.execute import execute
from toprope.workflows.setup.init import policy_text
from toprope.workflows.workspace import Workspace

BUNDLED_REF = "refs/audit/commit"

# A job sets the process's environment, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


class Finding(StrEnum):
    WITNESSED = "witnessed"
    UNWITNESSED = "unwitnessed"
    NEEDS_HUMAN = "needs_human"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Audited:
    commit: str
    outcome: Finding
    reasons: tuple[Reason, ...]
    subject: str = ""
    witnesses: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    source_changed: bool | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Job:
    commit: str
    subject: str
    command: str = ""  # runs the tests, in place of a policy
    policy: bytes | None = None  # the work tree's, for commits whose parent has none
    full: bool = False
    repository: str = ""  # on a shared disk; its ignored build products are borrowed
    bundle: bytes = b""  # otherwise: the commit and its parent


def audit_commit(job: Job) -> Audited:
    with _ONE_AT_A_TIME:
        began = time.monotonic()
        try:
            with _checkout(job) as copy, scratch_folder() as store, _environment(copy.env):
                audited = _judged(job, _Audit(copy, store, job))
                audited = replace(
                    audited, notices=(*audited.notices, *left_out_notices(copy.left_out))
                )
        except Refusal as refusal:
            audited = blocked(
                job, Code(refusal.code or Code.GATE_BLOCKED), refusal.message, refusal.fix
            )
        except OSError as error:
            audited = blocked(job, Code.GATE_BLOCKED, str(error))
        return replace(audited, seconds=round(time.monotonic() - began, 1))


def blocked(job: Job, code: Code, message: str, fix: str = "") -> Audited:
    return Audited(job.commit, Finding.BLOCKED, (Reason(code, "", message, fix),), job.subject)


@contextmanager
def _checkout(job: Job) -> Iterator[IsolatedCopy]:
    if job.repository:
        with checked_out(Git(Path(job.repository)), job.commit) as copy:
            yield copy
        return
    with scratch_folder(f"bundle {job.commit}") as folder:
        (folder / "bundle").write_bytes(job.bundle)
        root = folder / "repository"
        root.mkdir()
        git = Git.create(root, like=job.commit)
        git.text("fetch", "--quiet", str(folder / "bundle"), BUNDLED_REF)
        git.text("checkout", "--quiet", "--detach", "FETCH_HEAD")
        yield IsolatedCopy(root, project_environment())


@contextmanager
def _environment(env: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(env)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


class _Audit(Workspace):
    """A checked-out commit, held only to those gates of its policy that run tests."""

    def __init__(self, copy: IsolatedCopy, store: Path, job: Job) -> None:
        super().__init__(copy.root, "HEAD^", store, RunContext.LOCAL)
        self.sandbox = copy.sandbox
        self._job = job

    @cached_property
    def policies(self) -> PolicyPair:
        policy = self._policy()
        found = {name: detect_tools(gate, self.git) for name, gate in policy.gates.local.items()}
        # A gate such as `npm run lint` may start a runner unseen, but only its name says whether it is meant to.
        seen = [
            name
            for name, each in found.items()
            if any(suite.certain or "test" in name for suite in each.suites)
        ]
        tests = {name: found[name].gate for name in seen or found if found[name].suites}
        for name in tests:
            if self._job.repository and installs(found[name].calls, own_environment=False):
                message = f"gate {name} installs packages, and would change the environment that it borrows"
                raise Refusal(message, 'toprope audit --command "what runs only the tests"')
        if not tests:
            raise Refusal(
                "no gate has a recognised test runner",
                "toprope audit --command ...",
                "crossrun-unavailable",
            )
        only_tests = Policy(
            tuple(tests), gates=Gates(tests), crossrun=replace(policy.crossrun, coverage_floor=None)
        )
        return PolicyPair(only_tests, only_tests)

    def _policy(self) -> Policy:
        job = self._job
        found = None if job.command else read_policy(self.read_base)
        text = job.policy if job.policy and not job.command else None
        found = found or read_policy(
            {POLICY_FILE: text or policy_text(self.root, job.command).encode()}.get
        )
        assert found
        return found.policy


def _outcome(reasons: list[Reason], witnesses: tuple[str, ...]) -> Finding:
    """A commit that fails its own tests is blocked, whatever else a person would be asked."""
    if not reasons:
        return Finding.WITNESSED if witnesses else Finding.UNWITNESSED
    is_for_a_person = verdict_from(reasons).verdict is Outcome.NEEDS_HUMAN
    if is_for_a_person and any(reason.code is not Code.CROSSRUN_UNAVAILABLE for reason in reasons):
        return Finding.NEEDS_HUMAN
    return Finding.BLOCKED


def _judged(job: Job, workspace: Workspace) -> Audited:
    for name in workspace.policy.gates.local:
        execute(workspace, workspace.policy, name, Options(full=job.full, claim=Claim.FEATURE))
        workspace.refresh()
    verdict, runs = workspace.verdict(), crossruns(workspace.context()).values()
    some_pass = any(
        corner.name == "gate" and corner.passed for run in runs for corner in run.corners
    )
    # Old history often has tests that fail in today's environment. Those that the parent fails too are no obstacle.
    reasons = [
        r
        for r in verdict.reasons
        if not (r.preexisting and some_pass) and r.code is not Code.NO_WITNESS
    ]
    if not any(run.corners for run in runs) and not reasons:
        return blocked(
            job, Code.CROSSRUN_UNAVAILABLE, "the gate started no test runner that is recognised"
        )
    outcome = _outcome(reasons, verdict.witnesses)
    notices = [notice for run in runs for notice in run.notices]
    notices += [
        Notice("old-failures", r.message, r.tests)
        for r in verdict.reasons
        if r.preexisting and some_pass
    ]
    notices += [
        Notice("no-witness", f"unobserved: {run.witness_problem}")
        for run in runs
        if run.witness_problem
    ]
    kept = tuple(replace(reason, next="", log="", id="") for reason in reasons)
    source_changed = any(run.source_changed for run in runs)
    return Audited(
        job.commit, outcome, kept, job.subject, verdict.witnesses, tuple(notices), source_changed
    )
