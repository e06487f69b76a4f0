"""Whether an incremental gate fails whenever the whole suite does, on faults in real projects.

    python benchmarks/accuracy/incremental_safety.py FOLDER [--seed N] [--faults N]

The projects of `incremental_safety.toml` are cloned and installed in FOLDER, which needs git, node
and the network. Each fault is given to the whole suite, to the incremental gate and, under pytest,
to pytest-testmon. The last two start from what they recorded of a green state: the commit, or the
commit after up to three harmless turns. A miss is a fault that fails the whole suite, and passes.

Results are kept in FOLDER, so a run that is cut short goes on where it was. It exits with 1 if
toprope has a miss.
"""

import argparse
import json
import statistics
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

from safety.faults import KINDS, Seeder
from safety.projects import Project
from safety.tools import Result, Suite, Testmon, Toprope

PROJECTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
TOOLS = {tool.name: tool for tool in (Suite, Testmon, Toprope)}
HEADER = """\
| Project | Kind | Faults | Failing | toprope: misses | tests run | testmon: misses | tests run |
|---|---|---|---|---|---|---|---|"""


def results_of(tool, faults, file):
    """Return a tool's result for each fault's id. Those that `file` lacks are added to it."""
    file.touch()
    results = {}
    for line in file.read_text().splitlines():
        id, _, fields = json.loads(line)
        results[id] = Result(**fields)
    for fault in faults:
        if fault.id not in results:
            results[fault.id] = tool.result(fault)
            with file.open("a") as kept:
                print(json.dumps([fault.id, fault.what, asdict(results[fault.id])]), file=kept)
    return results


def trial(project, args):
    """Return each fault of a project, with its results by tool."""
    project.install(args.source)
    seeder = Seeder(project, args.seed)
    faults = seeder.faults(args.faults)
    found = [(fault, {}) for fault in faults]
    for name, tool in TOOLS.items():
        if name in args.without or (tool is Testmon and not project.testmon):
            continue
        file = project.folder / f"{name}-seed-{args.seed}.jsonl"
        if args.again and tool is Toprope:
            file.unlink(missing_ok=True)
        results = results_of(tool(project, seeder.states), faults, file)
        for fault, by_tool in found:
            by_tool[name] = results[fault.id]
    return found


def is_miss(results, tool):
    return tool in results and results[tool].passed and not results["suite"].passed


def row(project, kind, tried):
    failing = [results for _, results in tried if not results["suite"].passed]
    cells = [project, kind, len(tried), len(failing)]
    for tool in ("toprope", "testmon"):
        shares = [results[tool].share for _, results in tried if tool in results]
        if shares and len(shares) == len(tried):
            cells.append(sum(is_miss(results, tool) for results in failing))
            cells.append(f"{statistics.mean(shares):.0%}")
        else:
            cells += ["", ""]
    return f"| {' | '.join(map(str, cells))} |"


def report(trials):
    """Print the table, and each fault on which toprope and the suite differ. Count the misses."""
    print(HEADER)
    everything = []
    for name, tried in trials.items():
        for kind in KINDS:
            print(row(name, kind, [(f, results) for f, results in tried if f.kind == kind]))
        print(row(name, "all", tried))
        everything += tried
    print(row("all", "all", everything))
    for name, tried in trials.items():
        for fault, results in tried:
            if "toprope" in results and results["toprope"].passed != results["suite"].passed:
                mistake = "miss" if is_miss(results, "toprope") else "false alarm"
                print(f"{mistake}: {name} {fault.id}, after {fault.turns} turns, {fault.what}")
    return sum(is_miss(results, "toprope") for _, results in everything)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=102, help="for each project")
    parser.add_argument("--project", action="append", choices=PROJECTS, help="default: all")
    parser.add_argument("--source", type=Path, help="a folder with a clone of each, by its name")
    parser.add_argument("--without", action="append", choices=("testmon", "toprope"), default=[])
    parser.add_argument("--again", action="store_true", help="forget toprope's earlier results")
    args = parser.parse_args()
    trials = {}
    for name in args.project or PROJECTS:
        project = Project(name, args.folder.resolve() / name, **PROJECTS[name])
        trials[name] = trial(project, args)
    return int(report(trials) > 0)


if __name__ == "__main__":
    sys.exit(main())
