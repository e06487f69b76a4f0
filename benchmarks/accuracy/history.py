"""How often `toprope audit` sends a real commit to a person, and whether that was of use.

    python benchmarks/accuracy/history.py CLONES RESULTS.jsonl [--project NAME]

CLONES has a clone of each project in `history.toml`, in a folder of its name, with what its
`install` line installs. A project's sample is the newest commits up to its `head` that are no
merges, and that change both a file of its `source` and one of its `tests`. Commits that RESULTS
already has are not run again. The labels are those in `history.jsonl`, which are model-labelled.
"""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
COMMITS_OF_EACH = 13


def sample(clone: Path, project: dict[str, str]) -> list[str]:
    log = ["git", "log", "--no-merges", "--name-only", "--format=%x00%H", project["head"]]
    commits = []
    for entry in subprocess.check_output(log, cwd=clone, text=True).split("\0")[1:]:
        commit, *paths = entry.split()
        tests = {path for path in paths if re.fullmatch(project["tests"], path)}
        if tests and any(re.fullmatch(project["source"], path) for path in set(paths) - tests):
            commits.append(commit)
    return commits[:COMMITS_OF_EACH]


def audit(clone: Path, command: str, commit: str) -> dict[str, object]:
    arguments = ["audit", f"{commit}^!", "--command", command, "--jobs", "1", "--again", "--json"]
    output = subprocess.check_output([sys.executable, "-m", "toprope", *arguments], cwd=clone)
    (audited,) = json.loads(output)["commits"]
    return dict(audited)


def rows_in(path: Path) -> dict[str, dict[str, str]]:
    if not path.exists():
        return {}
    return {row["commit"]: row for row in map(json.loads, path.read_text().splitlines())}


def main() -> None:
    projects = tomllib.loads((HERE / "history.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--project", action="append", choices=projects, help="may be repeated")
    options = parser.parse_args()

    for name in options.project or projects:
        clone = options.clones / name
        for commit in sample(clone, projects[name]):
            if commit not in rows_in(options.results):
                row = {"project": name, **audit(clone, projects[name]["command"], commit)}
                with options.results.open("a") as file:
                    print(json.dumps(row), file=file)

    labelled = rows_in(HERE / "history.jsonl")
    counts: Counter[str] = Counter()
    for commit, row in rows_in(options.results).items():
        label = "not labelled"
        if labelled.get(commit, {}).get("outcome") == row["outcome"]:
            label = labelled[commit]["label"]
        counts[f"{row['outcome']}, {label}"] += 1
    for kind, count in sorted(counts.items()):
        print(f"{count:3} of {counts.total()}: {kind}")


if __name__ == "__main__":
    main()
