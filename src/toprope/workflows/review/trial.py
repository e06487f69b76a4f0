"""Running one test that is not in the repository, in a copy: a reviewer's probe, or a witness that a model wrote."""

from enum import StrEnum

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.checks.crossrun.detection import detect_tools
from toprope.checks.crossrun.results import Report, TestOutcome
from toprope.checks.crossrun.scheduler import Corner, Scheduler
from toprope.checks.crossrun.scratch.executor import Executor
from toprope.system.output import masked
from toprope.system.scratch import scratch_folder
from toprope.values import dataclass
from toprope.workflows.workspace import Workspace


class Ending(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # at run time
    MISSING_NAME = "missing-name"
    UNOBSERVED = (
        "unobserved"  # it did not load, was not collected, was skipped, crashed or timed out
    )


@dataclass(frozen=True)
class Trial:
    ending: Ending
    output: str
    tests: tuple[str, ...] = ()  # those that ended so


def try_test(workspace: Workspace, path: str, text: str, on_base: bool = False) -> Trial:
    """Run `text` as the file `path`, on the change's source or the base's, under the first gate that collects it."""
    if path.startswith("/") or {"", ".", "..", ".git"} & set(path.split("/")) or "\0" in path:
        return Trial(Ending.UNOBSERVED, f"{path!r} is no path inside the repository")
    trial = Trial(Ending.UNOBSERVED, f"no gate has a recognised test runner for {path}")
    change = GitChange(workspace.git, workspace.snapshot, workspace.base.commit)
    for gate in workspace.policy.gates.local.values():
        found = detect_tools(gate, workspace.git)
        for suite in found.suites:
            roles = FileRoles(
                change, suite.runner, workspace.policy.crossrun, found.scripts, Report()
            )
            if roles.is_code(path) and not trial.tests:
                with scratch_folder(f"trial {workspace.root}") as folder:
                    executor = Executor(
                        change, gate, found.calls, found.suites, folder, workspace.protected
                    )
                    corners = Scheduler(executor, suite, roles, Report())
                    place = Corner.WITNESS if on_base else Corner.CONTROL
                    trial = _trial(corners.run(place, {path: frozenset()}, {path: text}), path)
    return trial


def _trial(report: Report, path: str) -> Trial:
    own = [
        each
        for each in report.results.values()
        if each.file and f"{path}/".startswith(f"{each.file}/")
    ]
    failed = [each for each in own if each.outcome is TestOutcome.FAILED]
    endings = {
        Ending.FAILED: [each for each in failed if each.name and not each.missing],
        Ending.MISSING_NAME: [each for each in failed if each.missing],
        Ending.UNOBSERVED: [each for each in own if each.outcome is TestOutcome.CUT_OFF] + failed,
        Ending.PASSED: [
            each for each in own if each.outcome is TestOutcome.PASSED and not report.problem
        ],
    }
    for ending, tests in endings.items():
        if tests:
            output = "\n".join(
                f"{test.id} {test.outcome}: {test.expected}\n{test.message}".strip(": \n")
                for test in tests
            )
            return Trial(ending, masked(output), tuple(test.id for test in tests))
    return Trial(Ending.UNOBSERVED, report.problem or f"the gate ran no test in {path}")
