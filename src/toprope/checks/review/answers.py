"""What comes back from a model, whoever carried it."""

from dataclasses import dataclass

from toprope.evidence.reviews import Usage


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str


@dataclass(frozen=True)
class Answer:
    text: str = ""
    served_by: tuple[str, ...] = ()  # the models that the reply names; only the server's claim
    usage: Usage = Usage(calls=1)
    problem: str = ""  # why the text is not to be relied on


def count(value: object) -> int | None:
    """A number of tokens from somebody else's JSON."""
    return value if type(value) is int and value >= 0 else None


def amount(value: object) -> float | None:
    """A cost from somebody else's JSON or headers."""
    try:
        dollars = float(str(value))
    except ValueError:
        return None
    return dollars if 0 <= dollars < float("inf") else None
