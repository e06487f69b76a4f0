"""The test runner of Node.js, node:test."""

from toprope.checks.crossrun.runners.node import NodeTestConventions
from toprope.checks.crossrun.runners.node.v8_coverage import CountedByV8


class NodeTest(NodeTestConventions, CountedByV8):
    plugin = "node"
    is_incremental = True


RUNNER = NodeTest()
