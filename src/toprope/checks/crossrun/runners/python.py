"""What pytest and unittest share: a probe that Python loads at start-up, and the events that it writes."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from toprope.checks.crossrun.results import Report, TestResult, numbered
from toprope.checks.crossrun.runners.protocol import Launch, Runner, events_in
from toprope.core.codec import decode
from toprope.core.test_paths import TEST_PATH
from toprope.shell.invocation import Invocation
from toprope.system.process import Finished
from toprope.values import replace

_PROBE = str(Path(__file__).parents[1] / "probes" / "python")
_RUNNERS_OWN = {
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


class PythonRunner(Runner):
    code = ("*.py", "*.pyi", "*.pyx")
    test_modules = ("test_*.py", "*_test.py", "tests.py")
    harness: tuple[str, ...] = ("sitecustomize.py", "usercustomize.py", "*.pth")
    variables: tuple[str, ...] = ("PYTHONOPTIMIZE",)
    follows_links = False
    measures_coverage = True

    def instrument(self, launch: Launch) -> Launch:
        if "TOPROPE_PROBE" in launch.env:  # one probe serves both runners
            return launch
        found = find_spec("coverage") if launch.cover else None
        orders = {
            "root": str(launch.root),
            "work_tree": str(launch.work_tree),
            "in_copy": launch.in_copy,
            "in_corner": launch.in_corner,
            "test_path": TEST_PATH,
            "selection": launch.selection,
            "cover": [path for path in launch.cover if path.endswith(".py")],
            "coverage": found and found.origin,
        }
        (launch.reports / "orders.json").write_text(json.dumps(orders, default=sorted))
        launch = launch.setting(
            TOPROPE_PROBE=str(launch.reports),
            TOPROPE_PATH=_PROBE,
            PYTHONPATH=os.pathsep.join(filter(None, (_PROBE, launch.env.get("PYTHONPATH")))),
            TOX_OVERRIDE=";".join(
                filter(None, (launch.env.get("TOX_OVERRIDE"), *_tox_overrides()))
            ),
        )
        if launch.in_corner or launch.in_copy:
            launch = launch.setting(PYTHONDONTWRITEBYTECODE="1", UV_NO_SYNC="1", UV_FROZEN="1")
        # A command that sets PYTHONPATH itself would lose the probe.
        command = re.sub(
            r"(?<![\w$\{])PYTHONPATH=(?=[^\s;&|])", 'PYTHONPATH="$TOPROPE_PATH":', launch.command
        )
        for program in {
            c.argv[0] for c in launch.calls if "PYTHONPATH" in c.variables and "/" not in c.argv[0]
        }:
            if command == launch.command and re.fullmatch(r"[\w.]+", program):
                launch = launch.shimming(
                    program, f'PYTHONPATH="$TOPROPE_PATH:$PYTHONPATH" exec {program} "$@"'
                )
        return replace(launch, command=command)

    def collect(self, launch: Launch, finished: Finished) -> Report:
        runs, calls, plugins, problems = [], [], [], []
        for file in sorted(launch.reports.glob(f"{self.name}-*.jsonl")):
            problem = f"{self.name} ended before it had reported its tests"
            results = []
            for event in events_in(file):
                if "result" in event:
                    results.append(numbered(decode(TestResult, event["result"]), event["ordinal"]))
                elif "words" in event:
                    changed = {
                        name: value
                        for name, value in event["env"].items()
                        if launch.env.get(name) != value
                    }
                    calls.append(
                        Invocation(tuple(event["words"]), event["folder"], _own_variables(changed))
                    )
                else:
                    problem = event["problem"]
                    plugins += event["plugins"]
            runs.append(results)
            problems.append(problem)
        if not problems:
            return Report()
        report = Report.of_runs(runs, problems)
        return replace(report, calls=tuple(calls), plugins=tuple(plugins))

    def harness_among(self, added: Sequence[str], files: Mapping[str, str]) -> list[str]:
        def shadows(path: str) -> bool:
            folder, _, name = re.sub(r"(/__(init|main)__)?\.py$", "", path).rpartition("/")
            is_top = folder in ("", "src", "lib") or any(
                f"{folder}/{file}" in files for file in _PROJECT_FILES
            )
            return path.endswith(".py") and is_top and name in _RUNNERS_OWN

        return list(filter(shadows, added))


def _own_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """What the gate's scripts set, less what belongs to a shell or to one run of the probe."""
    own = {
        k: v
        for k, v in variables.items()
        if k not in ("PWD", "OLDPWD", "SHLVL", "_") and "TOPROPE_" not in k
    }
    if "PYTHONPATH" in own:
        own["PYTHONPATH"] = os.pathsep.join(
            part for part in own["PYTHONPATH"].split(os.pathsep) if part != _PROBE
        )
    return own


def _tox_overrides() -> list[str]:
    """tox hands on only the variables that it is told to, under a section name that depends on its file."""
    sections = ("testenv", "env_run_base", "tool.tox.env_run_base")
    return [
        f"{section}.pass_env+={name}"
        for section in sections
        for name in ("PYTHONPATH", "TOPROPE_*")
    ]
