"""Reading a job in its workflow file: its matrix, its checkout, and the failures it hides."""

import math
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product
from typing import Any

from toprope.core.policy.ci import Ci
from toprope.store.policy.parse import Reader
from toprope.store.policy.workflow_syntax import (
    EXPRESSION,
    flat_steps,
    local_path,
    name_pattern,
    step_name,
)
from toprope.system.errors import Refusal
from toprope.system.files import MIB, decode_text

LONGEST_NAME = 100  # the API cuts a longer one, and ends it with three dots
MOST_COMBINATIONS = 10_000
DEEPEST_CALL = 10

_MATRIX_VALUES = r"(?: \(.*\))?"


class Checkout(Enum):
    UNKNOWN = auto()
    EVENT = auto()  # the event's commit, which for a pull request is a merge commit
    HEAD = auto()
    OTHER = auto()  # a fixed branch, tag or commit


@dataclass(frozen=True)
class WrittenJob:
    key: str
    name: str  # with its expressions unexpanded
    pattern: str  # of the names that the API gives its legs
    legs: int | None = 1  # at least so many; None where the matrix is computed
    steps: tuple[dict[str, Any], ...] = ()

    def is_named(self, name: str) -> bool:
        if len(name) == LONGEST_NAME and name.endswith("..."):
            fixed = self.name.partition("${{")[0]
            return fixed.startswith(name[:-3]) or (
                name.startswith(fixed) and self.pattern != re.escape(fixed)
            )
        return bool(re.fullmatch(self.pattern, name))

    def forgives(self, step: str) -> bool:
        """With continue-on-error, the API reports success for a step that failed."""
        lenient = (
            one
            for one in self.steps
            if str(one.get("continue-on-error", "false")).lower() != "false"
        )
        return any(re.fullmatch(name_pattern(step_name(one)), step) for one in lenient)

    @property
    def checkout(self) -> Checkout:
        options = [
            _table(one.get("with"))
            for one in self.steps
            if "actions/checkout@" in str(one.get("uses"))
        ]
        refs = [
            str(one.get("ref", "")) for one in options if "${{" in str(one.get("repository", "${{"))
        ]
        if not refs:
            return Checkout.UNKNOWN
        if all("pull_request.head.sha" in ref for ref in refs):
            return Checkout.HEAD
        return Checkout.EVENT if any(not ref or "${{" in ref for ref in refs) else Checkout.OTHER


def written_job(ci: Ci, read: Reader) -> tuple[WrittenJob, Callable[[str], bool]]:
    """The job that the policy names, and a test for the API's names of its legs."""
    jobs = list(_jobs(posixpath.normpath(ci.workflow), read, DEEPEST_CALL))

    def owner(name: str) -> WrittenJob | None:
        fitting = (job for job in jobs if job.is_named(name))
        return max(fitting, key=lambda job: len(re.sub(EXPRESSION, "", job.name)), default=None)

    if named := [job for job in jobs if job.name == ci.job] or [
        job for job in jobs if job.key == ci.job
    ]:
        # The API cannot tell jobs of one name apart, so each of them is held to the step.
        twins = [job for job in jobs if job.name == named[0].name]
        steps = tuple(step for job in twins for step in job.steps)
        return replace(named[0], steps=steps), lambda name: owner(name) in twins
    if one_leg := owner(ci.job):
        return replace(one_leg, legs=1), lambda name: name == ci.job
    unseen = WrittenJob(ci.job, ci.job, re.escape(ci.job) + _MATRIX_VALUES, None)
    return unseen, unseen.is_named


def _jobs(path: str, read: Reader, depth: int) -> Iterator[WrittenJob]:
    for key, body in _table(_parse(path, read).get("jobs")).items():
        job = _table(body)
        name, matrix = str(job.get("name") or key), _table(job.get("strategy")).get("matrix")
        pattern = name_pattern(name) + (_MATRIX_VALUES if matrix else "")
        legs = _count_legs(matrix) if matrix else 1
        called = local_path(job.get("uses"))
        if called:
            if not depth:
                raise Refusal(
                    f"{path} is called through over {DEEPEST_CALL} workflows,"
                    " so its steps cannot be judged"
                )
            for inner in _jobs(called, read, depth - 1):
                names = (
                    f"{key} / {inner.key}",
                    f"{name} / {inner.name}",
                    f"{pattern} / {inner.pattern}",
                )
                yield WrittenJob(*names, legs and inner.legs and legs * inner.legs, inner.steps)
        else:
            yield WrittenJob(key, name, pattern, legs, tuple(flat_steps(job.get("steps"))))


def _parse(path: str, read: Reader) -> dict[str, Any]:
    text = decode_text(read(path) or b"", path, MIB)
    try:
        import yaml
    except ModuleNotFoundError:
        if re.search(r"continue-on-error|matrix|ref:|pull_request|uses: *\S?[.$]/", text):
            raise
        return {}  # a bare Python will do for a workflow that has none of the things looked for
    try:
        return _table(yaml.load(text, yaml.BaseLoader))  # every scalar stays text
    except (yaml.YAMLError, RecursionError) as error:
        raise Refusal(
            f"{path} is not valid YAML, so its steps cannot be judged: {error}"
        ) from error


def _count_legs(matrix: object) -> int | None:
    if not isinstance(matrix, dict) or not all(
        isinstance(values, list) for values in matrix.values()
    ):
        return None
    axes = {key: values for key, values in matrix.items() if key not in ("include", "exclude")}
    included, excluded = (
        [_table(entry) for entry in matrix.get(key, ())] for key in ("include", "exclude")
    )
    if math.prod(map(len, axes.values())) > MOST_COMBINATIONS:
        return None
    values = [value for entry in included + excluded for key, value in entry.items() if key in axes]
    if any(not isinstance(value, str) or "${{" in value for value in values):
        return None

    def fits(entry: dict[str, Any], leg: dict[str, Any]) -> bool:
        return all(leg[key] == value for key, value in entry.items() if key in leg)

    legs = []
    if axes:
        legs = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    legs = [leg for leg in legs if not any(fits(entry, leg) for entry in excluded)]
    return len(legs) + sum(not any(fits(entry, leg) for leg in legs) for entry in included)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
