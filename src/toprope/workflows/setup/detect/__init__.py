"""Guessing a project's gates from its files. Nothing is run. A kind of project is a function and a line below."""

from dataclasses import replace
from pathlib import Path
from shlex import quote

from toprope.workflows.setup.detect import node, python, tools
from toprope.workflows.setup.detect.project import Guess, Project

LANGUAGES = (python.gates, node.gates, tools.cargo, tools.go, tools.maven, tools.gradle)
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
    """The gates for the work tree at `root`, each with a name of its own: quick checks first, then tests."""
    project = Project(root)
    guesses = [guess for detect in LANGUAGES for guess in detect(project)]
    guesses += [
        guess
        for guess in tools.make(project)
        if guess.name not in {g.name for g in guesses if not g.off}
    ]
    if not any(guess.name == "tests" for guess in guesses):
        guesses += _in_subfolders(root)
    guesses += tools.pre_commit(project)
    guesses.sort(key=lambda guess: (guess.name.endswith("tests"), bool(guess.off)))
    named: dict[str, Guess] = {}
    for guess in guesses:
        name = guess.name if guess.name not in named else f"{guess.name}-{guess.tool}"
        named.setdefault(name, replace(guess, name=name))
    return list(named.values())


def _in_subfolders(root: Path) -> list[Guess]:
    """A repository with `backend/` and `frontend/` has its projects one level down."""
    folders = (
        path for path in sorted(root.iterdir()) if path.is_dir() and not (path / ".git").exists()
    )
    return [
        replace(
            guess,
            name=f"{folder.name}-{guess.name}",
            command=f"cd {quote(folder.name)} && {guess.command}",
            outputs=tuple(f"{folder.name}/{output.lstrip('/')}" for output in guess.outputs),
        )
        for folder in folders
        if folder.name not in _NOT_PROJECTS and not folder.name.startswith((".", "-"))
        for detect in LANGUAGES
        for guess in detect(Project(folder))
    ]
