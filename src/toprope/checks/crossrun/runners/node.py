"""The test runner of Node.js, node:test."""

from toprope.checks.crossrun.runners.javascript import ANY, JavaScriptRunner
from toprope.checks.crossrun.runners.v8_coverage import CountedByV8


class Node(CountedByV8):
    name, module = "node:test", "node"
    test_modules = (*JavaScriptRunner.test_modules, f"{{test,test-*,*-test,*_test}}.{ANY}")
    harness = (*JavaScriptRunner.harness, "node.config.json")


RUNNER = Node()
