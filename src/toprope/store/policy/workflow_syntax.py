"""The parts of GitHub's workflow syntax that every reader of a workflow needs."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from toprope.shell.yaml_files import table

EXPRESSION = r"\$\{\{.*?\}\}"


def local_path(used: object) -> str:
    """Return the path in this repository that a `uses` names; empty if it names another's."""
    if not isinstance(used, str) or not used.startswith(("./", "$/")):
        return ""
    return posixpath.normpath(used[2:])


def flat_steps(steps: object) -> Iterator[dict[str, Any]]:
    """Yield the steps of a list, with those of each `parallel` group in the group's place."""
    if not isinstance(steps, list):
        return
    for step in map(table, steps):
        if "parallel" not in step:
            yield step
            continue
        shared = {key: step[key] for key in ("if", "continue-on-error") if key in step}
        for inner in flat_steps(step["parallel"]):
            yield inner | shared


def step_name(step: dict[str, Any]) -> str:
    """Return a step's name as GitHub shows it, with its expressions unexpanded."""
    first_line = str(step.get("run") or step.get("uses")).strip().partition("\n")[0]
    return str(step.get("name") or f"Run {first_line}").strip()


def name_pattern(name: str) -> str:
    """Return a regular expression for all that a name with expressions may expand to."""
    return ".*".join(map(re.escape, re.split(f"(?:{EXPRESSION})+", name)))
