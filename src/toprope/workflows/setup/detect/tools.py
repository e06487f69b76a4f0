"""Projects that one file gives away: Cargo, Go, Maven, Gradle, make and pre-commit."""

import re
from collections.abc import Iterator

from toprope.shell.makefile import MAKEFILES
from toprope.system.process import find_program
from toprope.workflows.setup.detect.project import Guess, Project


def cargo(project: Project) -> Iterator[Guess]:
    if manifest := project.text("Cargo.toml"):
        whole = " --workspace" * ("[workspace]" in manifest)
        outputs = project.not_ignored(
            "/target/", *([] if project.has("Cargo.lock") else ["/Cargo.lock"])
        )
        yield Guess(
            "lint",
            "clippy",
            f"cargo clippy{whole} -- -D warnings",
            outputs,
            "it may fail on old code",
        )
        yield Guess("tests", "cargo", f"cargo test{whole}", outputs, needs=_install("cargo"))


def go(project: Project) -> Iterator[Guess]:
    if project.has("go.mod"):
        yield Guess("lint", "go", "go vet ./...", needs=_install("go"))
        yield Guess("tests", "go", "go test ./...", needs=_install("go"))


def maven(project: Project) -> Iterator[Guess]:
    if project.has("pom.xml"):
        program, needs = ("./mvnw", "") if project.has("mvnw") else ("mvn", _install("mvn"))
        yield Guess(
            "tests", "maven", f"{program} -B test", project.not_ignored("target/"), needs=needs
        )


def gradle(project: Project) -> Iterator[Guess]:
    if project.has("build.gradle", "build.gradle.kts") and not project.has("pom.xml"):
        program, needs = (
            ("./gradlew", "") if project.has("gradlew") else ("gradle", _install("gradle"))
        )
        yield Guess(
            "tests",
            "gradle",
            f"{program} test",
            project.not_ignored("/build/", "/.gradle/"),
            needs=needs,
        )


def make(project: Project) -> Iterator[Guess]:
    makefile = project.text(*MAKEFILES)
    for gate, targets in (("lint", ("lint",)), ("tests", ("test", "tests", "check"))):
        for target in [
            target for target in targets if re.search(rf"(?m)^{target}\s*:(?!=)", makefile)
        ][:1]:
            yield Guess(gate, "make", f"make {target}", needs=_install("make"))


def pre_commit(project: Project) -> Iterator[Guess]:
    if settings := project.text(".pre-commit-config.yaml"):
        # Our own hook would wait for the run that started it, and the other one is about committing.
        skipped = ",".join(re.findall(r"id:\s*[\"']?(toprope[\w-]*|no-commit-to-branch)", settings))
        command = f"{f'SKIP={skipped} ' if skipped else ''}pre-commit run --all-files"
        yield Guess(
            "pre-commit",
            "pre-commit",
            command,
            off=_install("pre-commit") and "pre-commit is not installed",
        )


def _install(program: str) -> str:
    return "" if find_program(program) else f"install {program}"
