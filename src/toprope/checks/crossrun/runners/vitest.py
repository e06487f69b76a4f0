"""Vitest."""

from toprope.checks.crossrun.runners.javascript import JavaScriptRunner


class Vitest(JavaScriptRunner):
    name = module = "vitest"
    test_modules = (*JavaScriptRunner.test_modules, "*.{test,spec}-d.ts")
    harness = (
        *JavaScriptRunner.harness,
        "vitest.{config,workspace,projects,setup}.*",
        "vite.config.*",
    )


RUNNER = Vitest()
