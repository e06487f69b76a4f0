"""One start of a program."""

from collections.abc import Mapping

from toprope.values import dataclass


@dataclass(frozen=True)
class Invocation:
    """A program that a gate starts."""

    argv: tuple[str, ...]
    folder: str  # from the repository's root; "." for the root
    variables: Mapping[str, str]  # set on the way there
