"""Mocha."""

from toprope.checks.crossrun.runners.node import MochaConventions
from toprope.checks.crossrun.runners.node.v8_coverage import CountedByV8


class Mocha(MochaConventions, CountedByV8):
    plugin = "mocha"

    def is_harmless(self, variable: str, value: str) -> bool:
        if variable == "MOCHA_OPTIONS":
            return not value.strip()
        return super().is_harmless(variable, value)


RUNNER = Mocha()
