"""Mocha."""

from collections.abc import Mapping

from toprope.checks.crossrun.runners.javascript import SCRIPTS, JavaScriptRunner
from toprope.checks.crossrun.runners.v8_coverage import CountedByV8


class Mocha(CountedByV8):
    name = module = "mocha"
    harness = (*JavaScriptRunner.harness, ".mocharc*", "mocha.opts")
    settings: Mapping[str, tuple[str, ...]] = {"package.json": (*SCRIPTS, "mocha")}
    variables = (*JavaScriptRunner.variables, "MOCHA_OPTIONS")

    def is_harmless(self, variable: str, value: str) -> bool:
        return (
            not value.strip()
            if variable == "MOCHA_OPTIONS"
            else super().is_harmless(variable, value)
        )


RUNNER = Mocha()
