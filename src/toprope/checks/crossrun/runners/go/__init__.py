"""go test, and the files of a Go project."""

from collections.abc import Mapping

from toprope.checks.crossrun.runners.conventions import CompiledConventions, Conventions, Toolchain


class GoConventions(CompiledConventions):
    name = "go test"
    command = r"go( -C \S+)? test(?!( .*)? -c( |$))|gotestsum"
    code = ("*.go",)
    test_modules = ("*_test.go",)
    harness = ("testutil", "testutils", "testhelper", "testhelpers")
    manifests = ("go.mod", "go.sum", "go.work")
    variables = ("GOFLAGS",)
    can_be_held = True


class GoToolchain(Toolchain):
    runners: Mapping[str, Conventions] = {"go": GoConventions()}
    project_kinds = ("Go",)
    may_start = ("just|task|mage|mise",)


TOOLCHAIN = GoToolchain()
