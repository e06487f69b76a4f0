"""What each Python test needed, from plugin/toprope_trace.py."""

import json
from pathlib import Path

from toprope.checks.crossrun.incremental.observation import Loading, Observation, Seen


def observation_in(reports: Path) -> Observation | None:
    """Join the traces of a runner and its workers; None unless each of them wrote its own."""
    try:
        traces = [json.loads(file.read_bytes()) for file in sorted(reports.glob("python-*.trace"))]
    except ValueError:
        return None
    if not traces:
        return None
    shared: set[str] = set()
    carried: set[str] = set()
    units: dict[str, Seen] = {}
    words: dict[str, list[str]] = {}
    modules: dict[str, Loading] = {}
    for trace in traces:
        needs = trace["needs"]
        shared.update(needs[number] for number in trace["shared"])
        carried.update(trace["carried"])
        words.update(trace["words"])
        for path, loading in trace["modules"].items():
            if modules.get(path) is not Loading.OTHERWISE:
                modules[path] = Loading(loading)
        for name, (numbers, writes, seconds) in trace["units"].items():
            earlier = units.get(name, Seen(()))  # under `--dist each`, every worker runs it
            own = [needs[number] for number in numbers]
            units[name] = Seen([*earlier.needs, *own], [*earlier.writes, *writes], seconds)
    runtime = traces[0]["runtime"]
    indivisible = max(trace["indivisible"] for trace in traces)
    return Observation(shared, units, carried, runtime, indivisible, words, modules)
