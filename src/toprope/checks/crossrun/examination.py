"""What the checks that follow the corners are given, for one runner of one gate."""

from functools import cached_property

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.environment.project import Project
from toprope.checks.crossrun.options import Options
from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners import Suite
from toprope.checks.crossrun.scheduler import Scheduler
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.core.policy.model import Policy
from toprope.store.folder import Store
from toprope.values import dataclass


@dataclass(frozen=True)
class Examination:
    suite: Suite
    gate: Report  # what this runner reported of the gate
    gate_passed: bool
    began_ns: int  # when the gate began
    scheduler: Scheduler
    executor: Executor
    policy: Policy
    options: Options
    store: Store

    @property
    def roles(self) -> FileRoles:
        return self.scheduler.roles

    @cached_property
    def project(self) -> Project:
        return Project(self.executor.change, self.roles, self.gate.loaded, self.policy)
