"""The keys of verification.toml. These classes are its schema, and any other key is refused."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cached_property

from toprope.core.codec import Mismatch, digest
from toprope.core.policy.checks import Level, checks_faults, level_of
from toprope.core.policy.ci import Ci, Shadow, ci_faults
from toprope.core.policy.hooks import HookPolicy
from toprope.core.policy.plans import PlanPolicy
from toprope.core.policy.review import ReviewPolicy
from toprope.core.verdict import Code
from toprope.values import dataclass, field

LONGEST_TIMEOUT_SECONDS = 7 * 24 * 3600
REVIEW = "review"
SETUP = "setup"
BUILD = "build"


@dataclass(frozen=True)
class Gate:
    command: str
    timeout_seconds: float = 1800
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    parallel: bool = False
    crossrun: bool = True
    junit: str = ""
    coverage: str = ""
    incremental: bool | None = None

    @property
    def written(self) -> tuple[str, ...]:
        """Patterns for all that the gate is declared to write."""
        return (*self.outputs, *(f"./{report}" for report in (self.junit, self.coverage) if report))


@dataclass(frozen=True)
class Gates:
    local: Mapping[str, Gate] = field(default_factory=dict)


@dataclass(frozen=True)
class StatePolicy:
    survive_commit: bool = False


class WitnessDemand(StrEnum):
    CLAIMED = "claimed"
    ALWAYS = "always"


@dataclass(frozen=True)
class CrossRunPolicy:
    witness: WitnessDemand = WitnessDemand.CLAIMED
    source: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    harness: tuple[str, ...] = ()
    parallel: bool = False
    coverage_floor: float | None = None
    start_early: bool | None = None  # corners start up while the gate runs, unless it is false


@dataclass(frozen=True)
class EnvironmentPolicy:
    setup: str = ""  # makes a new work tree able to run
    build: str = ""  # runs before the gates, and in each corner whose source differs

    @property
    def steps(self) -> dict[str, str]:
        """The commands that are set, by their keys, in the order in which they run."""
        commands = {SETUP: self.setup, BUILD: self.build}
        return {step: command for step, command in commands.items() if command.strip()}


@dataclass(frozen=True)
class PullRequestPolicy:
    lone_maintainer: bool = False
    model_review: bool = True  # a review that the policy requires is required there too


@dataclass(frozen=True)
class Policy:
    required_gates: tuple[str, ...] = ()
    judgment_rungs: tuple[str, ...] = ()
    gates: Gates = Gates()
    state: StatePolicy = StatePolicy()
    crossrun: CrossRunPolicy = CrossRunPolicy()
    ci_steps: Mapping[str, str] = field(default_factory=dict)
    ci_head_events: tuple[str, ...] = ("push",)
    ci: Ci = Ci()
    evidence: str = ""
    shadow: Shadow = Shadow()
    review: ReviewPolicy = ReviewPolicy()
    plans: PlanPolicy = PlanPolicy()
    hooks: HookPolicy = HookPolicy()
    pull_request: PullRequestPolicy = PullRequestPolicy()
    # These default to None or (), which keeps them out of the digest of a policy without them.
    checks: Mapping[str, Level] | None = None
    protected: tuple[str, ...] = ()
    environment: EnvironmentPolicy | None = None

    def level_of(self, code: Code) -> Level:
        """Return what this kind of hollow work leads to."""
        return level_of(self.checks, code)

    @property
    def requires_review(self) -> bool:
        if self.review.required:
            return True
        return REVIEW in self.required_gates and REVIEW not in self.gate_names

    @property
    def gate_names(self) -> list[str]:
        """The gates that are defined, then those that are required without being defined."""
        undefined = (name for name in self.required_gates if name != REVIEW)
        return list(dict.fromkeys([*self.gates.local, *self.ci_steps, *undefined]))

    @property
    def steps(self) -> dict[str, str]:
        """The commands of `[environment]`, which run before the gates."""
        if not self.environment:
            return {}
        return self.environment.steps

    @property
    def step_timeout_seconds(self) -> float:
        """A step has as long as the most patient gate, and at least a gate's default."""
        return max(gate.timeout_seconds for gate in (Gate(""), *self.gates.local.values()))

    @property
    def outputs(self) -> list[str]:
        patterns: list[str] = []
        for gate in self.gates.local.values():
            patterns += gate.written
        return patterns

    def definition(self, name: str) -> str:
        """Return a digest of the gate. A result under another definition does not count."""
        if name not in self._definitions:
            self._definitions[name] = self._digest_of_gate(name)
        return self._definitions[name]

    @cached_property
    def _definitions(self) -> dict[str, str]:
        """The digests that are known. One verdict asks for each dozens of times."""
        return {}

    def _digest_of_gate(self, name: str) -> str:
        gate = self.gates.local.get(name)
        local = gate and (gate.command, gate.inputs, gate.written, gate.crossrun)
        parts: list[object] = [local, self.ci_steps.get(name), self.shadow.declarations(name)]
        if gate and self.steps:
            parts.append(self.steps)
        if gate and gate.incremental:
            parts.append("incremental")
        return digest(parts)

    def faults(self) -> Iterator[Mismatch]:
        """Yield what is wrong although every key has the right type."""
        if not (self.required_gates or self.judgment_rungs or self.requires_review):
            problem = "is empty, so the policy requires nothing and nothing can be verified"
            yield Mismatch(("required_gates",), problem)
        for name, gate in self.gates.local.items():
            if not gate.command.strip() or "\0" in gate.command:
                yield Mismatch(("gates", "local", name), "needs a command")
            if not 0 < gate.timeout_seconds <= LONGEST_TIMEOUT_SECONDS:
                where = ("gates", "local", name, "timeout_seconds")
                yield Mismatch(where, "must be above 0 and at most a week")
        for step, command in self.steps.items():
            if "\0" in command:
                yield Mismatch(("environment", step), "must be a command, without NUL characters")
        for rung in self.judgment_rungs:
            if rung in self.gate_names:
                problem = f"lists {rung!r}, which is a gate; give the rung another name"
                yield Mismatch(("judgment_rungs",), problem)
        if not 0 <= (self.crossrun.coverage_floor or 0) <= 100:
            yield Mismatch(("crossrun", "coverage_floor"), "must be a percentage from 0 to 100")
        yield from self.hooks.faults()
        yield from checks_faults(self.checks)
        yield from ci_faults(self.evidence, self.shadow)
