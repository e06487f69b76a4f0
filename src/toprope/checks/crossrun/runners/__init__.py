"""Recognising the test runners that a gate starts. A runner is a module with a `RUNNER`, and a line below."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from toprope.core.policy.model import Gate
from toprope.shell.invocation import Invocation
from toprope.shell.wrappers import normalize_command
from toprope.values import dataclass

if TYPE_CHECKING:
    from toprope.checks.crossrun.runners.protocol import Runner

# Each module, and how a command that starts its runner begins, as `spelled` gives it.
_MODULES = {
    "pytest": r"pytest|py\.test",
    "unittest": r"unittest|(python (\S*/)?manage\.py|manage\.py|django|django-admin) test",
    "cargo": r"cargo( \+\S+| (--config|--color|-Z) \S+| -\S+)* t(est)?(?!( .*)? --(no-run|list)\b)",
    "go": r"go( -C \S+)? test(?!( .*)? -c( |$))|gotestsum",
    "node": r"(node|tsx)( -\S+( [^-\s]\S*)?)*? --test|borp",
    "jest": r"(node( -\S+)* \S*/)?jest(\.js)?|(react-scripts|craco|react-app-rewired) test",
    "vitest": r"(node( -\S+)* \S*/)?vitest(\.mjs)?(?! (bench|list|init)\b)",
    "mocha": r"(node( -\S+)* \S*/)?(_|ts-)?mocha(\.js)?",
}
# These programs may start runners in ways that cannot be read from the command. If they do, the runner reports.
_MAY_START = {
    ("pytest", "unittest"): r"python|coverage|tox|nox|hatch|pdm|poe|just|task|inv|invoke|\S+\.py",
    (
        "node",
        "jest",
        "vitest",
        "mocha",
    ): r"node|tsx|npm|pnpm|yarn|turbo|nx|lerna|wireit|concurrently|just|task",
    ("cargo", "go"): r"just|task|mage|mise",
}
_ELSEWHERE = (
    r"(docker|podman|docker-compose|podman-compose|nerdctl|kubectl|ssh|vagrant)( .*)? (?:\S*/)?"
)
_IN_A_CONTAINER = r"(docker|podman|nerdctl|kubectl)\S*( .*)? (run|exec) |ssh "


@dataclass(frozen=True)
class Suite:
    """One runner of a gate."""

    module: str
    calls: tuple[Invocation, ...] = ()
    certain: bool = True  # the command is seen to start it, so silence means that no tests ran
    elsewhere: bool = False  # in a container or on another machine, where no corner can follow

    @property
    def runner(self) -> "Runner":
        runner: Runner = import_module(f"{__name__}.{self.module}").RUNNER
        return runner


def suites_in(gate: Gate, calls: Sequence[Invocation]) -> list[Suite]:
    lines = [normalize_command(call.argv) for call in calls]
    suites = []
    for module, opening in _MODULES.items():
        pattern = rf"(?:{opening})(?: |$)"
        own = tuple(call for call, line in zip(calls, lines, strict=True) if _starts(pattern, line))
        if own or any(re.match(_ELSEWHERE + pattern, line) for line in lines):
            suites.append(Suite(module, own, elsewhere=not own))
    if gate.junit and not suites:
        return [
            Suite("junit", elsewhere=any(re.match(_IN_A_CONTAINER, line) for line in lines[-1:]))
        ]
    return suites or [
        Suite(module, certain=False)
        for modules, opening in _MAY_START.items()
        if any(_starts(rf"(?:{opening})(?: |$)", line) for line in lines)
        for module in modules
    ]


def _starts(pattern: str, line: str) -> bool:
    return bool(re.match(pattern, line)) and not re.search(r" --(version|help)\b", line)
