"""A project as one gate met it: the change, what the gate loaded, and the packages that it had."""

import os
from collections.abc import Iterable
from functools import cached_property
from importlib import import_module
from pathlib import Path

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.results import Loaded
from toprope.checks.crossrun.runners.conventions import Role
from toprope.checks.crossrun.runners.packages import Packages, Tree, mtime_of
from toprope.core.advice import VERIFY
from toprope.core.globs import matcher
from toprope.core.policy.model import Policy
from toprope.core.verdict import Code, Reason

# Code that is built and run apart from the project's own.
_APART = (
    "{example,examples,sample,samples,demo,demos,bench,benchmark,benchmarks,vendor,_vendor}/**",
    "{doc,docs,examples,fixtures}",
    "{setup,noxfile,toxfile,hatch_build,pdm_build,conanfile}.py",
    "/.*/**",
)


class Project:
    def __init__(self, change: GitChange, roles: FileRoles, loaded: Loaded, policy: Policy) -> None:
        self.change = change
        self.roles = roles
        self.loaded = loaded
        self.policy = policy
        self.root = Path(os.path.realpath(change.root))
        self.base = Tree(change.tree, change.read_old)
        self.tree = Tree(change.entries, change.read_new)
        self.is_apart = matcher(_APART)

    @cached_property
    def packages(self) -> Packages:
        """The view of the runner's package manager. Each runner that tells its loads has one."""
        family = type(self.roles.runner).__module__.rpartition(".")[0]
        manager: type[Packages] = import_module(f"{family}.packages").PACKAGES
        return manager(self.root, self.tree, self.loaded)

    @cached_property
    def base_time_ns(self) -> int:
        """When the base was committed. Git keeps whole seconds; a loose commit's mtime is finer."""
        git = self.change.git
        base = self.change.base
        seconds = int((git.maybe("log", "-1", "--format=%ct", base, "--") or "0").split()[-1])
        file = git.maybe("rev-parse", "--git-path", f"objects/{base[:2]}/{base[2:]}")
        written_ns = mtime_of(self.change.root / (file or ""))
        if base and 0 <= written_ns // 10**9 - seconds <= 1:
            return written_ns
        return seconds * 10**9

    def source_among(self, paths: Iterable[str]) -> list[str]:
        source = [path for path in paths if self.roles.role(path) is Role.SOURCE]
        return [path for path in source if not self.is_apart(path)]

    def shown(self, path: str | Path) -> str:
        return str(path).removeprefix(f"{self.root}/")


def mismatch(subject: str, message: str, work: str, path: str = "") -> Reason:
    """Return an `environment-mismatch` that `work` mends."""
    reason = Reason(Code.ENVIRONMENT_MISMATCH, subject, message, path=path)
    return reason.advised(VERIFY.after(work))
