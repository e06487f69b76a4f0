"""The gates that `init` proposes for a Cargo project."""

from collections.abc import Iterator

from toprope.checks.crossrun.runners.project import Guess, Project, needs_install


def propose_gates(project: Project) -> Iterator[Guess]:
    manifest = project.text("Cargo.toml")
    if not manifest:
        return
    scope = ""
    if "[workspace]" in manifest:
        scope = " --workspace"
    written = ["/target/"]
    if not project.has("Cargo.lock"):
        written.append("/Cargo.lock")
    outputs = project.not_ignored(*written)
    clippy = f"cargo clippy{scope} -- -D warnings"
    yield Guess("lint", "clippy", clippy, outputs, off="it may fail on old code")
    yield Guess("tests", "cargo", f"cargo test{scope}", outputs, needs=needs_install("cargo"))
