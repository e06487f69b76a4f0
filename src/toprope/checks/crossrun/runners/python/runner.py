"""What pytest and unittest share: a plugin that Python loads at start-up, and its events."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toprope.checks.crossrun.incremental.observation import Observation
from toprope.checks.crossrun.results import Report, TestResult, numbered
from toprope.checks.crossrun.runners.protocol import Launch, Runner, events_in
from toprope.checks.crossrun.runners.python.loads import loaded_by
from toprope.checks.crossrun.runners.python.observation import observation_in
from toprope.core.codec import decode
from toprope.core.test_paths import TEST_PATH
from toprope.shell.invocation import Invocation
from toprope.system.process import Finished
from toprope.values import replace

_PLUGIN_FOLDER = str(Path(__file__).parent / "plugin")
_RUNNER_MODULES = {
    "pytest",
    "_pytest",
    "pluggy",
    "iniconfig",
    "xdist",
    "pytest_cov",
    "unittest",
    "doctest",
}
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "tox.ini")
_SHELL_VARIABLES = ("PWD", "OLDPWD", "SHLVL", "_")
_SETS_PYTHONPATH = r"(?<![\w$\{])PYTHONPATH=(?=[^\s;&|])"


class PythonRunner(Runner):
    follows_links = False
    measures_coverage = True
    is_incremental = True
    is_incremental_in_corners = True

    def instrument(self, launch: Launch) -> Launch:
        if "TOPROPE_REPORTS" in launch.env:  # one plugin serves both runners
            return launch
        _write_config(launch)
        python_path = _PLUGIN_FOLDER
        if launch.env.get("PYTHONPATH"):
            python_path += os.pathsep + launch.env["PYTHONPATH"]
        launch = launch.setting(
            TOPROPE_REPORTS=str(launch.reports),
            TOPROPE_PATH=_PLUGIN_FOLDER,
            PYTHONPATH=python_path,
            TOX_OVERRIDE=_tox_override(launch),
        )
        if launch.in_corner or launch.in_copy:
            launch = launch.setting(PYTHONDONTWRITEBYTECODE="1", UV_NO_SYNC="1", UV_FROZEN="1")
        if launch.carried is not None or not (launch.in_corner or launch.in_copy):
            (launch.reports / "python-notes-loads").touch()
        if launch.carried is not None:
            launch = launch.setting(TOPROPE_TRACE="1")
        return _keep_plugin_on_path(launch)

    def collect(self, launch: Launch, finished: Finished) -> Report:
        runs = []
        calls = []
        plugins = []
        problems = []
        files = sorted(launch.reports.glob(f"{self.name}-*.jsonl"))
        for file in files:
            problem = f"{self.name} ended before it had reported its tests"
            results = []
            for event in events_in(file):
                if "result" in event:
                    results.append(numbered(decode(TestResult, event["result"]), event["ordinal"]))
                elif "argv" in event:
                    calls.append(_invocation(event, launch))
                else:
                    problem = event["problem"]
                    plugins += event["plugins"]
            runs.append(results)
            problems.append(problem)
        if not runs:
            return Report()
        report = Report.of_runs(runs, problems)
        loaded = loaded_by(launch, [file.stem.rpartition("-")[2] for file in files])
        return replace(report, calls=tuple(calls), plugins=tuple(plugins), loaded=loaded)

    def observe(self, launch: Launch) -> Observation | None:
        if len(list(launch.reports.glob(f"{self.name}-*.jsonl"))) != 1:
            return None  # a test's key would not tell which of its runs is meant
        return observation_in(launch.reports)

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        return [path for path in added if _shadows_runner(path, files)]


def _shadows_runner(path: str, files: Mapping[str, str]) -> bool:
    """Return True if Python would import this file in place of a module of the runner."""
    if not path.endswith(".py"):
        return False
    module = re.sub(r"(/__(init|main)__)?\.py$", "", path)
    folder, _, name = module.rpartition("/")
    if name not in _RUNNER_MODULES:
        return False
    if folder in ("", "src", "lib"):
        return True
    return any(f"{folder}/{file}" in files for file in _PROJECT_FILES)


def _write_config(launch: Launch) -> None:
    own_coverage = None
    if launch.cover:
        spec = find_spec("coverage")
        if spec:
            own_coverage = spec.origin
    config = {
        "root": str(launch.root),
        "work_tree": str(launch.work_tree),
        "in_copy": launch.in_copy,
        "in_corner": launch.in_corner,
        "test_path": TEST_PATH,
        "selection": launch.selection,
        "carried": launch.carried,
        "cover": [path for path in launch.cover if path.endswith(".py")],
        "coverage": own_coverage,
    }
    (launch.reports / "python-config.json").write_text(json.dumps(config, default=sorted))


def _keep_plugin_on_path(launch: Launch) -> Launch:
    """Keep the plugin on PYTHONPATH where the gate sets that variable itself."""
    command = re.sub(_SETS_PYTHONPATH, 'PYTHONPATH="$TOPROPE_PATH":', launch.command)
    if command != launch.command:
        return replace(launch, command=command)
    # A script or a makefile sets it, and those cannot be rewritten.
    programs = {call.argv[0] for call in launch.calls if "PYTHONPATH" in call.variables}
    for program in programs:
        if re.fullmatch(r"[\w.]+", program):
            script = f'PYTHONPATH="$TOPROPE_PATH:$PYTHONPATH" exec {program} "$@"'
            launch = launch.shimming(program, script)
    return launch


def _invocation(event: Mapping[str, Any], launch: Launch) -> Invocation:
    """Return how the runner was started, with the variables that the gate's scripts set."""
    variables = {}
    for name, value in event["env"].items():
        if name in _SHELL_VARIABLES or "TOPROPE_" in name:
            continue
        if value != launch.env.get(name):
            variables[name] = value
    if "PYTHONPATH" in variables:
        folders = variables["PYTHONPATH"].split(os.pathsep)
        others = [folder for folder in folders if folder != _PLUGIN_FOLDER]
        variables["PYTHONPATH"] = os.pathsep.join(others)
    return Invocation(tuple(event["argv"]), event["folder"], variables)


def _tox_override(launch: Launch) -> str:
    """Return the TOX_OVERRIDE with which tox hands the plugin's variables on to the tests."""
    overrides = []
    if launch.env.get("TOX_OVERRIDE"):
        overrides.append(launch.env["TOX_OVERRIDE"])
    # The section's name depends on which file has tox's settings.
    for section in ("testenv", "env_run_base", "tool.tox.env_run_base"):
        overrides.append(f"{section}.pass_env+=PYTHONPATH")
        overrides.append(f"{section}.pass_env+=TOPROPE_*")
    return ";".join(overrides)
