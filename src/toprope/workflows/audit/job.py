"""Auditing one commit. This runs in a worker, which may be on another machine."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toprope.checks.crossrun.detection import detect_tools
from toprope.checks.crossrun.options import Options
from toprope.checks.crossrun.scratch.commands import installs
from toprope.checks.crossrun.scratch.tree import left_out_notices
from toprope.core.policy.model import EnvironmentPolicy, Gate, Gates, Policy
from toprope.core.policy.pair import PolicyPair
from toprope.core.records import Claim
from toprope.core.rules.crossrun import crossruns
from toprope.core.state import RunContext
from toprope.core.verdict import Code, Reason
from toprope.store.policy.parse import POLICY_FILE, read_policy
from toprope.system.errors import Refusal
from toprope.system.git import Git
from toprope.system.process import project_environment
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass, replace
from toprope.workflows.audit.commit import Audited, blocked, project
from toprope.workflows.audit.version_files import supply_version_files
from toprope.workflows.copies import IsolatedCopy, checked_out, environment_of
from toprope.workflows.execute import execute
from toprope.workflows.setup.init import policy_text
from toprope.workflows.status import reason_for
from toprope.workflows.workspace import Workspace

BUNDLED_REF = "refs/audit/commit"

# A job sets the process's environment, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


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
            audited = _audit(job)
        except Refusal as refusal:
            audited = blocked(job.commit, job.subject, reason_for(refusal))
        except OSError as error:
            audited = blocked(job.commit, job.subject, Reason(Code.GATE_BLOCKED, "", str(error)))
        return replace(audited, seconds=round(time.monotonic() - began, 1))


def _audit(job: Job) -> Audited:
    with _checkout(job) as copy, scratch_folder() as store, environment_of(copy):
        about_copy = [*supply_version_files(copy.root), *left_out_notices(copy.left_out)]
        workspace = _TestsOnly(copy, store, job)
        for name in workspace.policy.gates.local:
            execute(workspace, workspace.policy, name, Options(full=job.full, claim=Claim.FEATURE))
            workspace.refresh()
        runs = list(crossruns(workspace.context()).values())
        audited = project(job.commit, job.subject, workspace.verdict(), runs)
        return replace(audited, notices=(*audited.notices, *about_copy))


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


class _TestsOnly(Workspace):
    """A checked-out commit, held only to those gates of its policy that run tests."""

    def __init__(self, copy: IsolatedCopy, store: Path, job: Job) -> None:
        super().__init__(copy.root, "HEAD^", store, RunContext.LOCAL)
        self.sandbox = copy.sandbox
        self.has_other_packages = copy.has_other_packages
        self._job = job

    def read_policies(self) -> PolicyPair:
        policy = self._whole_policy()
        gates = self._test_gates(policy)
        crossrun = replace(policy.crossrun, coverage_floor=None)
        only_tests = Policy(
            tuple(gates),
            gates=Gates(gates),
            crossrun=crossrun,
            checks=policy.checks,
            environment=policy.environment or self._present_environment(),
        )
        return PolicyPair(only_tests, only_tests)

    def _present_environment(self) -> EnvironmentPolicy | None:
        """Return the `[environment]` of the work tree's policy, for commits from before it."""
        with suppress(Refusal):  # an audit with --command needs no valid policy
            found = read_policy({POLICY_FILE: self._job.policy}.get)
            if found:
                return found.policy.environment
        return None

    def _whole_policy(self) -> Policy:
        """Return the policy of --command, else the parent's, the work tree's, or `init`'s."""
        job = self._job
        if not job.command:
            inherited = read_policy(self.read_base)
            if inherited:
                return inherited.policy
        if job.policy and not job.command:
            text = job.policy
        else:
            text = policy_text(self.root, job.command).encode()
        found = read_policy({POLICY_FILE: text}.get)
        assert found
        return found.policy

    def _test_gates(self, policy: Policy) -> dict[str, Gate]:
        possible = {}
        likely = {}
        for name, gate in policy.gates.local.items():
            tools = detect_tools(gate, self.git)
            if not tools.suites:
                continue
            possible[name] = tools
            # `npm run lint` too may start a runner unseen. Only the name says if it is meant to.
            if "test" in name or any(suite.certain for suite in tools.suites):
                likely[name] = tools
        chosen = likely or possible
        if not chosen:
            message = "no gate has a recognised test runner"
            raise Refusal(message, "toprope audit --command ...", Code.CROSSRUN_UNAVAILABLE)
        for name, tools in chosen.items():
            if self._job.repository and installs(tools.calls, own_environment=False):
                raise Refusal(
                    f"gate {name} installs packages,"
                    " and would change the environment that it borrows",
                    'toprope audit --command "what runs only the tests"',
                )
        return {name: tools.gate for name, tools in chosen.items()}
