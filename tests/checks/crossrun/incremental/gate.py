"""A repository with an incremental gate, and what a turn would run or did run."""

import textwrap

from tests.repository import policy
from toprope.checks.crossrun.options import Options
from toprope.workflows.incremental import IncrementalGate

PYTEST = "python -m pytest -q"
EVERYTHING = "everything"


def incremental(command=PYTEST, crossrun=False, rest=""):
    settings = f"incremental = true\ncrossrun = {str(crossrun).lower()}\n"
    return policy(command, settings + textwrap.dedent(rest))


def recorded(repo, files, command=PYTEST, crossrun=False):
    """Begin a repository, and have its gate pass once."""
    repo.begin({"shop/__init__.py": "", **incremental(command, crossrun), **files})
    answer = repo.verify()
    assert answer.outcome == "ready", answer
    return repo


def plan_of(repo):
    workspace = repo.workspace()
    return IncrementalGate(workspace, workspace.policy, "tests", Options(), workspace.snapshot).plan


def would_run(repo):
    """Return the last names of the known tests that the next turn runs, less their `test_`."""
    plan = plan_of(repo)
    if not plan.carried:
        return EVERYTHING
    units = plan.trace.units.keys() - plan.carried
    return " ".join(sorted(unit.rpartition("::test_")[2] for unit in units))


def planned_for_each(repo, edits):
    """Return what each edit, made alone, would run. An edit is a path, an old text and a new."""
    planned = {}
    for name, (path, old, new) in edits.items():
        file = repo.root / path
        before = file.read_text() if file.exists() else None
        if new is None:
            file.unlink()
        elif before is None:
            repo.write(path, new)
        else:
            repo.replace(path, old, new)
        planned[name] = would_run(repo)
        if before is None:
            file.unlink()
        else:
            file.write_text(before)
    return planned


def counts(answer):
    row = answer.row("tests")
    return row["ran"], row["carried"]
