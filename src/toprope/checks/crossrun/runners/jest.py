"""Jest, also behind react-scripts and its like."""

from collections.abc import Mapping

from toprope.checks.crossrun.runners.javascript import SCRIPTS, JavaScriptRunner


class Jest(JavaScriptRunner):
    name = module = "jest"
    harness = (
        *JavaScriptRunner.harness,
        "jest{.,-}{config,setup,preset}*",
        "jest.*.config.*",
        "__mocks__",
    )
    settings: Mapping[str, tuple[str, ...]] = {"package.json": (*SCRIPTS, "jest")}


RUNNER = Jest()
