"""What a run in a copy is made with."""

from collections.abc import Collection, Mapping

from toprope.checks.crossrun.change.files import Overlay
from toprope.values import dataclass


@dataclass(frozen=True)
class Setting:
    files: Overlay  # in place of the work tree's
    withheld: Collection[str]  # build products
    commands: tuple[str, ...]  # each is tried until one starts the runner
    env: Mapping[str, str]
