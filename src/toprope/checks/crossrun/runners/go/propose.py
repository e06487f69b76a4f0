"""The gates that `init` proposes for a Go module."""

from collections.abc import Iterator

from toprope.checks.crossrun.runners.project import Guess, Project, needs_install


def propose_gates(project: Project) -> Iterator[Guess]:
    if project.has("go.mod"):
        yield Guess("lint", "go", "go vet ./...", needs=needs_install("go"))
        yield Guess("tests", "go", "go test ./...", needs=needs_install("go"))
