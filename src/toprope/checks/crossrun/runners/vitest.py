"""Vitest."""

from toprope.checks.crossrun.runners.javascript import JavaScriptRunner


class Vitest(JavaScriptRunner):
    name = module = "vitest"
    harness = (*JavaScriptRunner.harness, "vitest.{config,workspace,projects,setup}.*", "vite.config.*")


RUNNER = Vitest()
