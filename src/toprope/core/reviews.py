"""What a review's record says beyond its envelope. Fields are only ever added, with defaults."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

N = TypeVar("N", int, float)


@dataclass(frozen=True)
class Usage:
    """What calls to models took. A figure that is absent is unknown, which is not zero."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int | None:
        return _sum([self.input_tokens, self.output_tokens])

    def __str__(self) -> str:
        tokens = "unknown"
        if self.tokens is not None:
            tokens = f"{self.input_tokens:,} in, {self.output_tokens:,} out"
        cost = "unknown"
        if self.cost_usd is not None:
            cost = f"${self.cost_usd:.4f}"
        return f"tokens {tokens}; cost {cost}"


def total(usages: Iterable[Usage]) -> Usage:
    """Return the sum of the usages. One unknown figure makes that sum unknown."""
    made = [usage for usage in usages if usage.calls]
    cost = _sum([usage.cost_usd for usage in made])
    return Usage(
        sum(usage.calls for usage in made),
        _sum([usage.input_tokens for usage in made]),
        _sum([usage.output_tokens for usage in made]),
        cost and round(cost, 8),
    )


def _sum(figures: list[N | None]) -> N | None:
    if None in figures:
        return None
    return sum(figure for figure in figures if figure is not None)


class Basis(StrEnum):
    """What a review's status rests on. Only with `MODEL` does a model's verdict stand."""

    MODEL = "model"
    DETERMINISTIC = "deterministic"  # probes ran, and showed the opposite of what the model said
    RELABELLED = "relabelled"  # it said pass, and no execution corroborates that
    ABSTAINED = "abstained"  # no verdict: an outage, a refusal, an unreadable reply, or the budget


class Proof(StrEnum):
    UNTESTED = "untested"
    CONFIRMED = "confirmed"
    REFUTED = "refuted"


@dataclass(frozen=True)
class Fault:
    """One finding, as the reviewer gave it and as its probe came out."""

    summary: str
    path: str = ""
    line: int | None = None
    probe: str = ""
    probe_path: str = ""
    proof: Proof = Proof.UNTESTED
    excerpt: str = ""  # of the probe's output
    finding: str = ""  # its id in the findings list


@dataclass(frozen=True)
class Review:
    basis: Basis = Basis.MODEL
    said: str = ""  # the model's own word: pass or fail
    problem: str = ""  # why it gave none
    worker: tuple[str, ...] = ()  # every name that the worker went by
    verifier: tuple[str, ...] = ()  # the name asked for, then those that the replies gave
    verifier_independent: bool | None = None
    evidence: tuple[str, ...] = ()  # what it was told about executions
    parts: int = 0
    unseen: tuple[str, ...] = ()  # changed files that are not text
    faults: tuple[Fault, ...] = ()
    usage: Usage = Usage()
    run: str = ""  # the `solve` run that asked for it

    @property
    def standing_faults(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.proof is not Proof.REFUTED]
