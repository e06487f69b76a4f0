"""Vitest."""

from toprope.checks.crossrun.runners.node import VitestConventions
from toprope.checks.crossrun.runners.node.runner import JavaScriptRunner


class Vitest(VitestConventions, JavaScriptRunner):
    plugin = "vitest"
    is_incremental = True


RUNNER = Vitest()
