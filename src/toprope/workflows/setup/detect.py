"""Guessing a project's gates from its files, without running anything."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from shlex import quote

from toprope.checks.crossrun.runners import propose_gates
from toprope.checks.crossrun.runners.project import Guess, Project, needs_install
from toprope.shell.make.makefile import MAKEFILES
from toprope.system.process import find_program

_MAKE_TARGETS_BY_GATE = {"lint": ("lint",), "tests": ("test", "tests", "check")}
_NOT_PROJECTS = (
    "docs",
    "doc",
    "examples",
    "vendor",
    "third_party",
    "node_modules",
    "tests",
    "test",
    "scripts",
)


def guess_gates(root: Path) -> list[Guess]:
    """Return the gates for a work tree, each with a name of its own: quick checks, then tests."""
    project = Project(root)
    guesses = propose_gates(project)
    taken = {guess.name for guess in guesses if not guess.off}
    guesses += [guess for guess in _make(project) if guess.name not in taken]
    if not any(guess.name == "tests" for guess in guesses):
        guesses += _in_subfolders(root)
    guesses += _pre_commit(project)
    guesses.sort(key=lambda guess: (guess.name.endswith("tests"), bool(guess.off)))
    by_name: dict[str, Guess] = {}
    for guess in guesses:
        name = guess.name
        if name in by_name:
            name += f"-{guess.tool}"
        by_name.setdefault(name, replace(guess, name=name))
    return list(by_name.values())


def _in_subfolders(root: Path) -> Iterator[Guess]:
    """Yield the gates of projects one level down, such as `backend/` and `frontend/`."""
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or (folder / ".git").exists():
            continue
        if folder.name in _NOT_PROJECTS or folder.name.startswith((".", "-")):
            continue
        for guess in propose_gates(Project(folder)):
            yield replace(
                guess,
                name=f"{folder.name}-{guess.name}",
                command=f"cd {quote(folder.name)} && {guess.command}",
                outputs=tuple(f"{folder.name}/{output.lstrip('/')}" for output in guess.outputs),
            )


def _make(project: Project) -> Iterator[Guess]:
    makefile = project.text(*MAKEFILES)
    for gate, targets in _MAKE_TARGETS_BY_GATE.items():
        for target in targets:
            if re.search(rf"(?m)^{target}\s*:(?!=)", makefile):
                yield Guess(gate, "make", f"make {target}", needs=needs_install("make"))
                break


def _pre_commit(project: Project) -> Iterator[Guess]:
    settings = project.text(".pre-commit-config.yaml")
    if not settings:
        return
    command = "pre-commit run --all-files"
    # Our own hook would wait for the run that started it, and the other one is about committing.
    skipped = re.findall(r"id:\s*[\"']?(toprope[\w-]*|no-commit-to-branch)", settings)
    if skipped:
        command = f"SKIP={','.join(skipped)} {command}"
    off = ""
    if not find_program("pre-commit"):
        off = "pre-commit is not installed"
    yield Guess("pre-commit", "pre-commit", command, off=off)
