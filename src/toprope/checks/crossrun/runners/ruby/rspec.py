"""RSpec: having it load the plugin, and reading the plugin's events."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toprope.checks.crossrun.results import Report
from toprope.checks.crossrun.runners.protocol import Launch, Runner, events_in
from toprope.checks.crossrun.runners.ruby import RSpecConventions
from toprope.checks.crossrun.runners.ruby.results import results_of
from toprope.shell.invocation import Invocation
from toprope.system.process import Finished
from toprope.values import replace

_PLUGIN = str(Path(__file__).parent / "plugin" / "toprope_rspec.rb")
_NOT_SET_BY_THE_GATE = r"PWD|OLDPWD|SHLVL|_|.*TOPROPE_.*"
# A gem may configure RSpec for its own users, and is still source.
_SOURCE_FOLDERS = r"(?!(.*/)?spec/)(.*/)?(lib|app)/"


class RSpec(RSpecConventions, Runner):
    def instrument(self, launch: Launch) -> Launch:
        # Either variable loads the plugin, so a gate may set one of them itself.
        options = {"SPEC_OPTS": f"--require {shlex.quote(_PLUGIN)}"}
        if not re.search(r"\s", _PLUGIN):  # RUBYOPT has no quoting
            options["RUBYOPT"] = f"-r{_PLUGIN}"
        _write_config(launch, options)
        variables = {"TOPROPE_RSPEC": str(launch.reports)}
        for name, option in options.items():
            variables[name] = f"{option} {launch.env.get(name, '')}".strip()
        if launch.in_copy:
            # Spring's server and Bootsnap's cache hold the work tree's code.
            variables.update(DISABLE_SPRING="1", DISABLE_BOOTSNAP="1")
        return launch.setting(**variables)

    def collect(self, launch: Launch, finished: Finished) -> Report:
        runs = []
        calls = []
        plugins = []
        problems = []
        for file in sorted(launch.reports.glob("rspec-*.jsonl")):
            events = list(events_in(file))
            problem = "rspec ended before it had reported its tests"
            for event in events:
                if event["kind"] == "start":
                    calls.append(_invocation(event, launch))
                elif event["kind"] == "end":
                    problem = event["problem"]
                    plugins += event["plugins"]
            runs.append(results_of(events, launch))
            problems.append(problem)
        if not runs:
            return Report()
        report = Report.of_runs(runs, problems)
        return replace(report, calls=tuple(calls), plugins=_harness_among(plugins, report))


def _write_config(launch: Launch, options: Mapping[str, str]) -> None:
    """Write the plugin's settings as names and values between NULs, which need no library."""
    settings = [("root", str(launch.root)), ("work_tree", str(launch.work_tree))]
    settings += options.items()
    if launch.in_corner:
        settings.append(("in_corner", "true"))
    if launch.selection is not None and "" not in launch.selection:
        settings.append(("selects", "true"))
        # Whole files, because the examples of one share its state.
        settings += [("file", file) for file in launch.selection]
    text = "".join(f"{name}\0{value}\0" for name, value in settings)
    (launch.reports / "rspec-config").write_bytes(os.fsencode(text))


def _invocation(event: Mapping[str, Any], launch: Launch) -> Invocation:
    """Return how RSpec was started, with the variables that the gate's scripts set."""
    variables = {}
    for name, value in event["env"].items():
        if value != launch.env.get(name) and not re.fullmatch(_NOT_SET_BY_THE_GATE, name):
            variables[name] = value
    return Invocation(tuple(event["argv"]), event["folder"], variables)


def _harness_among(plugins: list[str], report: Report) -> tuple[str, ...]:
    """Return the files that set RSpec up, less the specs and the source among them."""
    specs = {result.file for result in report.results.values()}
    others = sorted(set(plugins) - specs)
    return tuple(path for path in others if not re.match(_SOURCE_FOLDERS, path))


RUNNER = RSpec()
