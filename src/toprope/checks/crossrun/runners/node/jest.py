"""Jest, also behind react-scripts and its like."""

from toprope.checks.crossrun.runners.node import JestConventions
from toprope.checks.crossrun.runners.node.runner import JavaScriptRunner


class Jest(JestConventions, JavaScriptRunner):
    plugin = "jest"
    is_incremental = True


RUNNER = Jest()
