"""The test steps of GitHub's workflows, with those of the local workflows and actions they use."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from toprope.shell.files import Files
from toprope.shell.yaml_files import strings_in, table
from toprope.store.policy.pipelines.steps import (
    DEEPEST_CALL,
    TestStep,
    Trigger,
    read_pipeline,
    steps_in,
)
from toprope.store.policy.workflow_syntax import flat_steps, local_path
from toprope.values import replace

_EVENTS = {
    "push": "push",
    "pull_request": "pull_request",
    "pull_request_target": "pull_request",
    "merge_group": "merge_group",
}
_USUAL_TYPES = ("opened", "synchronize", "reopened")
_CHOOSES_LEGS = r"\b(matrix|runner)\."
_NO_LESS_OFTEN = r"always\(\)|success\(\)( \|\| failure\(\))?|! ?cancelled\(\)|true"


def github_steps(files: Files) -> Iterator[TestStep]:
    for path in files.find(".github/workflows/*.y*ml"):
        workflow = read_pipeline(files, path)
        events = workflow.get("on")
        if not isinstance(events, dict):
            events = dict.fromkeys(strings_in(events))
        if set(events) != {"workflow_call"}:  # such a workflow is read where it is called
            yield from _of_workflow(workflow, TestStep(path, _triggers(events)), files, ())


def _triggers(events: dict[str, Any]) -> dict[str, Trigger]:
    triggers = {}
    for event, filters in events.items():
        if event in _EVENTS:
            triggers[_EVENTS[event]] = _trigger(table(filters))
    if not triggers and "schedule" in events:
        return {"schedule": Trigger()}
    return triggers


def _trigger(filters: dict[str, Any]) -> Trigger:
    only = {"types": frozenset(strings_in(filters.get("types")) or _USUAL_TYPES)}
    only["types"] &= frozenset(_USUAL_TYPES)
    never: set[str] = set()
    for key in ("branches", "paths"):
        # A default branch that was renamed is still the default branch.
        patterns = {re.sub("^master$", "main", each) for each in strings_in(filters.get(key))}
        excluded = {each for each in patterns if each.startswith("!")}
        if patterns and "**" not in patterns:
            only[key] = frozenset(patterns - excluded)
        excluded.update(f"!{each}" for each in strings_in(filters.get(f"{key}-ignore")))
        never.update(f"{key} {each}" for each in excluded)
    if "tags" in filters and not {"branches", "branches-ignore"} & filters.keys():
        only["branches"] = frozenset()
    return Trigger(only, frozenset(never))


def _of_workflow(
    workflow: dict[str, Any], setting: TestStep, files: Files, callers: tuple[str, ...]
) -> Iterator[TestStep]:
    jobs = {name: table(job) for name, job in table(workflow.get("jobs")).items()}
    setting = _under(workflow, setting)
    for name, job in jobs.items():
        inner = _under(job, replace(setting, job=setting.job or name))
        if "strategy" in job:
            inner = replace(inner, matrix=str(table(job["strategy"]).get("matrix", "")))
        needed = [jobs.get(each, {}) for each in strings_in(job.get("needs"))]
        if "if" not in job and any(_under(each, setting).is_off for each in needed):
            inner = replace(inner, is_off=True)
        yield from _of_steps([{"uses": job.get("uses", "")}], inner, files, callers)
        yield from _of_steps(job.get("steps"), inner, files, callers)


def _of_steps(
    steps: object, setting: TestStep, files: Files, callers: tuple[str, ...]
) -> Iterator[TestStep]:
    for step in flat_steps(steps):
        inner = _under(step, setting)
        used = str(step.get("uses", "")).partition("@")[0]
        inputs = table(step.get("with"))
        # Actions that retry a command, or give it a display, take it as an input.
        script = str(step.get("run") or inputs.get("run") or inputs.get("command") or "")
        if used.endswith("/cargo"):
            script = f"cargo {script} {inputs.get('args', '')}"
        yield from steps_in(script, inner, files)
        if local_path(used):
            yield from _of_local(local_path(used), inner, files, callers)
        elif re.search(r"/workflows/.*test|^cypress-io/github-action$", used):
            yield replace(inner, words=(used,))


def _of_local(
    path: str, setting: TestStep, files: Files, callers: tuple[str, ...]
) -> Iterator[TestStep]:
    if path in callers or len(callers) >= DEEPEST_CALL or path.startswith(".."):
        return
    callers = (*callers, path)
    if path.endswith((".yml", ".yaml")):
        yield from _of_workflow(read_pipeline(files, path), setting, files, callers)
        return
    for name in ("action.yml", "action.yaml"):
        action = read_pipeline(files, posixpath.normpath(f"{path}/{name}"))
        yield from _of_steps(table(action.get("runs")).get("steps"), setting, files, callers)


def _under(part: dict[str, Any], setting: TestStep) -> TestStep:
    """Return the setting inside a workflow, a job or a step."""
    terms = {term.strip() for term in _expression(part.get("if", "true")).split("&&")}
    legs = {term for term in terms if re.search(_CHOOSES_LEGS, term)}
    conditions = {term for term in terms - legs if not re.fullmatch(_NO_LESS_OFTEN, term)}
    forgiven = _expression(part.get("continue-on-error", "false"))
    defaults = table(table(part.get("defaults")).get("run"))
    folder = part.get("working-directory") or defaults.get("working-directory") or setting.folder
    return replace(
        setting,
        folder=str(folder),
        conditions=setting.conditions | conditions,
        on_some_legs=setting.on_some_legs or bool(legs),
        is_off=setting.is_off or bool(terms & {"false", "0"}),
        may_fail=setting.may_fail or (forgiven != "false" and "matrix." not in forgiven),
    )


def _expression(value: object) -> str:
    return " ".join(re.sub(r"\$\{\{|\}\}", "", str(value)).lower().split())
